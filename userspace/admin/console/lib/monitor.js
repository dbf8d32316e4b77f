// The daemon's status, and the history of its counters since the page was opened.
import {run} from "./commands.js";
import {poll, refreshAll} from "./poll.js";

export const HISTORY_MS = 600000;

/**
 * @typedef {Record<string, number>} Counts
 * @typedef {{from: number, to: number, rates: Counts}} Interval
 */

/** It has a "change" event. */
export const monitor = Object.assign(new EventTarget(), {
  /** @type {any} */
  status: null,
  /** @type {Counts} */
  totals: {},
  /** @type {Interval[]} */
  history: [],
  /** Why the last sample failed, if it did. */
  failure: "",
});

/**
 * @param {{kernel: {answered: number, passed: Counts}, daemon: Counts}} stats
 * @returns {Counts}
 */
function countsOf({kernel, daemon}) {
  const cache = daemon.cache_hits + daemon.served_stale;
  return {
    all: kernel.answered + daemon.answered,
    kernel: kernel.answered,
    cache,
    upstream: daemon.forwarded,
    daemon: Math.max(0, daemon.answered - cache - daemon.forwarded),
    failed: daemon.forward_failed,
    refused: daemon.refused,
    malformed: daemon.malformed,
    limited: daemon.limited + daemon.rate_limited + kernel.passed.rate_dropped +
      kernel.passed.rate_truncated,
  };
}

export function startMonitor() {
  let from = 0;
  poll(new AbortController().signal, 2, async () => {
    const [stats, status] = await Promise.all([run("stats show"), run("status")]);
    const totals = countsOf(stats.result), to = Date.now(), seconds = (to - from) / 1000;
    // A restart resets the daemon's counters, and so leaves a gap.
    const isSameRun = status.result.uptime_seconds + 1 >= seconds && totals.all >= monitor.totals.all;
    if (isSameRun && seconds < 1 && !monitor.failure) return;
    if (isSameRun) {
      const rates = Object.entries(totals)
        .map(([key, total]) => [key, Math.max(0, total - monitor.totals[key]) / seconds]);
      monitor.history.push({from, to, rates: Object.fromEntries(rates)});
    }
    monitor.history = monitor.history.filter(each => each.to > to - HISTORY_MS);
    monitor.totals = totals;
    monitor.status = status.result;
    if (monitor.failure) refreshAll();
    monitor.failure = "";
    from = to;
    monitor.dispatchEvent(new Event("change"));
  }, ({message}) => {
    monitor.failure = message;
    monitor.dispatchEvent(new Event("change"));
  });
}

/**
 * Calls `show` at each sample, and now if there is one.
 * @param {AbortSignal} signal
 * @param {() => void} show
 */
export function onSample(signal, show) {
  const check = () => monitor.status && show();
  monitor.addEventListener("change", check, {signal});
  check();
}
