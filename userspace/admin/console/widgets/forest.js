// Draws paths that join as they go from left to right. Pointing at a box shows its way onward.
import {h, svg} from "../lib/dom.js";

/**
 * @typedef {object} Box
 * @property {string} kind "vm", "network", "server" or "end".
 * @property {string} title
 * @property {string} detail
 * @property {string} [href]
 * @property {boolean} [isBroken]
 * @property {Box} [next]
 */

const ROW_PX = 58;
const COLUMN_MIN_PX = 190;
/** How much of its column a box takes. */
const WIDTH = 0.76;
const FIRST_COLUMNS = ["vm", "network", "server"];

/**
 * A path's start gets a row of its own, and any other box lies amid those that lead to it.
 * @param {Box[][]} paths
 */
function layOut(paths) {
  const boxes = [...new Set(paths.flat())];
  /** @type {Map<Box | undefined, Box[]>} */
  const before = new Map(boxes.map(box => [box.next, []]));
  /** @type {Map<Box, {x: number, y: number}>} */
  const places = new Map();
  let rows = 0;
  /** @type {(box: Box) => {x: number, y: number}} */
  function place(box) {
    const earlier = (before.get(box) ?? []).map(place), last = earlier.at(-1);
    const x = Math.max(FIRST_COLUMNS.indexOf(box.kind), ...earlier.map(each => each.x + 1));
    const at = {x, y: last ? (earlier[0].y + last.y) / 2 : rows++};
    places.set(box, at);
    return at;
  }
  for (const box of boxes) before.get(box.next)?.push(box);
  const ends = (before.get(undefined) ?? []).map(place);
  const lastColumn = Math.max(FIRST_COLUMNS.length, ...ends.map(({x}) => x));
  for (const end of ends) end.x = lastColumn;
  return {places, rows, columns: lastColumn + 1};
}

/**
 * @param {Box[][]} paths
 * @param {string[]} titles Of the first columns, and then of the last.
 */
export function forest(paths, titles) {
  const {places, rows, columns} = layOut(paths);
  const lines = svg("svg", {viewBox: `0 -0.5 ${columns - 1 + WIDTH} ${rows}`,
    preserveAspectRatio: "none", "aria-hidden": "true"});
  const canvas = h("div", "canvas", lines);
  /** @type {Map<Box, Element[]>} */
  const drawn = new Map();

  /** @type {(element: HTMLElement, x: number, y: number) => void} */
  function put(element, x, y) {
    const percent = 100 / (columns - 1 + WIDTH);
    Object.assign(element.style,
      {left: `${x * percent}%`, width: `${WIDTH * percent}%`, top: `${(y + 0.5) * ROW_PX}px`});
    canvas.append(element);
  }

  /** @type {(box: Box | undefined, isLit: boolean) => void} */
  function light(box, isLit) {
    for (; box; box = box.next) drawn.get(box)?.forEach(each => each.classList.toggle("lit", isLit));
  }

  titles.forEach((title, at) => put(h("h2", "", title), at < titles.length - 1 ? at : columns - 1, -0.8));
  for (const [box, {x, y}] of places) {
    const element = h("a", {
      className: `box ${box.kind} ${box.isBroken ? "broken" : ""}`,
      title: `${box.title}: ${box.detail}${box.next ? `\nLeads to ${box.next.title}` : ""}`,
      ...box.href && {href: box.href},
    }, h("strong", "", box.title), h("small", "", box.detail));
    const to = box.next && places.get(box.next), line = svg("path", {});
    if (to) {
      // It bends only in the last gap, so that it passes behind no other box.
      const bend = to.x - 1 + WIDTH, middle = (bend + to.x) / 2;
      line.setAttribute("d", `M${x + WIDTH} ${y}H${bend}C${middle} ${y} ${middle} ${to.y} ${to.x} ${to.y}`);
      lines.append(line);
    }
    element.onpointerenter = element.onfocus = () => light(box, true);
    element.onpointerleave = element.onblur = () => light(box, false);
    drawn.set(box, [element, line]);
    put(element, x, y);
  }
  Object.assign(canvas.style, {height: `${rows * ROW_PX}px`, minWidth: `${columns * COLUMN_MIN_PX}px`});
  return h("div", "forest", canvas);
}
