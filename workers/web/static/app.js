// Shows the view that the URL names, and keeps it fresh without moving what someone is reading.
import { go, here, link } from "./address.js";
import { loadSchema } from "./api.js";
import { announce, byId, h, problem, show } from "./dom.js";
import { offerChoices, showFilter } from "./filters.js";
import { listen } from "./live.js";
import alerts from "./views/alerts.js";
import feed from "./views/feed.js";
import health from "./views/health.js";
import signIn from "./views/sign-in.js";
import stories from "./views/stories.js";
import teach from "./views/teach.js";
import trends from "./views/trends.js";
import trial from "./views/try.js";
import types from "./views/types.js";

const VIEWS = new Map(Object.entries({ feed, trends, stories, alerts, types, teach, try: trial, health }));
const READING_PIXELS = 240;
const REST_MILLISECONDS = 700;
const main = byId("view");
const catchUp = byId("catch-up");

let turn = 0; // an answer from an earlier turn is dropped
let shown = null;
let waiting = null;
let isListening = false;
let isPaused = false;
let isLoading = false;
let isStale = false;
let hasFailed = false;

const viewName = () => (VIEWS.has(here().view) ? here().view : "feed");
const cardIds = () => new Set([...main.querySelectorAll("[data-id]")].map((card) => card.dataset.id));

function isInUse() {
  const focused = document.activeElement;
  const hasFocus = main.contains(focused) && focused.tabIndex >= 0;
  return isPaused || hasFocus || scrollY > READING_PIXELS || !getSelection().isCollapsed || document.querySelector("dialog[open]");
}

async function content({ isRefresh }) {
  try {
    if (!isListening) {
      await loadSchema();
      listen(onChange);
      isListening = true;
    }
    return { node: h("div", await VIEWS.get(viewName()).render({ isRefresh })) };
  } catch (error) {
    if (error.status === 401) return { node: signIn() };
    const retry = h("button", { type: "button", onclick: open }, "Try again");
    return { node: h("div.failure", problem(error), error.status !== 400 && retry), failed: true };
  }
}

function put({ node, failed }, { markNew }) {
  const before = cardIds();
  show(main, node);
  for (const card of markNew ? main.querySelectorAll("[data-id]") : []) card.classList.toggle("new", !before.has(card.dataset.id));
  [shown, hasFailed, waiting, catchUp.hidden] = [node, failed, null, true];
}

async function open() {
  const [mine, name] = [++turn, viewName()];
  const view = VIEWS.get(name);
  const hadFocus = shown && !byId("filters").contains(document.activeElement);
  document.title = `${view.title} · Tidings`;
  show(byId("views"), [...VIEWS].map(([one, { title }]) => h("a", { href: link(one), "aria-current": one === name && "page" }, title)));
  showFilter(view.isFiltered);
  main.setAttribute("aria-busy", "true");
  const fresh = await content({ isRefresh: false });
  if (mine !== turn) return;
  main.removeAttribute("aria-busy");
  if (isListening) offerChoices();
  put(fresh, { markNew: false });
  scrollTo(0, 0);
  if (hadFocus) main.querySelector("h1")?.focus({ preventScroll: true });
  announce(main.querySelector(".heading .hint")?.textContent ?? "");
}

async function refresh() {
  isStale = true;
  if (isLoading) return;
  isLoading = true;
  while (isStale) {
    const [mine, startedAt] = [turn, performance.now()];
    isStale = main.hasAttribute("aria-busy");
    const fresh = !isStale && (hasFailed || VIEWS.get(viewName()).follows) && (await content({ isRefresh: true }));
    if (fresh && mine === turn) offer(fresh);
    // The slower the question, the more rarely it is asked, which leaves the machine to the pipeline.
    await new Promise((resume) => setTimeout(resume, Math.max(REST_MILLISECONDS, 3 * (performance.now() - startedAt))));
  }
  isLoading = false;
}

function offer(fresh) {
  if (fresh.failed && !hasFailed) return; // the masthead says so, and what is shown is still of use
  if (fresh.node.textContent === shown.textContent) [waiting, catchUp.hidden] = [null, true];
  else if (hasFailed || !isInUse()) put(fresh, { markNew: true });
  else [waiting, catchUp.hidden] = [fresh, false];
}

function onChange(names) {
  if (hasFailed || VIEWS.get(viewName()).follows?.some((name) => names.includes(name))) refresh();
}

catchUp.addEventListener("click", () => {
  put(waiting, { markNew: true });
  scrollTo(0, 0);
  main.querySelector("h1")?.focus({ preventScroll: true });
});

byId("pause").addEventListener("click", ({ target }) => {
  isPaused = !isPaused;
  target.textContent = isPaused ? "Resume" : "Pause";
  if (!isPaused && waiting) put(waiting, { markNew: true });
});

document.addEventListener("click", (event) => {
  const href = event.target.closest("a")?.getAttribute("href");
  if (href?.startsWith("?") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go(href);
  }
});

document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  main.focus();
});

addEventListener("popstate", open);
setInterval(() => document.hidden || onChange(["clock"]), 5000);
open();
