// The part of the schema graph around one type: its concepts, and the known types that share them.
import { known } from "./api.js";
import { h, svg } from "./dom.js";
import { counted, roles } from "./words.js";

const [WIDTH, CONCEPT_WIDTH, TYPE_LEFT, ROW, BOX] = [420, 104, 186, 33, 26];
const NEIGHBOURS_EACH = 3;

const conceptsOf = (type) => type.split(" ");

/** For each concept in turn, the known types with it that are most like this one. */
function neighbours(type) {
  const own = new Set(roles(type).map(String));
  const likeness = (other) => roles(other).reduce((sum, pair) => sum + (own.has(String(pair)) ? 10 : -1), 0);
  const ranked = known.schema.seen_types.filter((other) => other !== type).sort((a, b) => likeness(b) - likeness(a));
  const chosen = [];
  for (const concept of conceptsOf(type)) {
    const candidates = ranked.filter((other) => conceptsOf(other).includes(concept) && !chosen.includes(other));
    // Variety shows more than three types that differ in the same role.
    const shared = (other) => String(conceptsOf(type).filter((name) => conceptsOf(other).includes(name)));
    const repeats = (other) => chosen.filter((one) => shared(one) === shared(other)).length;
    for (let left = NEIGHBOURS_EACH; left; left--) {
      const next = candidates.find((other) => !chosen.includes(other) && repeats(other) < NEIGHBOURS_EACH);
      if (next) chosen.push(next);
    }
  }
  const pull = (other) => {
    const at = conceptsOf(type).flatMap((name, index) => (conceptsOf(other).includes(name) ? [index] : []));
    return at.reduce((a, b) => a + b) / at.length;
  };
  return chosen.sort((a, b) => pull(a) - pull(b));
}

function node(kind, left, width, middle, ...text) {
  const box = svg("rect", { x: left + 1, y: middle - BOX / 2, width: width - 2, height: BOX, rx: kind.startsWith("concept") ? BOX / 2 : 5 });
  return svg("g", { class: kind }, box, svg("text", { x: left + width / 2, y: middle }, text));
}

export function schemaGraph(type) {
  const others = neighbours(type);
  const half = Math.ceil(others.length / 2);
  const rows = [...others.slice(0, half), type, ...others.slice(half)];
  const height = Math.max(rows.length, 3) * ROW;
  const own = roles(type).map(([name, role], index, all) => ({ name, role, y: (height * (index + 0.5)) / all.length }));
  const rowY = (index) => (height * (index + 0.5)) / rows.length;
  const bend = (CONCEPT_WIDTH + TYPE_LEFT) / 2;
  const edges = rows.flatMap((row, index) =>
    own
      .filter(({ name }) => conceptsOf(row).includes(name))
      .map(({ role, y }) =>
        svg("path", { class: `${role} ${row === type ? "own" : ""}`, d: `M${CONCEPT_WIDTH} ${y}C${bend} ${y} ${bend} ${rowY(index)} ${TYPE_LEFT} ${rowY(index)}` }),
      ),
  );
  const word = (name) => svg("tspan", { class: own.find((one) => one.name === name)?.role }, `${name} `);
  const nodes = [
    own.map(({ name, role, y }) => node(`concept ${role}`, 0, CONCEPT_WIDTH, y, name)),
    rows.map((row, index) => node(row === type ? "own" : "known", TYPE_LEFT, WIDTH - TYPE_LEFT, rowY(index), row === type ? row : conceptsOf(row).map(word))),
  ];
  const uses = own.map(({ name }) => {
    const count = known.schema.seen_types.filter((other) => conceptsOf(other).includes(name)).length;
    return count ? `${name} in ${counted(count, "type")}` : `${name} from examples alone`;
  });
  const origin = known.schema.seen_types.includes(type) ? "The model saw this type in training." : "The model never saw this type, and composes it from its concepts.";
  return h(
    "figure.graph",
    svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": `${type} shares concepts with ${others.join(", ") || "no known type"}` }, edges, nodes),
    h("figcaption", `${origin} It learned ${uses.join(", ")}.`),
  );
}
