import { call, get, loadSchema, query } from "../api.js";
import { heading, typeName } from "../cards.js";
import { attempt, h, panel, show, table } from "../dom.js";
import { lessons } from "../lessons.js";

function thresholds(first) {
  const [body, output] = [h("div.stack"), h("div")];
  const row = ({ type, right, wrong, threshold, suggested, reason }) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("a", { href: `?${query({ pattern: type })}` }, typeName(type))),
      h("td", `${right} right, ${wrong} wrong`),
      h("td", h("strong", suggested === null ? `${threshold}` : `${threshold} → ${suggested}`), h("p.hint", reason)),
    );

  async function apply() {
    draw(await call("POST", "thresholds"));
    return h("p.success", { role: "status" }, "They are set. Each fits these very marks, so expect less on new posts.");
  }

  function draw(advice) {
    if (!advice.length) return show(body, h("p.hint", "Mark events Right or Wrong in the feed, or fix them. Ten marks on a type suggest its lowest score."));
    const canApply = advice.some(({ suggested }) => suggested !== null);
    return show(
      body,
      table(["Type", "Marks", "Lowest score"], advice.map(row)),
      h(
        "div.buttons",
        canApply && h("button.primary", { type: "button", onclick: () => attempt(output, "Saving…", apply) }, "Use the suggested scores"),
        h("a.button", { href: "api/corrections.jsonl", download: true }, "Export for training"),
      ),
      output,
    );
  }

  return panel("Corrections", draw(first));
}

export default {
  title: "Teach",
  async render() {
    const [taught, advice] = await Promise.all([get("concepts"), get("thresholds"), loadSchema()]);
    return [heading("Teach", "Add a concept from a few examples, and learn from your corrections."), lessons(taught), thresholds(advice)];
  },
};
