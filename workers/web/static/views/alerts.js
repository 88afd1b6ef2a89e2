import { alertCard, download, heading } from "../cards.js";
import { h } from "../dom.js";
import { nothing, page } from "../paging.js";

export default {
  title: "Alerts",
  isFiltered: true,
  follows: ["alerts"],
  async render() {
    const { rows, links } = await page("alerts", 20);
    const advice = "One is raised when a type is reported far more often than usual, or when a source goes silent. Files are judged once they have been read to the end.";
    return [
      heading("Alerts", "What rose above its own baseline, newest first", download("alerts")),
      rows.length ? h("div.cards", rows.map(alertCard)) : nothing("alerts", advice),
      links,
    ];
  },
};
