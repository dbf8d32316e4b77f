// Keeping a screen current. A hidden page asks for nothing.
import {UNREACHABLE, asFailure} from "./client.js";
/** @import {Failure} from "./client.js" */

const refreshes = new EventTarget();

/** Has every poll run now. */
export function refreshAll() {
  refreshes.dispatchEvent(new Event("change"));
}

/**
 * @param {AbortSignal} signal
 * @param {number} seconds
 * @param {() => Promise<unknown>} work
 * @param {(failure: Failure) => void} [fail]
 */
export async function poll(signal, seconds, work, fail) {
  let wake = () => {};
  document.addEventListener("visibilitychange", () => wake(), {signal});
  refreshes.addEventListener("change", () => wake(), {signal});
  while (!signal.aborted) {
    const woken = new Promise(resolve => { wake = () => resolve(null); });
    try {
      if (!document.hidden) await work();
    } catch (error) {
      const failure = asFailure(error);
      if (!signal.aborted) fail?.(failure);
    }
    const timer = setTimeout(wake, 1000 * seconds);
    await woken;
    clearTimeout(timer);
  }
}

/**
 * Shows what `load` gives whenever that changes. It stays on screen while the daemon is away.
 * @template Data
 * @param {AbortSignal} signal
 * @param {number} seconds
 * @param {() => Promise<Data>} load
 * @param {(data: Data) => void} show
 * @param {(failure: Failure) => void} [fail]
 */
export function watch(signal, seconds, load, show, fail) {
  let shown = "";
  poll(signal, seconds, async () => {
    const data = await load(), text = JSON.stringify(data);
    if (!signal.aborted && text !== shown) show(data);
    shown = text;
  }, failure => {
    if (shown && failure.status === UNREACHABLE) return;
    shown = "";
    fail?.(failure);
  });
}
