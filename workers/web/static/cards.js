// How an event, a story and an alert are shown.
import { changed, filter, link } from "./address.js";
import { known, query } from "./api.js";
import { h } from "./dom.js";
import { ROLES, counted, day, moment, number, period, placeFilter, placeName, roles } from "./words.js";

export function typeName(type) {
  const words = roles(type).map(([name, role]) => h(`span.${role}`, { title: known.concepts.get(name)?.meaning }, name));
  return h("span.type", words.flatMap((word) => [word, " "]).slice(0, -1));
}

export const legend = () => h("p.legend", ROLES.map((role) => h(`mark.${role}`, role)));

export function highlighted(event) {
  if (!event.text) return h("p.hint", "The post’s text was not kept.");
  const characters = Array.from(event.text); // offsets count code points
  const spans = ROLES.filter((role) => event[role]).map((role) => ({ ...event[role], role }));
  const pieces = [];
  let done = 0;
  for (const { start, end, role, concept } of spans.sort((a, b) => a.start - b.start)) {
    if (end <= done) continue;
    const from = Math.max(start, done);
    const mark = h(`mark.${role}`, { title: `${role}: ${concept}`, "data-role": role }, characters.slice(from, end).join(""));
    pieces.push(characters.slice(done, from).join(""), mark);
    done = end;
  }
  return h("p.post", { dir: "auto" }, pieces, characters.slice(done).join(""));
}

function postLink(url) {
  if (!/^https?:\/\/\S+$/i.test(url ?? "")) return null;
  return h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, "Open the post");
}

const placeLink = (found, view) => found.country && h("a", { href: link(view, { place: placeFilter(found) }) }, placeName(found));

const facts = (...items) => h("p.facts", items.filter(Boolean).map((item) => h("span", item)));

function byline(event, ...more) {
  const time = event.created_at && (event.time_precision === "day" ? day : moment)(event.created_at);
  return facts(
    event.author && h("bdi.author", event.author),
    time && h("time", { datetime: event.created_at }, time),
    placeLink(event, "feed") || (event.place && h("bdi", event.place)),
    event.repost_of && "Repost",
    postLink(event.url),
    ...more,
  );
}

export function eventCard(event, ...more) {
  const score = h("span.score", { title: "The chance that the post reports this" }, `Score ${event.score.toFixed(2)}`);
  return h(
    "article.event",
    { "data-id": event.id },
    h("header", h("a", { href: link("feed", { pattern: event.type }) }, typeName(event.type)), !event.actual && h("span.tag", "Wish, plan, denial or question"), score),
    highlighted(event),
    byline(event, ...more),
  );
}

const quote = (event) => h("blockquote", highlighted(event), byline(event));

export const storySize = (story) => [counted(story.reports, "report"), story.authors && counted(story.authors, "author")].filter(Boolean).join(", ");

export function storyCard(story, examples = 1) {
  const copies = story.posts - story.reports;
  const whole = changed({ view: "stories", story: story.id });
  return h(
    "article.card.story",
    { "data-id": story.id },
    h("p.figure", h("strong", number(story.reports)), story.reports === 1 ? " report" : " reports"),
    h(
      "div",
      h("h2", h("a", { href: whole }, story.subject && [h("bdi.headline", story.subject), " "], typeName(story.type))),
      facts(period(story.start, story.end), story.authors && counted(story.authors, "author"), copies && `${number(copies)} more reposted or copied`, placeLink(story, "stories")),
      story.examples.slice(0, examples).map(quote),
      examples && h("a.more", { href: whole }, `Read all ${counted(story.posts, "post")}`),
    ),
  );
}

export const alertTitle = (alert) => (alert.kind === "silence" ? h("span.headline", `${alert.source ?? "The source"} went silent`) : typeName(alert.type));

export const alertSize = (alert) =>
  `${counted(alert.observed, alert.kind === "silence" ? "post" : "report")}, against ${alert.expected < 0.1 ? "under 0.1" : number(alert.expected)} expected`;

export function alertCard(alert) {
  const events = `?${query({ pattern: alert.type, since: alert.start })}`;
  return h(
    "article.card.alert",
    { "data-id": alert.id },
    h("p.figure", h("strong", number(alert.observed)), alert.kind === "silence" ? " posts" : " reports"),
    h(
      "div",
      h("h2", h("span.tag.warning", alert.kind === "silence" ? "Silence" : "Spike"), " ", alertTitle(alert)),
      facts(alertSize(alert), period(alert.start, alert.end), placeLink(alert, "alerts"), alert.watch && alert.watch !== "*" && `Watch: ${alert.watch}`),
      alert.examples.slice(0, 3).map(quote),
      alert.type && h("a.more", { href: events }, "See these events, and any since"),
    ),
  );
}

export const download = (path, more = {}) => h("a.button", { href: `api/${path}?${query({ ...filter(), ...more, format: "csv" })}`, download: true }, "Export CSV");

export const heading = (title, summary, ...tools) => h("div.heading", h("div", h("h1", { tabindex: -1 }, title), summary && h("p.hint", summary)), h("div.buttons", tools));
