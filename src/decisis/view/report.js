// The report: what the change does, the list of concerns, the files, and then what was dropped or not read.
const GROUPS = { concern: "Concerns", question: "Questions", minor: "Minor points" };

function sectionIfAny(title, items) {
  return items.length ? section(title, items) : null;
}

function concernList(listed, dropped) {
  const groups = Object.entries(GROUPS).map(([group, title]) => {
    const entries = listed.filter((concern) => concern.group === group).map(concernEntry);
    return entries.length > 0 && section(title, h("ol", entries));
  });
  const list = h(
    "nav",
    h("p.muted.keys", h("kbd", "j"), " next · ", h("kbd", "k"), " back · ", h("kbd", "c"), " list"),
    groups,
    dropped.length > 0 && h("p", linkTo("dropped", `${count(dropped.length)} dropped`)),
  );
  return set(list, { id: "concerns", ariaLabel: "Concerns", tabIndex: -1 });
}

function droppedView(concern) {
  const heading = [prose(concern.title), h("span.muted", ` · ${concern.why_dropped} · ${concern.place}`)];
  return fold("dropped", heading, concern.rows.map((row) => rowView(row, concern)), concernCard(concern));
}

function findingView({ tool, rule, path, start_line: line, message }) {
  return h("p", h("code", `${path}:${line}`), " ", prose(message), h("span.muted", ` · ${tool} ${rule}`));
}

function unreadView({ path, status, reason }) {
  return h("p", h("code", path), ` ${status}: `, prose(reason ?? ""));
}

function reportView(report) {
  const dropped = report.concerns.filter((concern) => concern.group === "dropped");
  const listed = report.concerns.filter((concern) => concern.group !== "dropped");
  listed.forEach((concern, index) => set(concern, { previous: listed[index - 1]?.address, next: listed[index + 1]?.address }));
  const byAddress = new Map(listed.map((concern) => [concern.address, concern]));
  const details = h(
    "div",
    sectionIfAny("Files changed", report.files.map((file) => fileView(file, byAddress))),
    dropped.length > 0 && set(section("Dropped", dropped.map(droppedView)), { id: "dropped", tabIndex: -1 }),
    sectionIfAny("Found by other tools", report.findings.map(findingView)),
    sectionIfAny("Not read", report.unread.map(unreadView)),
    sectionIfAny("Skills given to the reviewers", report.skills.map((name) => h("span.chip", name))),
  );
  return h(
    "div",
    report.reasons.map((text) => h("p.notice", prose(text))),
    report.overview.map((text) => h("p.overview", prose(text))),
    report.notices.map((text) => h("p.muted", prose(text))),
    listed.length ? h("div.columns", concernList(listed, dropped), details) : details,
  );
}
