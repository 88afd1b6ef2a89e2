// The view and its filter live in the URL, so that any view can be bookmarked or sent.
import { query } from "./api.js";

const FILTER = ["pattern", "words", "place", "since", "until", "min_score"];

export const here = () => Object.fromEntries(new URLSearchParams(location.search));

export const filter = () => Object.fromEntries(Object.entries(here()).filter(([name, value]) => value && FILTER.includes(name)));

export const isFiltered = () => Object.keys(filter()).length > 0;

/** A link to a view, with the present filter. */
export const link = (view, changes = {}) => `?${query({ view: view === "feed" ? "" : view, ...filter(), ...changes })}`;

/** A link to this view, from its first row. */
export const changed = (changes) => `?${query({ ...here(), skip: "", story: "", ...changes })}`;

export function go(href) {
  history.pushState(null, "", href);
  dispatchEvent(new PopStateEvent("popstate"));
}
