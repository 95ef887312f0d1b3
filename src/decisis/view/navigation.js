// Moving between concerns, by link, by key, and by the address after `#`.
const ROOM_ABOVE_CODE = 130; // In pixels: the file's heading and a few rows.

function listEntries() {
  return [...document.querySelectorAll("nav li a")];
}

// Shows what the address names. For a concern, both its code and its card come into view.
function followAddress() {
  const address = location.hash.slice(1);
  const target = document.getElementById(address);
  if (!target) return;
  for (let node = target.closest("details"); node; node = node.parentElement.closest("details")) node.open = true;

  const rows = [...document.querySelectorAll(".row.marked")].filter((row) => row.dataset.concerns.split(" ").includes(address));
  if (target.matches(".concern")) {
    document.querySelectorAll(".current").forEach((node) => node.classList.remove("current"));
    const entry = listEntries().find((link) => link.hash === location.hash);
    [target, entry, ...rows].forEach((node) => node?.classList.add("current"));
    entry?.scrollIntoView({ block: "nearest" });
  }
  target.focus({ preventScroll: true });
  // The margin also steers the browser's own jump, which would leave the code above a card out of sight.
  const codeHeight = target.getBoundingClientRect().top - (rows[0] ?? target).getBoundingClientRect().top;
  target.style.scrollMarginTop = `min(${codeHeight + ROOM_ABOVE_CODE}px, 70vh)`;
  target.scrollIntoView();
}

function goTo(address) {
  location.hash = address;
  followAddress();
}

function step(by) {
  const addresses = listEntries().map((link) => link.hash.slice(1));
  const at = addresses.indexOf(document.querySelector(".concern.current")?.id);
  const address = addresses[Math.max(at + by, 0)];
  if (address) goTo(address);
}

const KEYS = { j: () => step(1), k: () => step(-1), c: () => goTo("concerns") };

history.scrollRestoration = "manual";
addEventListener("hashchange", followAddress);
addEventListener("keydown", (event) => {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (!hasModifier && !event.target.matches("input")) KEYS[event.key]?.();
});
