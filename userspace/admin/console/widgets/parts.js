// Small things that many screens show.
import {href} from "../lib/address.js";
import {h} from "../lib/dom.js";
import {shortName} from "../lib/format.js";
/** @import {Failure} from "../lib/client.js" */
/** @import {Child} from "../lib/dom.js" */

/** @typedef {"" | "good" | "warn" | "bad"} Tone */

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export const badge = (text, tone = "") => text && h("span", `badge ${tone}`, text);

/** @param {string | null | undefined} rcode */
export const rcodeBadge = rcode =>
  badge(rcode ?? "", rcode === "NOERROR" ? "good" : rcode === "NXDOMAIN" ? "warn" : "bad");

/**
 * @param {Tone} tone
 * @param {Child[]} children
 */
export const notice = (tone, ...children) => h("div", `notice ${tone}`, ...children);

/**
 * @param {string} title
 * @param {Child[]} advice What to do about it.
 */
export const emptyState = (title, ...advice) =>
  h("div", "empty", h("h3", "", title), ...advice.map(each => each && h("p", "", each)));

/** @param {Failure} failure */
export const failureState = ({status, message}) => status === 403
  ? emptyState("Not shown to this client", `This is ${message}.`)
  : emptyState("This could not be loaded", message);

export const loadingState = () => h("div", "empty loading", "Loading…");

/**
 * @param {string} text
 * @param {() => void} onclick
 * @param {string} [kind]
 */
export const button = (text, onclick, kind = "") =>
  h("button", {type: "button", className: `button ${kind}`, onclick}, text);

/**
 * A link to an object's row on another screen.
 * @param {string} screen
 * @param {string | null | undefined} name
 */
export const objectLink = (screen, name) =>
  name && h("a", {href: href(screen, {q: shortName(name)})}, shortName(name));

export const logo = () =>
  h("span", "logo", h("img", {src: new URL("../icon.svg", import.meta.url).href, alt: ""}), "wiredns");

export const toasts = h("div", {className: "toasts", role: "status"});

/**
 * @param {string} text
 * @param {string[]} [warnings] With any, it stays until it is dismissed.
 */
export function toast(text, warnings = []) {
  const element = notice(warnings.length ? "warn" : "good", h("strong", "", text),
    ...warnings.map(each => h("p", "", each)),
    warnings.length > 0 && button("Dismiss", () => element.remove()));
  toasts.querySelector(".good")?.remove();
  toasts.append(element);
  if (!warnings.length) setTimeout(() => element.remove(), 4000);
}
