// Contrail's config API, through which every change is made.
import {request} from "./client.js";
import {ROWS_MAX} from "./commands.js";

/**
 * @typedef {{origin: string, editable: boolean, problem: string | null, etag: string,
 *   warnings?: string[], records?: number, fallthrough?: boolean, external?: boolean,
 *   ttl?: number, whole_name?: string, whole_data?: string}} Extras
 * @typedef {{uuid: string, fq_name: string[], wiredns: Extras, [property: string]: any}} Resource
 */

/**
 * It is the same for two records that give the same answer.
 * @param {Resource} record
 */
export const recordKey = ({wiredns, virtual_DNS_record_data: data}) =>
  `${wiredns.whole_name} ${data.record_type} ${wiredns.whole_data}`;

/** @param {Resource} record */
export const recordData = ({virtual_DNS_record_data: data}) =>
  (data.record_type === "MX" ? `${data.record_mx_preference} ` : "") + data.record_data;

/**
 * @param {string} type
 * @param {string[]} name
 * @returns {Promise<string>}
 */
export const findUuid = async (type, name) =>
  (await request("fqname-to-id", {method: "POST", body: {type, fq_name: name}})).uuid;

/**
 * @param {string} type
 * @param {Record<string, string>} [filter]
 * @returns {Promise<Resource[]>}
 */
export async function listResources(type, filter = {}) {
  const resources = [];
  let marker = "None";
  while (marker && resources.length <= ROWS_MAX) {
    const query = {...filter, detail: "true", page_limit: "1000", page_marker: marker};
    const page = await request(`${type}s?${new URLSearchParams(query)}`);
    for (const item of page[`${type}s`]) resources.push(item[type] ?? item);
    marker = page.marker;
  }
  return resources;
}

/**
 * @param {string} type
 * @param {string} uuid
 */
const pathOf = (type, uuid) => `${type}/${encodeURIComponent(uuid)}`;

/**
 * @param {string} type
 * @param {string} uuid
 * @returns {Promise<Resource>}
 */
export const read = async (type, uuid) =>
  (await request(`${pathOf(type, uuid)}?exclude_children=True&exclude_back_refs=True`))[type];

/**
 * @param {string} type
 * @param {object} properties
 * @returns {Promise<Resource>} Only its identity and `wiredns`.
 */
export const create = async (type, properties) =>
  (await request(`${type}s`, {method: "POST", body: {[type]: properties}}))[type];

/**
 * Fails with 412 if the resource has changed since it was read.
 * @param {string} type
 * @param {Resource} resource
 * @param {object} properties
 * @returns {Promise<Resource>} Only its identity and `wiredns`.
 */
export const update = async (type, {uuid, wiredns}, properties) =>
  (await request(pathOf(type, uuid),
    {method: "PUT", body: {[type]: properties}, headers: {"If-Match": wiredns.etag}}))[type];

/**
 * Fails with 412 if the resource, or the number of records that would go with it, has changed.
 * @param {string} type
 * @param {Resource} resource
 * @param {boolean} withRecords
 */
export const remove = (type, {uuid, wiredns}, withRecords) =>
  request(pathOf(type, uuid) + (withRecords ? `?recursive=true&record_count=${wiredns.records}` : ""),
    {method: "DELETE", headers: {"If-Match": wiredns.etag}});
