// The changed files: their rows, and each concern's card below its last line.
const SIGNS = { add: "+", del: "-", same: " " };
const CUT_MARK = /(\[(?:\d+ more characters|the log ends here)\])/;
const ROWS_AROUND_CONCERN = 8;
const FEWEST_FOLDED_ROWS = 12;

function codeView(parts) {
  const withCuts = (text) => text.split(CUT_MARK).map((piece, index) => (index % 2 ? h("span.cut", piece) : piece));
  return parts.map((part, index) => (index % 2 && part ? h("mark", withCuts(part)) : withCuts(part)));
}

// `concern` is the worst one that is about this row, if any is.
function rowView(row, concern) {
  const numbers = [h("span.number.base", row.base), h("span.number.head", row.head)];
  const node = h(`div.row.${row.kind}`, numbers, h("span.sign", SIGNS[row.kind]), h("span.code", codeView(row.parts)));
  if (concern) node.classList.add("marked", concern.label);
  node.dataset.concerns = row.marked_by.join(" ");
  return node;
}

// Returns, for each row, whether lines are missing before it.
function findGaps(rows) {
  let last = { base: 0, head: 0 };
  return rows.map((row) => {
    const side = row.head && last.head !== null ? "head" : "base";
    const isGap = row[side] !== null && last[side] !== null && row[side] > last[side] + 1;
    // A row that comes from a concern's quote has no number at the base, and after a gap the other side is unknown.
    const carried = isGap || row.kind === "same" ? { base: null, head: null } : last;
    last = { base: row.base ?? carried.base, head: row.head ?? carried.head };
    return isGap;
  });
}

// Divides the rows into stretches that are near a concern and stretches that are not.
function stretchesOf(rows) {
  const stretches = [];
  rows.forEach((_, index) => {
    const around = rows.slice(Math.max(index - ROWS_AROUND_CONCERN, 0), index + ROWS_AROUND_CONCERN + 1);
    const isNear = around.some((row) => row.marked_by.length);
    if (stretches.at(-1)?.isNear !== isNear) stretches.push({ isNear, start: index });
    stretches.at(-1).end = index + 1;
  });
  return stretches;
}

function rowsView(rows, byAddress) {
  const gaps = findGaps(rows);
  const views = rows.map((row, index) => [
    gaps[index] && h("div.gap", "⋯"),
    rowView(row, byAddress.get(row.marked_by[0])),
    row.followed_by.map((address) => concernCard(byAddress.get(address))),
  ]);
  const stretches = stretchesOf(rows);
  return stretches.map(({ isNear, start, end }) => {
    const isFolded = !isNear && stretches.length > 1 && end - start >= FEWEST_FOLDED_ROWS;
    return isFolded ? fold("more", `${count(end - start)} more rows`, views.slice(start, end)) : views.slice(start, end);
  });
}

function fileHeading(file, concerns) {
  const labels = concerns.map((concern) => concern.label);
  const tally = [...new Set(labels)].map((label) => {
    return h(`span.badge.${label}`, `${labels.filter((other) => other === label).length} ${label}`);
  });
  return [
    h("span.path", file.base_path === file.path ? file.path : `${file.base_path} → ${file.path}`),
    h("span.muted", file.status || "quoted lines only", file.unread && ", not read"),
    file.added > 0 && h("span.added", `+${count(file.added)}`),
    file.removed > 0 && h("span.removed", `−${count(file.removed)}`),
    tally,
  ];
}

function fileView(file, byAddress) {
  const concerns = [...byAddress.values()].filter((concern) => concern.file === file.path);
  const notes = file.rows.length || file.notes.length || concerns.length ? file.notes : ["There are no lines to show."];
  const view = fold(
    "file",
    fileHeading(file, concerns),
    notes.map((note) => h("p.muted", prose(note))),
    file.unplaced.map((address) => concernCard(byAddress.get(address))),
    rowsView(file.rows, byAddress),
  );
  return set(view, { open: concerns.some((concern) => concern.group !== "minor") });
}
