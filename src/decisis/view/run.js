// The page of a run: its heading, and the events that fill it, from a saved log or from a live run.
const place = {};
const placeLine = h("span.place");
const headline = set(h("h1", "Reviewing…"), { ariaLive: "polite" });
const footer = h("p.muted");
const stopButton = set(h("button.stop", "Stop"), { hidden: !DATA.live });
const connection = set(h("p.notice"), { hidden: true, role: "status" });
const results = h("div");
const activity = section("The reviewers' work", totals, board);
let hasReport = false;

function showPlace({ at, folder, repo, branch, pull }) {
  Object.entries({ at, folder, repo, branch, pull }).forEach(([key, value]) => value && (place[key] = value));
  const name = place.repo ?? place.folder?.split(/[\\/]/).at(-1);
  const date = place.at && new Date(place.at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const text = [name, place.pull && `#${place.pull}`, place.branch, date].filter(Boolean).join(" · ");
  set(placeLine, { textContent: text, title: place.folder ?? "" });
  document.title = `${text} · decisis`;
}

function showConnection(text) {
  set(connection, { hidden: !text }).replaceChildren(...prose(text));
}

function showDamage(kind) {
  results.before(h("p.notice", prose(`A damaged \`${kind}\` line of the log was left out.`)));
}

function finish(headlineWithoutReport) {
  stopButton.hidden = true;
  lanes.forEach(closeLane);
  if (!hasReport) set(headline, { textContent: headlineWithoutReport, className: "partial" });
}

const EVENTS = {
  ...LANE_EVENTS,
  start: showPlace,
  place: showPlace,
  damaged: ({ was }) => showDamage(was),
  report(report) {
    results.replaceChildren(reportView(report));
    hasReport = true;
    set(headline, { textContent: report.headline, className: report.outcome });
    footer.textContent = report.footer;
    showTotals([report.usage]);
    activity.hidden = lanes.size === 0;
    followAddress();
  },
  end({ command }) {
    finish("The run ended without a report.");
    if (!DATA.live) return;
    const wayBack = command ? `\`${command}\` opens this page again.` : "Its log could not be saved.";
    showConnection(`The run has ended. ${wayBack}`);
  },
};

function show(event) {
  try {
    EVENTS[event.kind]?.(event);
  } catch {
    showDamage(event.kind);
  }
}

stopButton.onclick = async () => {
  set(stopButton, { disabled: true, textContent: "Stopping…" });
  if (!(await post("stop"))) set(stopButton, { disabled: false, textContent: "Stop" });
};

document.body.append(
  h("header", h("div", h("p", h("span.brand", "decisis"), placeLine), headline, footer), stopButton),
  h("main", connection, results, activity),
);
showTotals([]);
DATA.events.forEach(show);
if (DATA.live) {
  const lost = "The run does not answer. Trying again… If it has ended, `decisis view` opens its report.";
  followRun(show, (isThere) => showConnection(isThere ? "" : lost));
} else {
  finish("This log has no report.");
}
