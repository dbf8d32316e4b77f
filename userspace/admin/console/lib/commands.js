// wirednsctl's read-only commands, through /data.
import {request} from "./client.js";

/** A listing ends at the first page past this many rows. */
export const ROWS_MAX = 50000;

/**
 * @typedef {{name: string, source: string, problem: string | null}} Named
 * @typedef {Named & {domain: string, next?: string, ttl?: number, order: string,
 *   visible: boolean}} Server
 * @typedef {Named & {mode: string, vdns?: string, servers?: string[], domain?: string}} Ipam
 * @typedef {Named & {ipam?: string, vdns: string | null, subnets?: string[], gateways?: string[],
 *   dns?: string[]}} Network
 * @typedef {Named & {vdns: string | null, addresses?: string[], host?: string,
 *   hostname?: string, dev?: string, state: string}} Vm
 */

/**
 * @param {string} command
 * @param {Record<string, string>} [words] Empty ones are left out.
 * @returns {Promise<{result: any, cursor?: string}>}
 */
export function run(command, words = {}) {
  const given = Object.entries({command, ...words}).filter(([, value]) => value);
  return request(`data?${new URLSearchParams(given)}`);
}

/**
 * @param {string} command
 * @param {Record<string, string>} [words]
 * @returns {Promise<any[]>}
 */
export async function list(command, words = {}) {
  const rows = [];
  let cursor = "0";
  while (cursor && rows.length <= ROWS_MAX) {
    const page = await run(command, {...words, cursor});
    rows.push(...page.result);
    cursor = page.cursor ?? "";
  }
  return rows;
}

/** @returns {Promise<Server[]>} */
export const listServers = () => list("vdns show");
/** @returns {Promise<Ipam[]>} */
export const listIpams = () => list("ipam show");
/** @returns {Promise<Network[]>} */
export const listNetworks = () => list("network show");
/** @returns {Promise<Vm[]>} */
export const listVms = () => list("vm show");
