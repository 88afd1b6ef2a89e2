// Keeps the filter form and the URL in step.
import { changed, filter, go } from "./address.js";
import { known } from "./api.js";
import { byId, h, onSubmit, show } from "./dom.js";

const form = byId("filters");
const toggle = byId("show-filters");
const { when, since, until } = form.elements;

function showDates() {
  for (const label of form.querySelectorAll(".dates")) label.hidden = when.value !== "dates";
}

function setTime(input, value = "") {
  const minute = /^\d{4}-\d\d-\d\dT\d\d:\d\d(?=(:[\d.]+)?Z?$)/.exec(value)?.[0];
  input.type = minute ? "datetime-local" : /^(\d{4}-\d\d-\d\d)?$/.test(value) ? "date" : "text";
  input.value = minute ?? value;
}

export function showFilter(isWanted) {
  const values = filter();
  byId("search").hidden = !isWanted;
  for (const name of ["pattern", "words", "place", "min_score"]) form.elements[name].value = values[name] ?? "";
  const isPreset = !values.until && [...when.options].some((option) => option.value === (values.since ?? ""));
  when.value = isPreset ? (values.since ?? "") : "dates";
  setTime(since, isPreset ? "" : values.since);
  setTime(until, values.until);
  showDates();
  toggle.textContent = Object.keys(values).length ? `Filter: ${Object.values(values).join(" · ")}` : "Filter";
}

export function offerChoices() {
  const predicates = known.schema.concepts.filter((concept) => concept.kind === "predicate");
  const others = known.schema.concepts.filter((concept) => concept.kind !== "predicate");
  show(byId("patterns"), [...predicates, ...others].map(({ name, meaning }) => h("option", { value: `* ${name} *` }, meaning)));
  show(byId("countries"), Object.values(known.schema.countries).sort().map((value) => h("option", { value })));
}

function apply() {
  const { when: preset, ...values } = Object.fromEntries(new FormData(form));
  // One concept alone nearly always means every type that has it.
  if (known.concepts.has(values.pattern.trim().toUpperCase()) && values.pattern !== filter().pattern) {
    values.pattern = `* ${values.pattern.trim().toUpperCase()} *`;
  }
  go(changed({ ...values, ...(preset !== "dates" && { since: preset, until: "" }) }));
}

form.addEventListener("submit", onSubmit(apply));
form.addEventListener("reset", onSubmit(() => go(changed(Object.fromEntries(Object.keys(filter()).map((name) => [name, ""]))))));
when.addEventListener("change", () => (when.value === "dates" ? showDates() : apply()));
toggle.addEventListener("click", () => toggle.setAttribute("aria-expanded", toggle.getAttribute("aria-expanded") !== "true"));
