// Elements are only ever made here, and a string only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap(child => child || []));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} [properties] A string is the class.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  fill(element, ...children);
  Object.assign(element, typeof properties === "string" ? {className: properties} : properties);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  fill(element, ...children);
  return element;
}

/**
 * Like fill(), but a link or a button that had the focus passes it to its successor.
 * @param {Element} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  const identity = (/** @type {Element} */ each) => each.getAttribute("href") ?? each.textContent;
  const focused = element.querySelector(":focus");
  fill(element, ...children);
  if (!focused) return;
  const successor = [...element.querySelectorAll("a, button")]
    .find(each => identity(each) === identity(focused));
  if (successor instanceof HTMLElement) successor.focus({preventScroll: true});
}
