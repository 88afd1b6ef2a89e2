// The form that teaches a concept, and the list of those taught.
import { call, known, loadSchema, query } from "./api.js";
import { attempt, h, onSubmit, panel, show } from "./dom.js";
import { previewed } from "./preview.js";
import { counted } from "./words.js";

const KINDS = { predicate: "Predicate: what happens", actor: "Actor: who takes part", thing: "Thing: what takes part" };

const lines = (box) => box.value.split("\n").map((line) => line.trim()).filter(Boolean);
const path = (name) => `concepts/${encodeURIComponent(name.trim())}`;

/** Puts brackets round the selected words, but not round the space that a double click takes in. */
function markSelection(box) {
  const [, before, words, after] = /^(\s*)(.*?)(\s*)$/s.exec(box.value.slice(box.selectionStart, box.selectionEnd));
  if (words) box.setRangeText(`${before}[${words}]${after}`, box.selectionStart, box.selectionEnd, "end");
  box.focus();
}

const example = (text) => h("li.post", { dir: "auto" }, text.split(/\[(.*?)\]/).map((piece, index) => (index % 2 ? h("mark", piece) : piece)));

export function lessons(taught) {
  const name = h("input", { required: true, placeholder: "e.g. EVACUATE", pattern: "\\s*[A-Za-z][A-Za-z0-9_]*\\s*", title: "One word: letters, digits and underscores" });
  const kind = h("select", { onchange: showFrame }, Object.entries(KINDS).map(([value, text]) => h("option", { value }, text)));
  const examples = h("textarea", { rows: 5, required: true, placeholder: "Crews [evacuated] the town\nThousands [fled] their homes" });
  const counters = h("textarea", { rows: 2, placeholder: "The sale cleared the shelves" });
  const [subject, object, meaning] = ["Anything", "Anything", ""].map((placeholder) => h("input", { placeholder }));
  const frame = h("div.stack", h("div.fields", h("label.grow", "Subject", subject), h("label.grow", "Object", object)), h("p.hint", "Concepts with commas between, or: actors, things, none."));
  const more = h("details", h("summary", "Counter-examples, roles and a note"), h("div.stack", h("label", "Like words in another sense, one a line", counters), frame, h("label", "Note", meaning)));
  const [output, list] = [h("div.stack"), h("div.stack")];

  function showFrame() {
    frame.hidden = kind.value !== "predicate";
  }

  function teaching() {
    const role = (input) => (!frame.hidden && input.value.trim() ? [input.value] : null);
    return { kind: kind.value, examples: lines(examples), counter_examples: lines(counters), meaning: meaning.value, subject: role(subject), object: role(object) };
  }

  function edit(one) {
    const role = (fillers) => (fillers ? fillers.join(", ") || "none" : "");
    const oneALine = (texts = []) => texts.map((text) => text.replace(/\s+/g, " ")).join("\n");
    [name.value, kind.value, meaning.value] = [one.name, one.lesson.kind, one.lesson.meaning ?? ""];
    [examples.value, counters.value] = [oneALine(one.lesson.examples), oneALine(one.lesson.counter_examples)];
    [subject.value, object.value] = [role(one.lesson.subject), role(one.lesson.object)];
    showFrame();
    examples.focus();
  }

  async function change(method, concept, body) {
    draw(await call(method, path(concept), body));
    await loadSchema();
  }

  async function teach() {
    const concept = name.value.trim().toUpperCase();
    await change("PUT", concept, teaching());
    const pattern = `* ${concept} *`;
    if (known.run?.can_backfill) await call("POST", `types/${encodeURIComponent(pattern)}/backfill`);
    const reach = known.run?.can_backfill ? "It is being applied to the posts already read." : "It applies to posts that arrive from now on.";
    return h("p.success", { role: "status" }, `${concept} is taught. ${reach} `, h("a", { href: `?${query({ pattern })}` }, "Watch its events"));
  }

  async function remove(one) {
    await change("DELETE", one.name);
    edit(one);
    return h("p.success", { role: "status" }, `${one.name} and its types are removed. Its examples are in the form, should you want it back.`);
  }

  function draw(all) {
    const row = (one) =>
      h(
        "article.lesson",
        h("h3", h("span.type", one.name), " ", h("span.hint", `${one.lesson.kind} · ${counted(one.types_on, "type")} on`)),
        one.unused_because && h("p.problem", `Not in use: ${one.unused_because}.`),
        h("ul", one.lesson.examples.slice(0, 5).map(example)),
        h(
          "div.buttons",
          h("button", { type: "button", "aria-label": `Edit ${one.name}`, onclick: () => edit(one) }, "Edit"),
          h("button", { type: "button", "aria-label": `Remove ${one.name}`, onclick: () => attempt(output, "Removing…", () => remove(one)) }, "Remove"),
        ),
      );
    show(list, all.length ? all.map(row) : h("p.hint", "None yet. A taught concept composes with all the others."));
  }

  const preview = async () => previewed(await call("POST", `${path(name.value)}/preview`, teaching()));
  const form = h(
    "form.stack",
    { onsubmit: onSubmit(({ submitter }) => (submitter.name === "preview" ? attempt(output, "Reading past posts…", preview) : attempt(output, "Teaching…", teach))) },
    h("div.fields", h("label.grow", "Name", name), h("label.grow", "Kind", kind)),
    h("label", "About five examples, one a line, with [brackets] round the words that name it", examples),
    h("div", h("button.link", { type: "button", onclick: () => markSelection(examples) }, "Put brackets round the selected words")),
    more,
    h("div.buttons", h("button", { name: "preview" }, "Preview"), h("button.primary", "Teach")),
    h("p.hint", "While a taught concept is on, detection is several times slower. Examples stay in the registry’s history, so reword a real post."),
    output,
  );
  draw(taught);
  return h("div.halves", panel("A new concept", form), panel("Taught concepts", list));
}
