// The connection of a live page to its run.
const POLL_TIMEOUT_MS = 30_000; // The server answers within 20 seconds.
const RETRY_MS = [200, 500, 1000, 2000, 5000];

// Returns whether the run took the request.
async function post(route, body = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return fetch(route, request).then((answer) => answer.ok, () => false);
}

// Returns the events after the first `seen`, or null if the poll was lost.
async function poll(seen) {
  try {
    const answer = await fetch(`events/${seen}`, { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) });
    return answer.ok ? await answer.json() : null;
  } catch {
    return null;
  }
}

// Passes on each event until the run ends. `onConnection` hears after each poll whether the run seems to be there.
async function followRun(onEvent, onConnection) {
  let [seen, failures] = [0, 0];
  while (true) {
    const events = await poll(seen);
    failures = events ? 0 : failures + 1;
    onConnection(failures < 3);
    if (!events) {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS[failures - 1] ?? RETRY_MS.at(-1)));
      continue;
    }
    seen += events.length;
    events.forEach(onEvent);
    if (events.some((event) => event.kind === "end")) return keepForReload().then(() => post("shown"));
  }
}

// Leaves the finished page with a service worker, so that a reload still shows it once the server is gone.
async function keepForReload() {
  try {
    const { scope } = await navigator.serviceWorker.register("worker.js");
    await (await caches.open("decisis")).put(scope, await fetch("saved"));
  } catch {
    // A private window may have no service workers. The page also names the command that opens it again.
  }
}
