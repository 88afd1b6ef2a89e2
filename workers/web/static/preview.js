import { eventCard } from "./cards.js";
import { empty, h } from "./dom.js";
import { counted } from "./words.js";

export function previewed({ posts, origin, found, events }) {
  if (!posts) return empty("There are no posts to preview on", "Start the server with a file of them, as in ", h("code", "tidings serve posts.csv"), ".");
  const summary = `${counted(found, "event")} in ${counted(posts, "post")} (${origin})${found > events.length ? `; the best ${events.length} are shown` : ""}.`;
  return [h("p", { role: "status" }, summary), found && h("div.list.scrolling", { tabindex: 0, role: "group", "aria-label": "Preview" }, events.map((event) => eventCard(event)))];
}
