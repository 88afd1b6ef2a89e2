import { filter, link } from "../address.js";
import { get, known } from "../api.js";
import { alertSize, alertTitle, download, heading, legend, storySize, typeName } from "../cards.js";
import { chart, placeRanking } from "../charts.js";
import { correctableCards } from "../corrections.js";
import { h, panel, problem, show } from "../dom.js";
import { nothing, page } from "../paging.js";
import { counted, moment } from "../words.js";

const PATIENCE_MILLISECONDS = 300;

const advice = () =>
  known.run
    ? "They appear here as soon as a post holds one of your types."
    : ["Run ", h("code", "tidings run posts.csv"), " with the same ", h("code", "--state"), ", and they appear here as they are found."];

const brief = (href, title, detail) => h("li", h("a", { href }, title), h("span.hint", detail));

function side(trends, alerts, stories) {
  const alertRows = alerts.map((alert) => brief(link("alerts"), alertTitle(alert), `${alertSize(alert)} · ${moment(alert.end)}`));
  const storyRows = stories.map((story) =>
    brief(link("stories", { story: story.id }), [story.subject && [h("bdi.headline", story.subject), " "], typeName(story.type)], storySize(story)),
  );
  return [
    alerts.length && h("section.panel.urgent", h("h2", "Latest alerts"), h("ul.briefs", alertRows)),
    panel("Over time", chart(trends)),
    stories.length && panel("Largest stories", h("ul.briefs", storyRows)),
    trends.places.length && panel("Places", placeRanking(trends.places.slice(0, 6), "feed")),
  ];
}

export default {
  title: "Feed",
  isFiltered: true,
  follows: ["events", "stories", "alerts"],
  async render({ isRefresh }) {
    const overview = () =>
      Promise.all([get("trends", { ...filter(), types: "0" }), get("alerts", { ...filter(), limit: 3 }), get("stories", { ...filter(), limit: 4 })]);
    const { rows, links } = await page("events", 40);
    const top = heading("Feed", rows.length ? "Newest first" : "No events", legend(), download("events"));
    if (!rows.length) return [top, nothing("events", advice())];
    const aside = h("aside", { "aria-label": "Overview" }, h("p.hint", "Counting…"));
    const counting = overview().then(
      ([trends, alerts, stories]) => {
        show(top.querySelector(".hint"), `${counted(trends.total, "event")}, newest first`);
        show(aside, side(trends, alerts, stories));
      },
      (error) => show(aside, problem(error)),
    );
    const cards = await correctableCards(rows);
    // Counting a word in millions of posts takes seconds, and the newest events need not wait for it.
    await (isRefresh ? counting : Promise.race([counting, new Promise((resume) => setTimeout(resume, PATIENCE_MILLISECONDS))]));
    return [top, h("div.columns", h("div", cards, links), aside)];
  },
};
