// A run: a lane for each role, and then the report on the diff.
const WHY_DROPPED = {
  unlocated: "its quote is not in the file",
  duplicate: "the same as another concern",
  repeated: "another tool reports it",
  late: "a nit on code that was reviewed before",
  confirmed: "below min_severity",
  unverified: "below min_severity",
  unsure: "below min_severity",
};
const lanes = new Map();
const status = h("h1", "Reviewing…");
const meta = h("p.muted");
const stop = set(h("button.stop", "Stop"), { hidden: !DATA.live });
const totals = h("dl.totals");
const board = h("div.lanes");
const results = h("div");
let ended = false;

status.setAttribute("aria-live", "polite");
document.body.append(h("header", h("div", h("p.brand", "decisis"), status, meta), stop), h("main", totals, board, results));

function post(route, body) {
  return fetch(route, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }).catch(() => ({ ok: false }));
}

stop.onclick = () => {
  set(stop, { disabled: true, textContent: "Stopping…" });
  post("stop", {});
};

function noteForm(role) {
  const input = set(h("input"), { placeholder: "A note for its next turn", ariaLabel: `Note to ${role}`, maxLength: 2000 });
  const form = h("form", input, h("button", "Send"));
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (input.value.trim() && (await post("note", { role, text: input.value })).ok) input.value = "";
  };
  return set(form, { hidden: !DATA.live });
}

function laneOf(role) {
  if (!lanes.has(role)) {
    const lane = { state: h("p.muted"), feed: h("div.feed"), form: noteForm(role), calls: new Map(), unread: [] };
    lane.node = h("article.lane", h("h2", role), lane.state, lane.feed, lane.form);
    lane.node.dataset.role = role;
    board.append(lane.node);
    lanes.set(role, lane);
  }
  return lanes.get(role);
}

function feed(event, node) {
  const list = laneOf(event.role).feed;
  const follows = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
  list.append(node);
  if (follows) list.scrollTop = list.scrollHeight;
  return node;
}

function mark(lane, fate) {
  lane.unread.splice(0).forEach((label) => set(label, { textContent: ` · ${fate}` }));
}

function showTotals(usages) {
  const sum = (key) => usages.reduce((total, usage) => total + usage[key], 0);
  const input = sum("input_tokens") + sum("cache_read_tokens") + sum("cache_write_tokens");
  const figures = {
    requests: count(sum("requests")),
    "input tokens": count(input),
    "from cache": `${Math.round((100 * sum("cache_read_tokens")) / (input || 1))}%`,
    "output tokens": count(sum("output_tokens")),
    cost: usages.some((usage) => usage.cost_usd === null) ? "unknown" : `$${sum("cost_usd").toFixed(2)}`,
  };
  totals.replaceChildren(...Object.entries(figures).map(([name, value]) => h("div", h("dt", name), h("dd", value))));
}

function place(item) {
  return item.located === false ? item.path : `${item.path}:${item.start_line ?? item.line}`;
}

function card(concern) {
  const label = concern.verdict === "unsure" ? "question" : concern.severity;
  const origin = [concern.source === "check" ? "static check" : concern.verdict, ...concern.lenses, ...concern.skills];
  const evidence = concern.evidence.map((item) => [h("p.muted", place(item)), h("pre", item.quote)]);
  return h(
    `div.concern.${label}`,
    h("h3", h("span.badge", label), prose(concern.title)),
    h("p", prose(concern.body)),
    concern.suggestion && h("pre.add", concern.suggestion),
    concern.verdict_note && h("p.muted", "Verifier: ", prose(concern.verdict_note)),
    evidence.length ? fold("plain", "Evidence", evidence) : null,
    h("p.muted", [place(concern), ...origin, `id ${concern.id}`].join(" · ")),
  );
}

function fileView(file, waiting) {
  const own = [...waiting].filter((concern) => concern.path === file.path);
  const rows = (file.hunks ?? []).map((hunk) => [
    h("div.row.gap", "⋯"),
    hunk.map(([base, head, text]) => {
      const endsHere = (concern) => (concern.base_lines ? concern.base_lines[1] === base : concern.end_line === head);
      const [kind, sign] = base === null ? ["add", "+"] : head === null ? ["del", "-"] : ["same", " "];
      const cards = own.filter((concern) => endsHere(concern) && waiting.delete(concern)).map(card);
      return [h(`div.row.${kind}`, h("span.number", head ?? base), h("span.code", sign + text)), cards];
    }),
  ]);
  const withoutRows = () => [h("p.muted", "Too long to show."), own.filter((concern) => waiting.delete(concern)).map(card)];
  const view = fold("file", [file.path, h("span.muted", ` ${file.status}`)], file.hunks ? rows : withoutRows());
  return set(view, { open: own.length > 0 });
}

function droppedView(concern) {
  const why = concern.state === "withdrawn" ? "withdrawn" : (WHY_DROPPED[concern.verdict] ?? concern.verdict);
  return fold("plain", [prose(concern.title), h("span.muted", ` · ${why}`)], card(concern));
}

let diff = [];
const handlers = {
  start: (event) => set(meta, { textContent: new Date(event.at).toLocaleString() }),
  step(event) {
    if (event.role === "checks") return;
    const lane = laneOf(event.role);
    lane.node.dataset.state = event.state;
    lane.state.textContent = event.detail;
    lane.form.hidden = !DATA.live || event.state !== "working";
    if (event.state !== "working") mark(lane, "too late, not read");
  },
  said: (event) => feed(event, h("p.said", event.text)),
  call(event) {
    const subject = event.input.path ?? event.input.pattern ?? event.input.name ?? "";
    const node = fold("call", [h("b", event.name), ` ${subject}`], h("pre", JSON.stringify(event.input, null, 1)));
    laneOf(event.role).calls.set(event.id, feed(event, node));
  },
  result(event) {
    const node = laneOf(event.role).calls.get(event.id);
    node?.classList.add(event.is_error ? "refused" : "answered");
    node?.append(h("pre", event.text));
  },
  note(event) {
    const [lane, label] = [laneOf(event.role), h("span.muted", " · not read yet")];
    lane.unread.push(label);
    feed(event, h("p.note", event.text, label));
    if (lane.node.dataset.state !== "working") mark(lane, "too late, not read");
  },
  "notes read": (event) => mark(laneOf(event.role), "read"),
  usage(event) {
    laneOf(event.role).usage = event.usage;
    showTotals([...lanes.values()].flatMap((lane) => lane.usage ?? []));
  },
  diff: (event) => (diff = event.files),
  report({ report, headline, footer }) {
    const waiting = new Set([...report.concerns, ...report.questions]);
    const files = diff.map((file) => fileView(file, waiting));
    const unread = report.files.filter((file) => file.status !== "reviewed");
    const list = (title, items) => (items.length ? section(title, items) : null);
    set(status, { textContent: headline, className: report.outcome });
    meta.textContent = footer;
    showTotals([report.usage]);
    results.replaceChildren(
      h(
        "div",
        [...report.reasons, ...report.notices].map((text) => h("p.notice", prose(text))),
        list("The change", files),
        list("Outside the diff", [...waiting].map(card)),
        list("Dropped", report.dropped.map(droppedView)),
        list("Not read", unread.map((file) => h("p", h("code", file.path), ` ${file.status}: `, prose(file.reason ?? "")))),
        list("Skills given to the reviewers", report.skills.map((name) => h("span.chip", name))),
      ),
    );
  },
  end: () => finish("The run ended without a report."),
};

function show(event) {
  try {
    handlers[event.kind]?.(event);
  } catch {
    board.before(h("p.notice", `A damaged \`${event.kind}\` line of the log was left out.`));
  }
}

function finish(otherwise) {
  ended = true;
  stop.hidden = true;
  lanes.forEach((lane) => {
    lane.form.hidden = true;
    mark(lane, "too late, not read");
  });
  if (!status.className) set(status, { textContent: otherwise, className: "partial" });
}

async function follow() {
  for (let seen = 0; !ended; ) {
    const events = await (await fetch(`events/${seen}`)).json();
    seen += events.length;
    events.forEach(show);
  }
}

showTotals([]);
DATA.events.forEach(show);
if (DATA.live) follow().catch(() => finish("The run is no longer there. `decisis view` opens its log."));
else finish("This log has no report.");
