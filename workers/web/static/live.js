// Listens to the server, and says in the masthead how things stand.
import { known } from "./api.js";
import { byId } from "./dom.js";
import { counted } from "./words.js";

const RETRY_MILLISECONDS = 2000;
let source = null;
let last = {};

function say(state, text, notice) {
  Object.assign(byId("connection"), { textContent: text }).dataset.state = state;
  Object.assign(byId("notice"), { textContent: notice ?? "", hidden: !notice }).dataset.state = state;
}

function describe(run) {
  const notice = run?.is_sample ? "This is the bundled sample. Its posts are invented: none of it happened." : null;
  if (run?.phase === "finished") say("finished", `Read ${counted(run.posts, "post")}`, notice);
  else if (run?.phase === "backfilling") say("live", "Reading again", notice);
  else say("live", run ? `Live · ${counted(run.posts, "post")}` : "Live", notice);
}

/** Calls `onChange` with the names of what changed: events, stories, alerts or run. */
export function listen(onChange) {
  source?.close();
  // A browser allows six connections to a server, so tabs that nobody is looking at give theirs up.
  document.onvisibilitychange = () => listen(onChange);
  if (document.hidden) return;
  const stream = (source = new EventSource("api/stream?records=false"));
  stream.addEventListener("state", ({ data }) => {
    const state = JSON.parse(data);
    const names = Object.keys(state).filter((name) => JSON.stringify(state[name]) !== JSON.stringify(last[name]));
    last = state;
    known.run = state.run;
    describe(state.run);
    onChange(names);
  });
  stream.addEventListener("problem", ({ data }) => say("failed", "Problem", JSON.parse(data).detail));
  stream.addEventListener("error", () => {
    stream.close();
    last = {};
    say("failed", "Not connected", "The connection to Tidings is lost, so this may be out of date. Trying again…");
    setTimeout(() => source === stream && listen(onChange), RETRY_MILLISECONDS);
  });
}
