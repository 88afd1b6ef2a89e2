// The buttons that mark a stored event right or wrong, and the dialog that fixes it.
import { call, get } from "./api.js";
import { eventCard, highlighted } from "./cards.js";
import { composer } from "./composer.js";
import { attempt, h, onSubmit, problem, show } from "./dom.js";
import { ROLES, roles } from "./words.js";

function openFix(event, earlier, save) {
  const start = earlier ?? event;
  const words = Object.fromEntries(ROLES.map((role) => [role, h("input", { value: start[role]?.text, autocomplete: "off" })]));
  const actual = h("input", { type: "checkbox", role: "switch", checked: start.actual });
  const output = h("div");
  const menus = composer(start.type, showRoles);

  function showRoles() {
    const filled = roles(menus.value()).map(([, role]) => role);
    for (const role of ROLES) words[role].disabled = !filled.includes(role);
  }

  async function submit() {
    const changed = ROLES.filter((role) => !words[role].disabled && words[role].value.trim() && words[role].value !== event[role]?.text);
    await save({ verdict: "fixed", type: menus.value(), actual: actual.checked, words: Object.fromEntries(changed.map((role) => [role, words[role].value])) });
    dialog.close();
  }

  const form = h(
    "form.stack",
    { onsubmit: onSubmit(() => attempt(output, "Saving…", submit)) },
    h("h2", { id: "fix-title" }, "What does this post report?"),
    highlighted(event),
    menus.element,
    h("div.composer", ROLES.map((role) => h("label", `Words for the ${role}`, words[role]))),
    h("label.beside", actual, "It happened: it is no wish, plan, denial or question"),
    output,
    h("div.buttons", h("button.primary", "Save"), h("button", { type: "button", onclick: () => dialog.close() }, "Cancel")),
  );
  const dialog = h("dialog.panel", { "aria-labelledby": "fix-title", onclose: () => dialog.remove() }, form);
  showRoles();
  document.body.append(dialog);
  dialog.showModal();
}

function verdicts(event, correction) {
  const note = h("div.verdict-note");
  const button = (verdict, text, act) => h("button", { type: "button", "data-verdict": verdict, onclick: act }, text);
  const buttons = [
    button("right", "Right", () => toggle("right")),
    button("wrong", "Wrong", () => toggle("wrong")),
    event.text && button("fixed", "Fix…", () => openFix(event, correction?.fixed, save)),
  ].filter(Boolean);

  function draw() {
    for (const one of buttons) one.setAttribute("aria-pressed", one.dataset.verdict === correction?.verdict);
    const fixed = correction?.fixed;
    show(note, fixed && h("p.hint", `Fixed to ${fixed.type}${fixed.actual ? "" : ", not actual"}`));
  }

  async function save(verdict) {
    correction = await call(verdict ? "PUT" : "DELETE", `corrections/${event.id}`, verdict);
    draw();
  }

  const toggle = (verdict) => save(correction?.verdict === verdict ? null : { verdict }).catch((error) => show(note, problem(error)));
  draw();
  return [h("div.verdicts", { role: "group", "aria-label": `Is ${event.type} right?` }, buttons), note];
}

/** Cards for stored events, each with its verdict so far. */
export async function correctableCards(events) {
  const ids = events.map(({ id }) => id).join();
  // The events are worth showing even if their corrections cannot be reached.
  const found = ids ? await get("corrections", ids.length < 4000 ? { ids } : {}).catch(() => []) : [];
  const byEvent = new Map(found.map((correction) => [correction.event.id, correction]));
  const cards = events.map((event) => {
    const card = eventCard(event);
    card.append(...verdicts(event, byEvent.get(event.id)));
    return card;
  });
  return h("div.list", cards);
}
