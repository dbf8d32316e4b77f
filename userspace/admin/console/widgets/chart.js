// A stacked chart of rates over time. Its legend has the latest values, or those under the pointer.
import {fill, h, svg} from "../lib/dom.js";
import {clock, number} from "../lib/format.js";
import {HISTORY_MS, monitor, onSample} from "../lib/monitor.js";
/** @import {Interval} from "../lib/monitor.js" */

const SPAN_MIN_MS = 60000;

/** @param {number} peak */
function axisTop(peak) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, peak)));
  return power * ([1, 2, 4, 6, 8].find(step => step * power >= peak) ?? 10);
}

/**
 * The history in runs that have no gap.
 * @param {Interval[]} history
 */
function runsOf(history) {
  /** @type {Interval[][]} */
  const runs = [];
  history.forEach((interval, at) => {
    if (interval.from !== history[at - 1]?.to) runs.push([]);
    runs[runs.length - 1].push(interval);
  });
  return runs;
}

/**
 * @param {AbortSignal} signal
 * @param {string} title
 * @param {Record<string, string>} series Each rate's key with its label, from the bottom up.
 * @param {boolean} [asShares] Of the sum, in percent.
 */
export function chart(signal, title, series, asShares = false) {
  const keys = Object.keys(series), unit = asShares ? "%" : "";
  const plot = svg("svg", {viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img",
    "aria-label": title});
  const yAxis = h("div", "y-axis"), xAxis = h("div", "x-axis"), legend = h("ul", "legend");
  const when = h("span");
  /** @type {number | undefined} How far across the pointer is, from 0 to 1. */
  let pointer;

  /** @type {(interval: Interval, some: string[]) => number} */
  function sum({rates}, some) {
    const add = (/** @type {string[]} */ list) => list.reduce((total, key) => total + rates[key], 0);
    return asShares ? 100 * add(some) / (add(keys) || 1) : add(some);
  }

  function draw() {
    const {history} = monitor, end = history.at(-1)?.to ?? Date.now();
    const span = Math.min(HISTORY_MS, Math.max(SPAN_MIN_MS, end - (history[0]?.from ?? end)));
    const top = asShares ? 100 : axisTop(Math.max(0, ...history.map(each => sum(each, keys))));
    const x = (/** @type {number} */ time) => Math.max(0, 100 - 100 * (end - time) / span);
    /** @type {(run: Interval[], some: string[]) => string[]} */
    const edge = (run, some) => [{...run[0], to: run[0].from}, ...run]
      .map(each => `${x(each.to)} ${100 - 100 * sum(each, some) / top}`);
    const areas = runsOf(history).flatMap(run => keys.map((key, at) => svg("polygon", {
      class: `series-${key}`,
      points: [...edge(run, keys.slice(0, at + 1)), ...edge(run, keys.slice(0, at)).reverse()].join(" "),
    })));
    const pointed = history.find(each => pointer !== undefined && x(each.to) >= 100 * pointer);
    const read = pointed ?? history.at(-1);

    fill(plot, svg("path", {d: "M0 0H100M0 50H100M0 100H100"}), ...areas,
      pointed && svg("path", {class: "cursor", d: `M${x(pointed.to)} 0V100`}));
    fill(yAxis, ...[top, top / 2, 0].map(value => h("span", "", number(value) + unit)));
    fill(xAxis, h("span", "", clock(end - span)), h("span", "", clock(end)));
    fill(when, pointed && clock(pointed.to));
    fill(legend, ...keys.map(key => h("li", `series-${key}`, `${series[key]} `,
      h("b", "", read ? number(sum(read, [key])) + unit : "–"))));
  }

  plot.onpointermove = plot.onpointerleave = ({type, clientX}) => {
    const {left, width} = plot.getBoundingClientRect();
    pointer = type === "pointermove" ? (clientX - left) / width : undefined;
    draw();
  };
  onSample(signal, draw);
  return h("section", "card chart", h("header", "", h("h2", "", title), when),
    h("div", "plot", yAxis, plot, xAxis), legend);
}
