"use strict";
// Everything reaches the page through `h`, whose children are nodes or text and never markup.
const DATA = JSON.parse(document.getElementById("data").textContent);

function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0).map(printable));
  return node;
}

// Replaces the characters that reorder what a reader sees or spell invisible text, as the terminal's report does.
function printable(child) {
  return typeof child === "string" ? child.replace(/[\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu, "\ufffd") : child;
}

function set(node, properties) {
  return Object.assign(node, properties);
}

function fold(name, summary, ...content) {
  return h(`details.${name}`, h("summary", summary), content);
}

function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
}

function section(title, ...content) {
  return h("section", h("h2", title), content);
}

function count(number) {
  return number.toLocaleString("en");
}
