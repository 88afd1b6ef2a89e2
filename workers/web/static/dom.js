// Elements are built here and nowhere else, and a string only ever becomes a text node.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return show(element, children);
}

/** Replaces the children, leaving out null, false and the like. */
export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** h("p.hint", {id: "a"}, "text"), where the attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export function announce(message) {
  byId("announcer").textContent = message;
}

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

export const problem = (error) =>
  h("p.problem", { role: "alert" }, error.message[0].toUpperCase() + error.message.slice(1));

export const panel = (title, ...children) => h("section.panel", h("h2", title), children);

export const table = (headings, rows) =>
  h("table", h("thead", h("tr", headings.map((text) => h("th", { scope: "col" }, text)))), h("tbody", rows));

/** Shows in `output` that work is going on, and then its result or its failure. Only the latest counts. */
export async function attempt(output, waiting, work) {
  const marker = h("p.hint", { role: "status" }, waiting);
  show(output, marker);
  const result = await work().catch(problem);
  if (marker.parentNode === output) show(output, result);
}

export function onSubmit(act) {
  return (event) => {
    event.preventDefault();
    act(event);
  };
}
