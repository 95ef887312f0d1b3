// What each role did: a lane with its tool calls and the notes sent to it, and the cost of them all.
const lanes = new Map();
const board = h("div.lanes");
const totals = h("dl.totals");

function noteForm(role) {
  const input = set(h("input"), { placeholder: "A note for its next turn", ariaLabel: `Note to ${role}`, maxLength: 2000 });
  const failure = set(h("p.muted", "The note was not sent. Try again."), { hidden: true, role: "alert" });
  const form = h("form", input, h("button", "Send"), failure);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (input.readOnly || !input.value.trim()) return;
    input.readOnly = true;
    const wasSent = await post("note", { role, text: input.value });
    input.readOnly = false;
    failure.hidden = wasSent;
    if (wasSent) input.value = "";
  };
  return set(form, { hidden: !DATA.live });
}

function laneOf(role) {
  if (!lanes.has(role)) {
    const lane = { state: h("p.muted"), feed: h("div.feed"), form: noteForm(role), calls: new Map(), unread: [] };
    lane.node = h("article.lane", h("h3", role), lane.state, lane.feed, lane.form);
    lane.node.dataset.role = role;
    board.append(lane.node);
    lanes.set(role, lane);
  }
  return lanes.get(role);
}

function addToFeed(role, node) {
  const feed = laneOf(role).feed;
  const isAtEnd = feed.scrollHeight - feed.scrollTop - feed.clientHeight < 40;
  feed.append(node);
  if (isAtEnd) feed.scrollTop = feed.scrollHeight;
  return node;
}

function labelUnreadNotes(lane, fate) {
  lane.unread.splice(0).forEach((label) => set(label, { textContent: ` · ${fate}` }));
}

function closeLane(lane) {
  lane.form.hidden = true;
  labelUnreadNotes(lane, "too late, not read");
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

const LANE_EVENTS = {
  step({ role, state, detail }) {
    if (role === "checks") return;
    const lane = laneOf(role);
    lane.node.dataset.state = state;
    lane.state.textContent = detail;
    if (state === "working") lane.form.hidden = !DATA.live;
    else closeLane(lane);
  },
  said({ role, text }) {
    addToFeed(role, h("p.said", text));
  },
  call({ role, id, name, input }) {
    const subject = input.path ?? input.pattern ?? input.name ?? "";
    const node = fold("call", [h("b", name), ` ${subject}`], h("pre", JSON.stringify(input, null, 1)));
    laneOf(role).calls.set(id, addToFeed(role, node));
  },
  result({ role, id, text, is_error: isError }) {
    const node = laneOf(role).calls.get(id);
    node?.classList.add(isError ? "refused" : "answered");
    node?.append(h("pre", text));
  },
  note({ role, text }) {
    const [lane, label] = [laneOf(role), h("span.muted", " · not read yet")];
    lane.unread.push(label);
    addToFeed(role, h("p.note", text, label));
    if (lane.node.dataset.state !== "working") closeLane(lane);
  },
  "notes read"({ role }) {
    labelUnreadNotes(laneOf(role), "read");
  },
  usage({ role, usage }) {
    laneOf(role).usage = usage;
    showTotals([...lanes.values()].flatMap((lane) => lane.usage ?? []));
  },
};
