// The frame around every screen: the menu, the daemon's state, and the keyboard's shortcut.
import {address, href} from "../lib/address.js";
import {fill, h, svg} from "../lib/dom.js";
import {clock, duration} from "../lib/format.js";
import {monitor, startMonitor} from "../lib/monitor.js";
import {button, emptyState, logo, notice, toasts} from "./parts.js";
/** @import {Editor} from "../editors/editor.js" */
/** @import {Child} from "../lib/dom.js" */

/**
 * @typedef {{server: Editor, record: Editor, ipam: Editor}} Editors
 * @typedef {object} Screen
 * @property {string} title
 * @property {string} about
 * @property {(signal: AbortSignal, editors?: Editors) => Child} show The signal says when it is left.
 * @typedef {Record<string, {path: string, icon: string, screen: Screen}[]>} Menu
 */

/** @param {Menu} menu */
function navigation(menu) {
  return h("nav", {ariaLabel: "Screens"}, ...Object.entries(menu).flatMap(([group, items]) => [
    h("h2", "", group),
    ...items.map(({path, icon, screen}) => h("a", {href: href(path)},
      svg("svg", {viewBox: "0 0 16 16", "aria-hidden": "true"}, svg("path", {d: icon})), screen.title)),
  ]));
}

function daemonState() {
  const element = h("div", "daemon");
  monitor.addEventListener("change", () => {
    const {status, failure} = monitor;
    element.classList.toggle("lost", !!failure);
    fill(element, h("strong", "", status?.node?.name ?? location.host),
      failure ? "no answer" : `${status.version} · up ${duration(status.uptime_seconds)}`);
  });
  return element;
}

/**
 * In a narrow window it is folded behind a button.
 * @param {HTMLElement} nav
 * @param {Child} account
 */
function sidebar(nav, account) {
  const unfold = (/** @type {boolean} */ isOpen) => { toggle.ariaExpanded = String(isOpen); };
  const toggle = button("Menu", () => unfold(toggle.ariaExpanded !== "true"));
  unfold(false);
  nav.onclick = () => unfold(false);
  return h("aside", "", logo(), toggle, nav, h("footer", "", daemonState(), account));
}

function lostBanner() {
  const element = h("div", {className: "banner", role: "alert"});
  let shown = "";
  monitor.addEventListener("change", () => {
    if (shown === monitor.failure) return;
    shown = monitor.failure;
    fill(element, shown && notice("bad", h("strong", "", shown),
      h("p", "", `Nothing here has been updated since ${clock(Date.now())}. This page keeps trying.`)));
  });
  return element;
}

/** @param {KeyboardEvent} event */
function searchOnSlash(event) {
  const search = document.querySelector("main input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !(search instanceof HTMLInputElement) ||
      document.querySelector("input:focus, select:focus, dialog[open]")) return;
  event.preventDefault();
  search.focus();
  search.select();
}

/**
 * @param {Menu} menu
 * @param {Child} account What goes below the menu.
 * @param {Editors} [editors]
 */
export function startShell(menu, account, editors) {
  const items = Object.values(menu).flat(), nav = navigation(menu), main = h("main");
  let shown = "", visit = new AbortController();

  function showScreen() {
    const path = address().screen || items[0].path;
    if (path === shown) return;
    const screen = items.find(item => item.path === path)?.screen;
    const title = h("h1", {tabIndex: -1}, screen?.title ?? "Not found");
    visit.abort();
    visit = new AbortController();
    document.title = `${title.textContent} · wiredns`;
    fill(main, h("header", "", title, h("p", "", screen?.about)), screen
      ? screen.show(visit.signal, editors)
      : emptyState("There is no such screen", "Choose one from the menu."));
    if (shown) title.focus();
    shown = path;
    for (const link of nav.querySelectorAll("a"))
      link.ariaCurrent = link.hash === href(path) ? "page" : null;
  }

  document.body.append(sidebar(nav, account), h("div", "page", lostBanner(), main), toasts);
  addEventListener("hashchange", showScreen);
  addEventListener("keydown", searchOnSlash);
  startMonitor();
  showScreen();
}
