// What the lists of virtual DNS objects share.
import {hrefWith, navigate} from "../lib/address.js";
import {h} from "../lib/dom.js";
import {listing} from "../widgets/listing.js";
import {badge, button} from "../widgets/parts.js";
/** @import {Editor} from "../editors/editor.js" */
/** @import {Named} from "../lib/commands.js" */
/** @import {Resource} from "../lib/config_api.js" */
/** @import {List} from "../widgets/listing.js" */
/** @import {Column} from "../widgets/table.js" */

/** @typedef {Named & {resource?: Resource}} Listed With an editor, a row has its resource. */

/**
 * The daemon calls its state folder "wirednsctl", whichever front end wrote there.
 * @param {string} source
 */
export const originText = source => source === "wirednsctl" ? "state folder" : source;

/**
 * @param {number | null | undefined} own
 * @param {Resource | undefined} resource
 */
export const ttlCell = (own, resource) => own?.toString() ??
  h("span", "origin", `${resource?.wiredns.ttl ?? ""} inherited`);

/** @type {Column<Listed>[]} */
export const ORIGIN_COLUMNS = [
  {title: "Origin", value: row => originText(row.source), show: ({source, resource}) => h("span",
    {className: "origin", title: originText(source)}, originText(source).replace(/^\/.*\//, ""), " ",
    resource?.wiredns.editable === false && badge("read-only"))},
  {title: "Problem", value: row => row.problem, optional: true,
    show: row => row.problem && h("span", "problem", row.problem)},
];

/**
 * @template {Named} Row
 * @param {Promise<Row[]>} rows
 * @param {Editor} [editor]
 * @returns {Promise<(Row & Listed)[]>}
 */
export async function withResources(rows, editor) {
  const [listed, resources = []] = await Promise.all([rows, editor?.list()]);
  const byName = new Map(resources.map(each => [each.fq_name.join(":"), each]));
  return listed.map(row => ({...row, resource: byName.get(row.name)}));
}

/**
 * @param {string} text
 * @param {Record<string, string>} changes
 */
const dialogLink = (text, changes) => h("a", {
  href: hrefWith(changes),
  onclick(event) {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    navigate(changes);
  },
}, text);

/** @type {Column<Listed>} */
const ACTIONS = {
  title: "",
  kind: "actions",
  value: () => "",
  show: ({resource, source}) => resource && h("span", "",
    dialogLink(resource.wiredns.editable ? "Edit" : "View", {edit: resource.uuid}),
    resource.wiredns.editable && source !== "defaults" && dialogLink("Delete", {delete: resource.uuid})),
};

/** @param {string} noun */
export const addButton = noun => button(`Add ${noun}`, () => navigate({edit: "new"}), "primary");

/**
 * A listing whose rows can be changed, if there is an editor.
 * @template {Listed} Row
 * @param {AbortSignal} signal
 * @param {List<Row>} list
 * @param {Editor} [editor]
 */
export function objectListing(signal, list, editor) {
  editor?.followAddress(signal);
  const columns = [...list.columns, ...ORIGIN_COLUMNS, ...editor ? [ACTIONS] : []];
  return listing(signal, {...list, columns}, editor && addButton(list.noun));
}
