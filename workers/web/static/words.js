import { known } from "./api.js";

export const ROLES = ["subject", "predicate", "object"];

const format = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
const DAY = format({ day: "numeric", month: "short", year: "numeric" });
const CLOCK = format({ hour: "2-digit", minute: "2-digit" });

export const number = (value) => value.toLocaleString("en-GB", { maximumFractionDigits: 1 });

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const day = (time) => DAY.format(new Date(time));

export const moment = (time) => `${day(time)}, ${CLOCK.format(new Date(time))}`;

export function period(start, end) {
  if (!start) return "No date";
  if ([start, end].every((time) => time.includes("T00:00:00"))) return [...new Set([day(start), day(end)])].join(" to ");
  if (moment(start) === moment(end)) return moment(start);
  return `${moment(start)} to ${day(start) === day(end) ? CLOCK.format(new Date(end)) : moment(end)}`;
}

export function duration(seconds) {
  const [size, unit] = [[604800, "week"], [86400, "day"], [3600, "hour"], [60, "minute"]].find(([one]) => seconds % one === 0);
  return seconds === size ? unit : counted(seconds / size, unit);
}

export const placeName = ({ country, region }) => [region, known.schema.countries[country] ?? country].filter(Boolean).join(", ");

/** What the filter reads back as this place. A code is never ambiguous, as "Georgia" is. */
export const placeFilter = (found) => (found.region ? placeName(found) : found.country);

/** A type's or a pattern's words, each with its role. */
export function roles(type) {
  const names = type.split(" ");
  const at = names.findIndex((name) => known.concepts.get(name)?.kind === "predicate");
  return names.map((name, index) => [name, at < 0 ? "unknown" : ROLES[Math.sign(index - at) + 1]]);
}
