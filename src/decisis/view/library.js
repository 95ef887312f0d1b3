// The library: the share of comments fixed by month, and each skill with its source and record.
const SHOWN = 200;

function bar({ month, fixed, posted }) {
  const fill = h("div.fill");
  fill.style.height = `${(100 * fixed) / posted}%`;
  const share = `${Math.round((100 * fixed) / posted)}%`;
  return h("div.month", h("b", share), h("div.track", fill), month, h("span.muted", `${fixed} of ${posted}`));
}

function source(text) {
  return /^https?:\/\//.test(text) ? set(h("a", text), { href: text }) : text;
}

function skillView(skill) {
  const record = `${skill.uses} uses · ${skill.accepted} accepted, ${skill.rejected} rejected, ${skill.ignored} ignored`;
  const labels = [...skill.lenses, ...skill.paths, ...(skill.rules ? ["has a rule"] : [])];
  const sources = (skill.source ?? "").split(/\s+/).filter(Boolean);
  return h(
    "article.skill",
    h("h3", skill.name),
    labels.map((label) => h("span.chip", label)),
    h("p", prose(skill.description)),
    h("p.muted", skill.file ?? "built in", sources.map((text) => [" · ", source(text)])),
    h("p.muted", skill.uses + skill.accepted + skill.rejected + skill.ignored ? record : "No record yet"),
    fold("plain", "Text", h("pre", skill.body), skill.rules && h("pre", skill.rules)),
  );
}

const search = set(h("input"), { type: "search", placeholder: "Filter", ariaLabel: "Filter the skills" });
const list = h("div");
search.oninput = () => {
  const wanted = search.value.toLowerCase();
  const found = DATA.skills.filter((skill) => `${skill.name} ${skill.description} ${skill.paths}`.toLowerCase().includes(wanted));
  const more = found.length > SHOWN ? [h("p.muted", `${count(found.length - SHOWN)} more. Narrow the filter.`)] : [];
  list.replaceChildren(h("div.skills", found.slice(0, SHOWN).map(skillView)), ...more);
};
search.oninput();
document.body.append(
  h("header", h("div", h("p.brand", "decisis"), h("h1", `${count(DATA.skills.length)} skills`))),
  h("main", section("Comments fixed", h("p.muted", DATA.trend), h("div.chart", DATA.months.map(bar))), section("Skills", search, list)),
);
