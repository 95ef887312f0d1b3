// Moving between concerns, by link, by key, and by the address after `#`.
const ROOM_ABOVE_CODE = 130; // In pixels: the file's heading and a few rows.

function listedAddresses() {
  return [...document.querySelectorAll("nav li a")].map((link) => link.hash.slice(1));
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
    const entry = [...document.querySelectorAll("nav li a")].find((link) => link.hash === location.hash);
    [target, entry, ...rows].forEach((node) => node?.classList.add("current"));
    entry?.scrollIntoView({ block: "nearest" });
  }
  target.focus({ preventScroll: true });
  const top = (node) => node.getBoundingClientRect().top;
  scrollBy(0, Math.max(top(rows[0] ?? target) - ROOM_ABOVE_CODE, top(target) - 0.7 * innerHeight));
}

function goTo(address) {
  if (location.hash !== `#${address}`) history.pushState(null, "", `#${address}`);
  followAddress();
}

function step(by) {
  const addresses = listedAddresses();
  const at = addresses.indexOf(document.querySelector(".concern.current")?.id);
  const address = addresses[Math.max(at + by, 0)];
  if (address) goTo(address);
}

const KEYS = { j: () => step(1), k: () => step(-1), c: () => goTo("concerns") };

function hasModifier(event) {
  return event.ctrlKey || event.metaKey || event.altKey || event.shiftKey;
}

history.scrollRestoration = "manual";
addEventListener("hashchange", followAddress);
addEventListener("keydown", (event) => {
  if (!hasModifier(event) && !event.target.matches("input")) KEYS[event.key]?.();
});
// The browser's own jump would put a card at the top of the window, and its code out of sight.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link && !hasModifier(event)) {
    event.preventDefault();
    goTo(link.hash.slice(1));
  }
});
