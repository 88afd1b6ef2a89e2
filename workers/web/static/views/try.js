import { changed, here } from "../address.js";
import { call, get, query } from "../api.js";
import { eventCard, heading, legend } from "../cards.js";
import { announce, attempt, empty, h, onSubmit } from "../dom.js";
import { counted } from "../words.js";

const EXAMPLES = [
  "Marlow Foods donated 5,000 masks to a hospital in Leeds",
  "All schools in Lombardy are closed, and two nurses tested positive",
  "I wish they would cancel the exams",
];
const LONGEST_IN_URL = 1000;

async function results(text) {
  const [events, { types }] = await Promise.all([call("POST", "detect", { text }), get("types")]);
  announce(counted(events.length, "event"));
  if (!events.length) return empty("No event in this text", "The model reads English, and knows the concepts listed under Types.");
  const isOn = (name) => types.some(({ type, enabled }) => type === name && enabled);
  const offer = (type) => h("a", { href: `?${query({ view: "types", type })}` }, "This type is off: switch it on");
  return h("div.list", events.map((event) => eventCard(event, !isOn(event.type) && offer(event.type))));
}

export default {
  title: "Try",
  render() {
    const box = h("textarea", { rows: 3, required: true, dir: "auto" }, here().text);
    const output = h("div");
    const run = (text) => {
      box.value = text;
      history.replaceState(null, "", changed({ text: text.length <= LONGEST_IN_URL && text }));
      attempt(output, "Reading…", () => results(text));
    };
    if (box.value) run(box.value);
    return h(
      "div.reading",
      heading("Try any text", "See what the model finds. Nothing is stored.", legend()),
      h(
        "form.panel.stack",
        { onsubmit: onSubmit(() => run(box.value)) },
        h("label", "Text", box),
        h("div.buttons", h("button.primary", "Find events")),
        h("div.examples", h("span.hint", "Or try:"), EXAMPLES.map((text) => h("button.link", { type: "button", onclick: () => run(text) }, text))),
      ),
      output,
    );
  },
};
