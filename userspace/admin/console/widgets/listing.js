// A table that keeps itself current, with search, sorting and pages. Only one page is ever drawn.
import {address, follow, navigate} from "../lib/address.js";
import {ROWS_MAX} from "../lib/commands.js";
import {fill, h, refill} from "../lib/dom.js";
import {compare, count, number, words} from "../lib/format.js";
import {watch} from "../lib/poll.js";
import {button, emptyState, failureState, loadingState, notice} from "./parts.js";
import {cellText, table, usedColumns} from "./table.js";
/** @import {Child} from "../lib/dom.js" */
/** @import {Column} from "./table.js" */

const PAGE_ROWS = 100;

/**
 * @template Row
 * @typedef {object} List
 * @property {string} noun
 * @property {Column<Row>[]} columns The first gives the order, until another is chosen.
 * @property {() => Promise<Row[]>} load
 * @property {() => Child} empty
 * @property {number} [seconds] Between loads.
 */

/**
 * @param {number} page From 1.
 * @param {number} total
 */
function pager(page, total) {
  /** @type {(text: string, to: number, disabled: boolean) => Child} */
  const step = (text, to, disabled) => Object.assign(button(text, () => {
    navigate({page: String(to)});
    scrollTo(0, 0);
  }), {disabled});
  const last = Math.min(total, page * PAGE_ROWS);
  return total > PAGE_ROWS && h("div", "pager",
    h("span", "", `${number((page - 1) * PAGE_ROWS + 1)}–${number(last)} of ${number(total)}`),
    step("Previous", page - 1, page === 1), step("Next", page + 1, last === total));
}

/**
 * @template Row
 * @param {AbortSignal} signal
 * @param {List<Row>} list
 * @param {Child} [action] A button beside the search.
 */
export function listing(signal, {noun, columns, load, empty, seconds = 5}, action) {
  const search = h("input", {
    type: "search", placeholder: `Search ${noun}s  ( / )`, ariaLabel: `Search ${noun}s`,
    oninput: () => navigate({q: search.value, page: ""}, "replace"),
  });
  const total = h("span", {className: "total", role: "status"});
  const body = h("div", "card", loadingState());
  /** @type {{row: Row, keys: string[], text: string}[] | undefined} */
  let entries;
  let used = columns;

  function order() {
    const {sort, reverse} = address().params;
    return {at: Math.max(0, columns.findIndex(({title}) => title === sort)), sign: reverse ? -1 : 1};
  }

  function sortEntries() {
    const {at, sign} = order();
    entries?.sort((a, b) => sign * compare(a.keys[at], b.keys[at]) || compare(a.text, b.text));
  }

  /** @param {Column<Row>} column */
  function heading(column) {
    const {at, sign} = order(), isChosen = column === columns[at];
    const onclick = () =>
      navigate({sort: column.title, reverse: isChosen && sign > 0 ? "1" : "", page: ""}, "replace");
    return h("th", {
      className: column.kind ?? "",
      ariaSort: isChosen ? sign > 0 ? "ascending" : "descending" : null,
    }, column.title && h("button", {onclick}, column.title));
  }

  function draw() {
    const {q = "", page: asked} = address().params, wanted = words(q.toLowerCase());
    if (search.value !== q) search.value = q;
    if (!entries) return;
    const found = entries.filter(({text}) => wanted.every(word => text.includes(word)));
    const page = Math.max(1, Math.min(parseInt(asked) || 1, Math.ceil(found.length / PAGE_ROWS)));
    const rows = found.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS).map(({row}) => row);
    fill(total, wanted.length > 0 && `${number(found.length)} of `, count(entries.length, noun));
    if (!entries.length) return refill(body, empty());
    refill(body,
      entries.length > ROWS_MAX &&
        notice("warn", "This list may be incomplete. wirednsctl lists every row."),
      rows.length ? table(used, rows, heading) : emptyState(`No ${noun} matches “${q}”`,
        button("Clear the search", () => navigate({q: ""}, "replace"))),
      pager(page, found.length));
  }

  follow(signal, ["sort", "reverse"], sortEntries);
  follow(signal, ["sort", "reverse", "q", "page"], draw);
  watch(signal, seconds, load, rows => {
    entries = rows.map(row => {
      const cells = columns.map(column => cellText(column, row));
      const keys = columns.map((column, at) => column.sortKey?.(row) ?? cells[at]);
      const aliases = columns.flatMap(column => column.alias?.(row) ?? []);
      return {row, keys, text: [...cells, ...aliases].join(" ").toLowerCase()};
    });
    used = usedColumns(columns, rows);
    sortEntries();
    draw();
  }, failure => {
    entries = undefined;
    fill(total);
    fill(body, failureState(failure));
  });
  return h("section", "", h("div", "toolbar", search, total, action), body);
}
