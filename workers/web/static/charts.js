import { link } from "./address.js";
import { h, svg } from "./dom.js";
import { counted, day, duration, moment, number, placeFilter } from "./words.js";

const DAY_SECONDS = 86400;
const FEWEST_SLOTS = 12; // so that one count does not fill the chart

const timeOf = (trends, index) => new Date(Date.parse(trends.start) + index * trends.step_seconds * 1000);
const labelOf = (trends, index) => (trends.step_seconds < DAY_SECONDS ? moment : day)(timeOf(trends, index));

function spanOf(trends, index) {
  if (trends.step_seconds < DAY_SECONDS) {
    return { since: timeOf(trends, index).toISOString().slice(0, 16), until: timeOf(trends, index + 1).toISOString().slice(0, 16) };
  }
  const last = new Date(timeOf(trends, index + 1) - 1);
  return { since: timeOf(trends, index).toISOString().slice(0, 10), until: last.toISOString().slice(0, 10) };
}

/** Each bar leads to its events. From the keyboard, the filter's dates do the same. */
export function bars(trends, counts, pattern) {
  const top = Math.max(...counts, 1);
  const margin = Math.max(FEWEST_SLOTS - counts.length, 0) / 2;
  const label = `Events per ${duration(trends.step_seconds)}. The most is ${number(top)}, at ${labelOf(trends, counts.indexOf(top))}.`;
  const drawn = counts.map((count, index) => {
    const height = Math.max((count / top) * 100, 3);
    return (
      count &&
      svg(
        "a",
        { href: link("feed", { ...spanOf(trends, index), ...(pattern && { pattern }) }), tabindex: -1 },
        svg("title", {}, `${labelOf(trends, index)}: ${counted(count, "event")}`),
        svg("rect", { class: "reach", x: index, width: 1, height: 100 }),
        svg("rect", { class: count === top ? "bar top" : "bar", x: index + 0.1, y: 100 - height, width: 0.8, height }),
      )
    );
  });
  const viewBox = `${-margin} 0 ${counts.length + 2 * margin} 100`;
  return h("div.bars", { role: "img", "aria-label": label }, svg("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": "true" }, drawn));
}

export function chart(trends) {
  if (!trends.start) return h("p.hint", "These posts have no dates, so there is no chart.");
  const ends = new Set([labelOf(trends, 0), labelOf(trends, trends.counts.length - 1)]);
  return h(
    "figure.chart",
    h("figcaption", `Peak: ${counted(Math.max(...trends.counts), "event")} in ${/\d/.test(duration(trends.step_seconds)) ? "" : "one "}${duration(trends.step_seconds)}`),
    bars(trends, trends.counts),
    h("p.axis", [...ends].map((text) => h("span", text))),
  );
}

/** Rows of a label, a link and a count, each over a bar of its length. */
export function ranking(rows) {
  const top = Math.max(...rows.map((row) => row.total));
  const items = rows.map(({ label, href, total }) => {
    const item = h("li", h("a", { href }, label), h("span", number(total)));
    item.style.setProperty("--share", `${(total / top) * 100}%`);
    return item;
  });
  return h("ol.ranking", items);
}

export const placeRanking = (places, view) =>
  ranking(places.map((place) => ({ label: place.name, href: link(view, { place: placeFilter(place) }), total: place.total })));
