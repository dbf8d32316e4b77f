// A table of rows. In a narrow window each row becomes a card, with its columns' titles.
import {h} from "../lib/dom.js";
/** @import {Child} from "../lib/dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => unknown} value What is searched and sorted, and by default shown.
 * @property {(row: Row) => Child} [show]
 * @property {(row: Row) => string} [sortKey]
 * @property {(row: Row) => string | undefined} [alias] More text that a search finds.
 * @property {"code" | "number" | "actions"} [kind]
 * @property {boolean} [optional] Is left out while no row has a value.
 */

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
export function cellText(column, row) {
  const value = column.value(row);
  return Array.isArray(value) ? value.join(", ") : String(value ?? "");
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export const usedColumns = (columns, rows) =>
  columns.filter(column => !column.optional || rows.some(row => cellText(column, row)));

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(column: Column<Row>) => HTMLElement} [heading]
 */
export function table(columns, rows, heading = column => h("th", column.kind, column.title)) {
  const line = (/** @type {Row} */ row) => h("tr", "", ...columns.map(column => {
    const cell = h("td", column.kind, column.show ? column.show(row) : cellText(column, row));
    cell.dataset.title = column.title;
    return cell;
  }));
  return h("div", "table", h("table", "",
    h("thead", "", h("tr", "", ...columns.map(heading))), h("tbody", "", ...rows.map(line))));
}
