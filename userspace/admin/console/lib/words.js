// The plain words that wirednsctl prints for JSON's values. lib/control/words.h has the format.

/** @type {Record<string, Record<string, string | null>>} */
const GROUPS = await (await fetch(new URL("../words.json", import.meta.url))).json();

/**
 * A whole value's words, or else the value.
 * @param {string} path A command's object, and then keys.
 * @param {string | null | undefined} value
 */
export function plain(path, value) {
  if (!value) return "";
  const group = Object.entries(GROUPS)
    .find(([paths, words]) => paths.split(" ").includes(path) && Object.hasOwn(words, value));
  return group?.[1][value] ?? value;
}
