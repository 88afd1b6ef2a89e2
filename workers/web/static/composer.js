// Three menus that can only make a valid type.
import { known } from "./api.js";
import { h, show } from "./dom.js";
import { ROLES, roles } from "./words.js";

export function composer(type, onChange) {
  const menus = Object.fromEntries(ROLES.map((role) => [role, h("select", { name: role })]));
  const hints = Object.fromEntries(ROLES.map((role) => [role, h("span.hint")]));
  const value = () => ROLES.map((role) => menus[role].value).filter(Boolean).join(" ");

  function offer(role, names, wanted) {
    const sorted = names.map((name) => name ?? "").sort();
    show(menus[role], sorted.map((name) => h("option", { value: name }, name || "(none)")));
    menus[role].value = sorted.includes(wanted ?? "") ? (wanted ?? "") : sorted[0];
    menus[role].disabled = sorted.length === 1 && !sorted[0];
    hints[role].textContent = known.concepts.get(menus[role].value)?.meaning ?? "Posts that name none";
  }

  function set(wanted) {
    const predicates = known.schema.concepts.filter(({ kind }) => kind === "predicate").map(({ name }) => name);
    offer("predicate", predicates, wanted.predicate);
    for (const role of ["subject", "object"]) offer(role, known.concepts.get(menus.predicate.value)[role], wanted[role]);
  }

  const choose = (name) => set(Object.fromEntries(roles(name).map(([concept, role]) => [role, concept])));
  const fields = ROLES.map((role) => h("div", h(`label.${role}`, role[0].toUpperCase() + role.slice(1), menus[role]), hints[role]));
  const element = h("div.composer", fields);
  element.addEventListener("change", () => {
    set(Object.fromEntries(ROLES.map((role) => [role, menus[role].value])));
    onChange(value());
  });
  choose(type);
  return { element, value, choose };
}
