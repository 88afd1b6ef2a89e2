import { changed, here } from "../address.js";
import { call, get, known, loadSchema, query } from "../api.js";
import { heading, typeName } from "../cards.js";
import { composer } from "../composer.js";
import { announce, attempt, h, onSubmit, panel, problem, show } from "../dom.js";
import { schemaGraph } from "../graph.js";
import { previewed } from "../preview.js";
import { counted, number } from "../words.js";

const ROWS_SHOWN = 40;

const path = (type) => `types/${encodeURIComponent(type)}`;

/** Something to start from: a whole type that is not registered yet. */
function suggestion(registry) {
  const registered = new Set(registry.types.map(({ type }) => type));
  const all = known.schema.concepts.flatMap(({ name, subject, object }) => subject.flatMap((one) => object.map((other) => [one, name, other].filter(Boolean).join(" "))));
  return ["SCHOOL DONATE BLOOD", ...all.filter((type) => type.split(" ").length === 3), ...all].find((type) => all.includes(type) && !registered.has(type)) ?? all[0];
}

function editor(store, onChosen) {
  const threshold = h("input", { type: "number", min: 0, max: 1, step: "any", placeholder: `${known.schema.threshold} (default)` });
  const description = h("input", { maxlength: 1000 });
  const [save, remove, output] = [h("button.primary"), h("button", { type: "button" }, "Remove"), h("div.stack")];
  const menus = composer(here().type?.toUpperCase() ?? suggestion(store.registry), (type) => choose(type));
  const rule = () => store.registry.types.find(({ type }) => type === menus.value());

  function showRule() {
    [threshold.value, description.value] = [rule()?.threshold ?? "", rule()?.description ?? ""];
    save.textContent = rule()?.enabled ? "Save" : "Switch on";
    remove.hidden = !rule();
    onChosen(menus.value());
  }

  function choose(type) {
    menus.choose(type);
    history.replaceState(null, "", changed({ type: menus.value() }));
    show(output);
    showRule();
  }

  async function switchOn() {
    const [type, wasOn] = [menus.value(), rule()?.enabled];
    await store.change("PUT", type, { enabled: true, threshold: threshold.value ? Number(threshold.value) : null, description: description.value });
    const applies = !wasOn && known.run?.can_backfill;
    if (applies) await call("POST", `${path(type)}/backfill`);
    const reach = wasOn ? "" : applies ? " It is being applied to the posts already read." : " It applies to posts that arrive from now on.";
    return h("p.success", { role: "status" }, `${type} is on.${reach} `, h("a", { href: `?${query({ pattern: type })}` }, "Watch its events"));
  }

  async function forget() {
    const type = menus.value();
    await store.change("DELETE", type);
    save.focus();
    return h("p.success", { role: "status" }, `${type} is removed. Its stored events stay.`);
  }

  const preview = async () => previewed(await call("POST", `${path(menus.value())}/preview?${query({ threshold: threshold.value })}`));
  remove.addEventListener("click", () => attempt(output, "Removing…", forget));
  store.listeners.push(showRule);
  showRule();
  const element = h(
    "form.stack",
    { onsubmit: onSubmit(() => attempt(output, "Saving…", switchOn)) },
    menus.element,
    h("div.fields", h("label", "Lowest score", threshold), h("label.grow", "Note", description)),
    h("div.buttons", save, h("button", { type: "button", onclick: () => attempt(output, "Reading past posts…", preview) }, "Preview"), remove),
    output,
  );
  return { element, edit: (type) => (choose(type), element.querySelector("select:enabled").focus()) };
}

function registered(store, edit) {
  const search = h("input", { type: "search", placeholder: "e.g. DONATE", oninput: () => draw() });
  const [list, count, trouble] = [h("ul.switches"), h("p.hint", { role: "status" }), h("div")];

  async function toggle(type, box) {
    show(trouble);
    try {
      await store.change("PUT", type, { enabled: box.checked });
      announce(`${type} is ${box.checked ? "on" : "off"}`);
    } catch (error) {
      box.checked = !box.checked;
      show(trouble, problem(error));
    }
  }

  const row = ({ type, enabled, threshold, description }) =>
    h(
      "li",
      h("input", { type: "checkbox", role: "switch", checked: enabled, "aria-label": type, onchange: ({ target }) => toggle(type, target) }),
      h("button.link", { type: "button", "aria-label": `Edit ${type}`, onclick: () => edit(type) }, typeName(type)),
      h("span.hint", [threshold !== null && `from ${threshold}`, description].filter(Boolean).join(" · ")),
    );

  function draw() {
    const words = search.value.toUpperCase().split(/[\s*]+/);
    const seen = new Set(known.schema.seen_types);
    const isUsual = (one) => seen.has(one.type) && one.enabled && one.threshold === null && !one.description;
    const found = store.registry.types.filter(({ type }) => words.every((word) => type.includes(word))).sort((a, b) => isUsual(a) - isUsual(b));
    const on = store.registry.types.filter(({ enabled }) => enabled).length;
    count.textContent = `${number(on)} on. Showing ${Math.min(found.length, ROWS_SHOWN)} of ${counted(found.length, "type")}, those that you added or changed first.`;
    // Drawn again under the keyboard, the switch in use would be lost.
    if (!list.contains(document.activeElement)) show(list, found.slice(0, ROWS_SHOWN).map(row));
  }

  store.listeners.push(draw);
  draw();
  return panel("Registered types", h("div.fields", h("label", "Find a type", search), count), trouble, list);
}

export default {
  title: "Types",
  async render() {
    const [registry] = await Promise.all([get("types"), loadSchema()]);
    const store = {
      registry,
      listeners: [],
      async change(method, type, body) {
        store.registry = await call(method, path(type), body);
        for (const listener of store.listeners) listener();
      },
    };
    const picture = h("div");
    const { element, edit } = editor(store, (type) => show(picture, schemaGraph(type)));
    return [
      heading("Types", "Compose a type from concepts. It needs no training, and applies within a second."),
      h("div.halves", panel("Compose", element), panel("How it relates to known types", picture)),
      registered(store, edit),
    ];
  },
};
