id: raised-not-implemented
valid: ["raise NotImplementedError", "return NotImplemented", "raise TypeError(NotImplemented)"]
invalid: ["raise NotImplemented", "raise NotImplemented('later')"]
---
id: comma-missing-in-all
valid: ["__all__ = ['a', 'b']", "lines = ['a' 'b']"]
invalid: ["__all__ = ['a' 'b', 'c']", "__all__ += ('a'\n  'b',)"]
