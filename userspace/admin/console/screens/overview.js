import {href} from "../lib/address.js";
import {fill, h, refill} from "../lib/dom.js";
import {number} from "../lib/format.js";
import {monitor, onSample} from "../lib/monitor.js";
import {watch} from "../lib/poll.js";
import {chart} from "../widgets/chart.js";
import {failureState, loadingState} from "../widgets/parts.js";
import {table, usedColumns} from "../widgets/table.js";
import {interfaces, problems, sources, upstreams} from "./host.js";

const PANEL_ROWS = 5;

/** @param {AbortSignal} signal */
function figures(signal) {
  const element = h("div", "figures");
  onSample(signal, () => {
    const {totals, status, history} = monitor, rate = history.at(-1)?.rates.all;
    fill(element, ...Object.entries({
      "Queries a second": rate === undefined ? "–" : number(rate),
      "Answered in all": number(totals.all),
      "From the kernel": totals.all ? `${(100 * totals.kernel / totals.all).toFixed(1)}%` : "–",
      "Failed forwards": number(totals.failed),
      "Records": number(status.records),
    }).map(([label, value]) => h("div", "card", h("span", "", label), h("b", "", value))));
  });
  return element;
}

/**
 * The first rows of another screen.
 * @param {AbortSignal} signal
 * @param {import("./host.js").ListScreen} screen
 */
function panel(signal, {title, list: {columns, load, empty, seconds = 5}}) {
  const all = h("a", {href: href(title.toLowerCase())}), body = h("div", "", loadingState());
  watch(signal, seconds, load, rows => {
    const first = rows.slice(0, PANEL_ROWS);
    fill(all, rows.length > PANEL_ROWS && `Show all ${number(rows.length)}`);
    all.hidden = rows.length <= PANEL_ROWS;
    refill(body, rows.length ? table(usedColumns(columns, first), first) : empty());
  }, failure => fill(body, failureState(failure)));
  return h("section", "card panel", h("header", "", h("h2", "", title), all), body);
}

/** @type {import("../widgets/shell.js").Screen} */
export const overview = {
  title: "Overview",
  about: "How this daemon is doing. The charts begin when the page is opened.",
  show: signal => h("div", "stack",
    figures(signal),
    h("div", "charts",
      chart(signal, "Queries a second", {all: "Answered"}),
      chart(signal, "Who answered",
        {kernel: "Kernel", daemon: "Daemon", cache: "Cache", upstream: "Upstream"}, true),
      chart(signal, "Errors a second",
        {failed: "Failed forwards", refused: "Refused", malformed: "Malformed", limited: "Limited"})),
    ...[problems, upstreams, interfaces, sources].map(screen => panel(signal, screen))),
};
