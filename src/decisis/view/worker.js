// Answers a reload of a live page with the copy that the page kept, because its server ends with the run.
addEventListener("fetch", (event) => {
  if (event.request.mode !== "navigate") return;
  event.respondWith(caches.match(registration.scope).then((kept) => kept ?? fetch(event.request)));
});
