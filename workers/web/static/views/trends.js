import { changed, filter, here, link } from "../address.js";
import { get } from "../api.js";
import { heading, typeName } from "../cards.js";
import { bars, chart, placeRanking } from "../charts.js";
import { h, panel, table } from "../dom.js";
import { nothing } from "../paging.js";
import { counted, number } from "../words.js";

const sum = (counts) => counts.reduce((total, count) => total + count, 0);

/** A type's share of the last quarter against its share before, so that overall volume does not count. */
function lately(counts, overall) {
  const cut = Math.floor(counts.length * 0.75);
  const [late, early, allLate, allEarly] = [counts.slice(cut), counts.slice(0, cut), overall.slice(cut), overall.slice(0, cut)].map(sum);
  if (!allEarly || late + early < 5) return null;
  if (!early) return h("span.rising", "▲ New");
  const expected = ((late + early) * allLate) / (allLate + allEarly);
  const ratio = late / allLate / (early / allEarly);
  if (Math.abs(late - expected) < 2 * Math.sqrt(expected) || Math.abs(Math.log(ratio)) < Math.log(1.25)) return h("span.hint", { title: "No clear change" }, "–");
  return ratio > 1 ? h("span.rising", `▲ ${number(ratio)}×`) : h("span.hint", "▼ Falling");
}

export default {
  title: "Trends",
  isFiltered: true,
  follows: ["events"],
  async render() {
    const trends = await get("trends", { ...filter(), types: here().types });
    const undated = trends.undated ? `; ${number(trends.undated)} have no date` : "";
    const top = heading("Trends", `${counted(trends.total, "event")} of ${counted(trends.type_count, "type")}${undated}`);
    if (!trends.total) return [top, nothing("events", "Trends are drawn as soon as there are some.")];
    const rows = trends.types.map(({ type, total, counts }) =>
      h(
        "tr",
        h("th", { scope: "row" }, h("a", { href: link("feed", { pattern: type }) }, typeName(type))),
        h("td.number", number(total)),
        h("td.spark", trends.start && bars(trends, counts, type)),
        h("td.lately", lately(counts, trends.counts)),
      ),
    );
    const byType = panel(
      "By type",
      h("div.trend-table", table(["Type", "Events", "Over time", "Lately"], rows)),
      h("p.hint", "Each row has its own scale. “Lately” compares a type’s share of events in the last quarter of this period with its share before."),
      rows.length < Math.min(trends.type_count, 200) && h("a.more", { href: changed({ types: 200 }) }, "Show more types"),
    );
    const places = trends.places.length && h("aside", panel("By place", placeRanking(trends.places, "trends")));
    return [top, h("div.tall", panel("All matching events", chart(trends))), places ? h("div.columns", byType, places) : byType];
  },
};
