import { get } from "../api.js";
import { heading } from "../cards.js";
import { h, panel } from "../dom.js";
import { counted, moment, number } from "../words.js";

const STATES = { ok: "OK", warning: "Check", failed: "Failed" };
const PHASES = { reading: "Reading", finished: "Finished reading", backfilling: "Applying a new type to" };

const tile = (name, value) => h("div.panel", h("dt", name), h("dd", value));

/** The advice marks its commands with backticks. */
const withCode = (text) => text.split("`").map((piece, index) => (index % 2 ? h("code", piece) : piece));

const row = ({ state, part, detail, advice }) =>
  h("li", h(`span.tag.${state}`, STATES[state]), h("strong", part), h("div", h("p", detail), advice && h("p.hint", withCode(advice))));

function runFinding(run) {
  return {
    part: "run",
    state: run.set_aside ? "warning" : "ok",
    detail: `${PHASES[run.phase]} ${run.source}: ${counted(run.posts, "post")}, ${counted(run.events, "new event")}`,
    advice: run.set_aside && `${counted(run.set_aside, "record")} set aside. When the run ends, \`set-aside.jsonl\` in the state folder says why.`,
  };
}

export default {
  title: "Health",
  follows: ["clock"],
  async render() {
    const health = await get("health");
    const findings = [...(health.run ? [runFinding(health.run)] : []), ...health.findings];
    const troubles = findings.filter(({ state }) => state !== "ok").length;
    return [
      heading("Health", troubles ? `${counted(troubles, "part")} to look at` : "Every part answers"),
      h(
        "dl.tiles",
        tile("Events", health.events === null ? "Unknown" : number(health.events)),
        tile("Newest post with an event", health.newest_post ? moment(health.newest_post) : "None"),
        tile("Last detection", health.last_detection ? moment(health.last_detection) : "None"),
        tile("Model", health.model ?? "Unknown"),
      ),
      panel("Parts", h("ul.findings", findings.map(row))),
    ];
  },
};
