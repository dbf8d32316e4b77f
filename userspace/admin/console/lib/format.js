// Numbers and names, as people read them.

const DEFAULT_PARENTS = ["default-domain", "default-project"];

export const compare = new Intl.Collator("en", {numeric: true}).compare;

/** @param {number} value */
export const number = value =>
  value.toLocaleString("en", {maximumFractionDigits: value < 10 ? 1 : 0});

/**
 * @param {number} value
 * @param {string} noun In the singular.
 */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : count(Math.round(seconds / 86400), "day");
}

/** @param {number} us */
export const latency = us => us < 1000 ? `${us} µs` : `${number(us / 1000)} ms`;

/** @param {number} ms Since 1970. */
export const clock = ms => new Date(ms).toLocaleTimeString("en-GB");

/**
 * An object's colon-joined name, without the parts that may be left out.
 * @param {string | null | undefined} name
 */
export const shortName = name => (name ?? "").replace(/^default-domain:(default-project:)?/, "");

/**
 * The parts of a name that a user gave, with those that were left out.
 * @param {string} name
 * @param {number} length How many parts its kind has.
 */
export function fullName(name, length) {
  const parts = name.split(":");
  return [...DEFAULT_PARENTS.slice(0, Math.max(0, length - parts.length)), ...parts];
}

/**
 * A list that was typed with commas or spaces.
 * @param {string} text
 */
export const words = text => text.split(/[\s,]+/).filter(Boolean);
