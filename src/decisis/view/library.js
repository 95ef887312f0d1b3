// The skills page: what decisis has cost and caught each month, and each skill with its sources and its record.
const SHOWN = 200;
const MONTHS = 12;

// Each chart stacks its series, given as [key in a month, label].
const CHARTS = [
  { title: "Pull requests reviewed", series: [["pull_requests", "pull requests"]] },
  {
    title: "Cost",
    series: [["review_usd", "reviews"], ["learning_usd", "learning"]],
    format: (dollars) => `$${dollars.toFixed(2)}`,
  },
  {
    title: "Share of its comments fixed",
    series: [["fixed_share", "fixed"], ["dismissed_share", "dismissed"], ["ignored_share", "ignored"]],
    format: (share) => `${Math.round(100 * share)}%`,
    areShares: true,
  },
  { title: "Blockers fixed before merge", series: [["blockers_fixed", "blockers"]] },
  { title: "Left for maintainers to say", series: [["said_by_maintainers", "comments"]] },
];

function chart({ title, series, format = count, areShares = false }) {
  const months = DATA.months.slice(-MONTHS);
  const known = (month, key) => month[key] ?? month.at_least[key] ?? 0;
  const sum = (month) => series.reduce((total, [key]) => total + known(month, key), 0);
  const tallest = Math.max(...months.map(sum)) || 1;

  function label(month, keys) {
    const value = keys.reduce((total, key) => total + known(month, key), 0);
    if (keys.every((key) => month[key] !== null)) return format(value);
    if (areShares) return "none";
    return value ? `${format(value)}+` : "unknown";
  }

  function column(month) {
    const parts = series.map(([key], index) => {
      const part = h(`div.part.series${index}`);
      part.style.height = `${(100 * known(month, key)) / tallest}%`;
      return part;
    });
    const details = series.map(([key, name]) => `${name}: ${label(month, [key])}`).join(", ");
    const headline = label(month, (areShares ? series.slice(0, 1) : series).map(([key]) => key));
    const bar = set(h("div.bar", parts), { role: "img", ariaLabel: `${month.month}, ${details}`, title: details });
    return h("div.column", h("b", headline), bar, h("span.muted", month.month));
  }

  const legend = series.length > 1 && series.map(([, name], index) => h("span.key", h(`i.series${index}`), name));
  // The newest month is on the right, so a chart that has to scroll starts there.
  const columns = set(h("div.columns", h("div", months.map(column))), { tabIndex: 0 });
  return h("figure.figure", h("figcaption", h("b", title), h("span.muted", legend)), columns);
}

function link(text, url) {
  return /^https?:\/\//.test(url) ? set(h("a", text), { href: url }) : text;
}

function mentions(title, found) {
  const items = found.map(({ text, url }) => h("li", link(text || "No reason given", url)));
  return found.length > 0 && fold("mentions", `${title} (${count(found.length)})`, h("ul", items));
}

function skillView(skill) {
  const lesson = DATA.lessons.find(({ name }) => name === skill.name) ?? { caught: [], against: [] };
  const record = `${skill.uses} uses · ${skill.accepted} accepted, ${skill.rejected} rejected, ${skill.ignored} ignored`;
  const labels = [...skill.lenses, ...skill.paths, skill.severity, skill.rules && "has a rule"].filter(Boolean);
  const sources = (skill.source ?? "").split(/\s+/).filter(Boolean);
  const sourceName = (url, index) => (url.startsWith("http") ? `source ${index + 1}` : url);
  const against = mentions("Reasons against it", lesson.against);
  return h(
    "article.skill",
    h("h3", skill.name),
    labels.map((label) => h("span.chip", label)),
    h("p", prose(skill.description)),
    h("p.muted", skill.file ?? "built in", sources.map((url, index) => [" · ", link(sourceName(url, index), url)])),
    h("p.muted", skill.uses + skill.accepted + skill.rejected + skill.ignored ? record : "No record yet"),
    against && set(against, { open: true }),
    mentions("Repeats that it caught", lesson.caught),
    fold("plain", "Text", h("pre", skill.body), skill.rules && h("pre", skill.rules)),
  );
}

// Every word must occur, in any order. Endings are cut, so that "timestamps" finds "timestamp".
function matching(query) {
  const stems = query.toLowerCase().split(/\s+/).map((word) => word.replace(/(?<=\w{3})(ing|ed|es|s|e)$/, ""));
  const textOf = (skill) => [skill.name, skill.description, skill.body, skill.paths, skill.lenses].join(" ").toLowerCase();
  return DATA.skills.filter((skill) => stems.every((stem) => textOf(skill).includes(stem)));
}

const search = set(h("input"), { type: "search", placeholder: "Search", ariaLabel: "Search the skills" });
const status = set(h("p.muted"), { role: "status" });
const list = h("div.skills");
search.oninput = () => {
  const found = matching(search.value);
  list.replaceChildren(...found.slice(0, SHOWN).map(skillView));
  if (found.length === 0) status.textContent = `No match for "${search.value.trim()}".`;
  else status.textContent = found.length > SHOWN ? `The first ${SHOWN} of ${count(found.length)}. Search for the rest.` : "";
};
search.oninput();

const earlier = DATA.months.length > MONTHS && h("p.muted", prose("For earlier months, run `decisis stats`."));
const charts = DATA.months.length > 0 && h("div.figures", CHARTS.map(chart));
document.title = `decisis · skills of ${DATA.repository}`;
document.body.append(
  h("header", h("div", h("p.brand", "decisis"), h("h1", `${count(DATA.skills.length)} skills in ${DATA.repository}`))),
  h("main", section("Month by month", h("p.muted", DATA.trend), charts, earlier), section("Skills", search, status, list)),
);
