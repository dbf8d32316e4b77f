// Holds a server's configured records against its active database, and against each other.
import {ROWS_MAX, list} from "./commands.js";
import {recordKey} from "./config_api.js";
/** @import {Resource} from "./config_api.js" */

/** @param {string} name */
const ancestors = name => name.split(".").map((_, at, labels) => labels.slice(at + 1).join("."));

/**
 * @param {string} vdns
 * @param {Resource[]} records
 * @returns {Promise<(record: Resource) => string | null>}
 */
export async function findProblems(vdns, records) {
  const [rows, [server]] = await Promise.all([list("record show", {vdns}), list("vdns show", {name: vdns})]);
  const served = new Set(rows.flatMap(row => row.served ? `${row.name} ${row.type}` : []));
  const domain = `${server?.domain}`.toLowerCase().replace(/\.?$/, ".");
  const delegations = rows.filter(({name, type}) => type === "NS" && name.endsWith(`.${domain}`));
  const cuts = new Set(delegations.map(({name}) => name)), glue = new Set(delegations.map(({data}) => data));
  /** @type {Map<string, number>} */
  const copies = new Map();
  for (const key of records.map(recordKey)) copies.set(key, (copies.get(key) ?? 0) + 1);

  return record => {
    const {problem, whole_name: name} = record.wiredns, type = record.virtual_DNS_record_data.record_type;
    if (problem || !name) return problem;
    const cut = [...type === "NS" ? [] : [name], ...ancestors(name)].find(each => cuts.has(each));
    if (cut && !(glue.has(name) && ["A", "AAAA"].includes(type))) return `Not served: ${cut} is delegated.`;
    if (rows.length <= ROWS_MAX && !served.has(`${name} ${type}`)) {
      return type === "PTR" ? "Not served: it needs reverse resolution, and a network with that address."
        : "Not served: another record, a VM or a link-local service has its name.";
    }
    return copies.get(recordKey(record)) === 1 ? null : "Another record has the same data.";
  };
}
