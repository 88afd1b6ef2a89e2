import { changed, filter, here, isFiltered } from "./address.js";
import { get } from "./api.js";
import { empty, h } from "./dom.js";

/** One page of a list, and the links to its neighbours. */
export async function page(path, size, more = {}) {
  const skip = Math.max(parseInt(here().skip) || 0, 0);
  const rows = await get(path, { ...filter(), ...more, skip, limit: size + 1 });
  const links = [
    skip && h("a.button", { href: changed({ skip: Math.max(skip - size, 0) }) }, "Previous"),
    rows.length > size && h("a.button", { href: changed({ skip: skip + size }) }, "Next"),
  ];
  return { rows: rows.slice(0, size), links: links.some(Boolean) && h("nav.buttons.pages", { "aria-label": "Pages" }, links) };
}

/** Blames the filter, if there is one, and otherwise gives the advice. */
export function nothing(plural, ...advice) {
  if (!isFiltered()) return empty(`No ${plural} yet`, advice);
  const hint = /^\d+[mhdw]$/.test(here().since) ? " Time is that of the posts, so older files need “Any time”." : "";
  return empty(`No ${plural} match this filter`, "Try fewer words or a wider time, or ", h("a", { href: `?view=${here().view ?? "feed"}` }, "clear the filter"), ".", hint);
}
