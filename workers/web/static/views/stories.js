import { changed, here, link } from "../address.js";
import { get } from "../api.js";
import { download, heading, legend, storyCard } from "../cards.js";
import { correctableCards } from "../corrections.js";
import { h } from "../dom.js";
import { nothing, page } from "../paging.js";
import { counted } from "../words.js";

async function oneStory(id) {
  const { story, events } = await get(`stories/${encodeURIComponent(id)}`);
  const summary = `${events.length < story.posts ? `${events.length} of its ` : ""}${counted(story.posts, "post")}, oldest first`;
  return h(
    "div.reading",
    heading("Story", summary, legend(), h("a.button", { href: link("stories") }, "All stories")),
    storyCard(story, 0),
    await correctableCards(events),
  );
}

export default {
  title: "Stories",
  isFiltered: true,
  follows: ["stories"],
  async render() {
    if (here().story) return oneStory(here().story);
    const order = here().order === "newest" ? "newest" : "largest";
    const { rows, links } = await page("stories", 20, { order });
    const choice = (value, text) => h("a.button", { href: changed({ order: value }), "aria-current": value === order && "true" }, text);
    const orders = h("div.choice", { role: "group", "aria-label": "Order" }, choice("largest", "Largest"), choice("newest", "Newest"));
    return [
      heading("Stories", "Reports of one happening. Reposts and copies count once.", orders, download("stories", { order })),
      rows.length ? h("div.cards", rows.map((story) => storyCard(story))) : nothing("stories", "A story forms when two posts report the same happening."),
      links,
    ];
  },
};
