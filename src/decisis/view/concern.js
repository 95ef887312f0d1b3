// One concern: its entry in the list, and its card with all that the terminal says of it.

function linkTo(address, ...content) {
  return set(h("a", content), { href: `#${address}` });
}

function badge(concern) {
  return h(`span.badge.${concern.label}`, concern.label);
}

function concernEntry(concern) {
  const title = h("span.title", badge(concern), prose(concern.title));
  return h("li", linkTo(concern.address, title, h("span.muted", concern.place)));
}

function evidenceView({ path, line, side, quote }) {
  const isOld = side === "base";
  return [h("p.muted", `See ${path}:${line}`, isOld && " (base: before the change)"), h(isOld ? "pre.del" : "pre", quote)];
}

function suggestionView(suggestion) {
  if (suggestion === null) return null;
  if (suggestion === "") return h("p.fix", "Possible fix: delete these lines.");
  return [h("p.fix", "Possible fix:"), h("pre.add", suggestion)];
}

function verdictView({ verdict, verdict_note: note }) {
  return note && h("p.muted", verdict === "unsure" ? "Not settled: " : "Verifier: ", prose(note));
}

// `previous` and `next` are the addresses of its neighbours in the list, if it has any.
function concernCard(concern) {
  const steps = [
    concern.previous && linkTo(concern.previous, "Previous"),
    concern.next && linkTo(concern.next, "Next"),
    linkTo("concerns", "All concerns"),
  ];
  const card = h(
    `article.concern.${concern.label}`,
    h("h3", badge(concern), prose(concern.title)),
    h("p.muted", linkTo(concern.address, concern.place), " · ", prose(concern.origin.join(" · "))),
    h("p", prose(concern.body)),
    verdictView(concern),
    concern.evidence.map(evidenceView),
    suggestionView(concern.suggestion),
    concern.group !== "dropped" && h("p.steps", steps),
  );
  return set(card, { id: concern.address, tabIndex: -1 });
}
