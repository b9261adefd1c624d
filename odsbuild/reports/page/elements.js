"use strict";
// What all parts of the page share. Every string becomes a text node, never markup.

const data = JSON.parse(document.getElementById("data").textContent);

// element("td.number", child, ...). A child is a node, a string, a list of those, or nothing.
function element(description, ...children) {
  const [tag, ...classes] = description.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

function button(description, label, act) {
  return Object.assign(element(description, label), { type: "button", onclick: act });
}

function searchBox(label, act) {
  const box = Object.assign(element("input"), { type: "search", placeholder: label, ariaLabel: label, spellcheck: false });
  box.oninput = () => act(box.value.toLowerCase().split(/\s+/).filter(Boolean));
  return box;
}

// A table that makes only its first rows, and more on request. A heading that starts with ">" is over numbers.
function table(headings, items, cellsOf, first = 10) {
  const labels = headings.map((heading) => heading.replace(/^>/, ""));
  function cell(tag, column, content) {
    const node = element(headings[column].startsWith(">") ? `${tag}.number` : tag, content);
    node.dataset.label = labels[column]; // A narrow page has no row of headings.
    return node;
  }
  const head = element("tr", labels.map((label, column) => cell("th", column, label)));
  const body = element("tbody");
  const more = button("button.more", "", () => show(500));
  function show(number) {
    for (const item of items.slice(body.rows.length, body.rows.length + number)) {
      body.append(element("tr", cellsOf(item).map((content, column) => cell("td", column, content))));
    }
    more.textContent = `Show more (${grouped(items.length - body.rows.length)} left)`;
    more.hidden = body.rows.length === items.length;
  }
  show(items.length <= first + 2 ? items.length : first);
  return element("div", element("table", element("thead", head), body), more);
}

const grouped = (value) => value.toLocaleString("en");
const count = (value, noun) => `${grouped(value)} ${noun}${value === 1 ? "" : "s"}`;
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const short = (path) => (path.startsWith(`${data.project}/`) ? path.slice(data.project.length + 1) : path);
const placeOf = ({ file, line }) => `${short(file)}:${line}`;
const sourceName = ({ source, piece }) => short(source) + (piece ? ` (${piece})` : "");
const sum = (values) => values.reduce((total, value) => total + value, 0);
const date = (seconds) => new Date(seconds * 1000).toLocaleString();

// No line breaks between the number and its unit.
function duration(seconds) {
  if (seconds >= 7200) return `${(seconds / 3600).toFixed(1)}\u00a0h`;
  if (seconds >= 60) return `${(seconds / 60).toFixed(1)}\u00a0min`;
  return `${seconds.toFixed(seconds < 10 ? 2 : 1)}\u00a0s`;
}

// A path, which breaks at its slashes if it must.
const pathCode = (path) => element("code", path.split(/(?<=\/)/).map((part, at) => [at > 0 && element("wbr"), part]));

// The first few of a list, and a button that shows the rest.
function some(items, most, nodeOf) {
  const list = element("span");
  const fill = (number) => list.replaceChildren(...items.slice(0, number).flatMap((item, at) => [at ? ", " : "", nodeOf(item)]));
  const show = (number) => {
    fill(items.length <= number + 1 ? items.length : number);
    if (items.length > number + 1) {
      list.append(" and ", button("button.link", `${grouped(items.length - number)} more`, () => show(number + 500)));
    }
  };
  show(most);
  return list;
}
