id: nan-comparison-js
valid: ["Number.isNaN(total)", "total = NaN", "kind === 'NaN'", "total ?? NaN"]
invalid: ["total === NaN", "if (Number.NaN != total) {}"]
---
id: nan-comparison-ts
valid: ["Number.isNaN(total)", "total = NaN", "kind === 'NaN'", "total ?? NaN"]
invalid: ["total === NaN", "if (Number.NaN != total) {}"]
