// What is on screen is in the address, as #/SCREEN?KEY=VALUE, for bookmarks and the back button.

/** @typedef {Record<string, string>} Params */

export function address() {
  const [, screen, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return {screen, params: Object.fromEntries(new URLSearchParams(query))};
}

/**
 * @param {string} screen
 * @param {Params} [params] Empty ones are left out.
 */
export function href(screen, params = {}) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return `#/${screen}${query && "?"}${query.replaceAll("%3A", ":").replaceAll("%40", "@")}`;
}

/**
 * The present address with some changes.
 * @param {Params} changes
 */
export const hrefWith = changes => href(address().screen, {...address().params, ...changes});

/**
 * @param {Params} changes
 * @param {"push" | "replace"} [how] Whether the back button undoes it.
 */
export function navigate(changes, how = "push") {
  history[`${how}State`](how, "", hrefWith(changes));
  dispatchEvent(new Event("hashchange"));
}

/**
 * Takes parameters away, by going back if navigate() has just added them.
 * @param {string[]} keys
 */
export function leave(keys) {
  if (history.state === "push") history.back();
  else navigate(Object.fromEntries(keys.map(key => [key, ""])), "replace");
}

/**
 * Calls `show` now, and whenever one of those parameters changes. What it starts should end with
 * the signal that it is given.
 * @param {AbortSignal} signal
 * @param {string[]} keys
 * @param {(params: Params, signal: AbortSignal) => void} show
 */
export function follow(signal, keys, show) {
  let shown = "", turn = new AbortController();
  function check() {
    const {params} = address();
    const chosen = Object.fromEntries(keys.map(key => [key, params[key] ?? ""]));
    if (signal.aborted || shown === JSON.stringify(chosen)) return;
    shown = JSON.stringify(chosen);
    turn.abort();
    turn = new AbortController();
    show(chosen, turn.signal);
  }
  addEventListener("hashchange", check, {signal});
  signal.addEventListener("abort", () => turn.abort());
  check();
}
