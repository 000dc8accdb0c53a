// Making elements and phrases. A string always becomes a text node, never markup.
/* exported element, svgElement, figure, abbreviate, counted, formatBytes, packLanes, describeSite */

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child);
  }
  return node;
}

// `name` is a tag with any classes, as "p.note". Empty children are left out.
function element(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, attributes, children);
}

function svgElement(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// `cuts` are sentences on what the picture leaves out.
function figure(kind, title, caption, cuts, ...content) {
  return element(`figure.card.${kind}`, {},
    element("h3", {}, title),
    element("figcaption", {}, caption),
    cuts.filter(Boolean).map((cut) => element("p.cut", {}, cut)),
    content);
}

// Both ends stay, as XLA's names differ in their numbers.
function abbreviate(text, length) {
  if (text.length <= length) return text;
  const tail = Math.min(Math.floor(length / 3), 4);
  return `${text.slice(0, length - tail - 1)}…${text.slice(text.length - tail)}`;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  for (; Math.abs(bytes) >= 1024 && unit < units.length - 1; ++unit) bytes /= 1024;
  return `${Number(bytes.toFixed(2))} ${units[unit]}`;
}

// Gives each item a `lane` in which it overlaps no other, or else the last. Returns how many lanes
// were used.
function packLanes(items, most) {
  const ends = [];
  for (const item of [...items].sort((a, b) => a.x0 - b.x0 || b.x1 - a.x1)) {
    const free = ends.findIndex((end) => end <= item.x0);
    item.lane = free >= 0 ? free : Math.min(ends.length, most - 1);
    ends[item.lane] = Math.max(item.x1, ends[item.lane] || 0);
  }
  return ends.length;
}

function describeSite([name, opcode, shape, line, source]) {
  return [`${name} = ${shape} ${opcode}`, `line ${line}${source ? `, from ${source}` : ""}`];
}
