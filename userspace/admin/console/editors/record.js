import {address} from "../lib/address.js";
import {listServers} from "../lib/commands.js";
import {listResources, recordData, recordKey} from "../lib/config_api.js";
import {Editor, numberIn} from "./editor.js";
/** @import {Server} from "../lib/commands.js" */
/** @import {Field} from "../widgets/form.js" */

/**
 * For each type, what its name is with an example, and the same for its data.
 * @type {Record<string, string[]>}
 */
const TYPES = {
  A: ["Host name", "www", "IPv4 address", "10.0.0.5"],
  AAAA: ["Host name", "www", "IPv6 address", "fd00::5"],
  CNAME: ["Host name", "www", "Canonical name", "web"],
  PTR: ["IP address", "10.0.0.5", "Host name", "www"],
  NS: ["Subdomain", "lab", "Name server: a host, an address or a server", "ns.lab"],
  MX: ["Domain", "@", "Mail host", "mail"],
  TXT: ["Name", "www", "Text", "v=spf1 -all"],
  SRV: ["Service", "_ldap._tcp", "Priority, weight, port and host", "0 0 389 ldap"],
};

/** @param {string} type */
const wordsFor = type => TYPES[type] ?? ["Name", "", "Data", ""];

/**
 * @param {Server | undefined} server
 * @param {Server[]} others
 * @returns {Field[]}
 */
const fields = (server, others) => [
  {name: "record_type", label: "Type", kind: "select", half: true,
    choices: Object.keys(TYPES).map(type => [type, type])},
  {name: "record_class", label: "Class", kind: "select", half: true, fixed: true, choices: [["IN", "IN"]]},
  {name: "record_name", label: "Name", required: true, follow: ({record_type: type}) => ({
    label: wordsFor(type)[0],
    placeholder: wordsFor(type)[1],
    hint: type === "PTR" || !server ? "" : `${server.domain} is appended. @ is that domain itself.`,
  })},
  {name: "record_data", label: "Data", required: true, follow: ({record_type: type}) => ({
    label: wordsFor(type)[2],
    placeholder: wordsFor(type)[3],
    choices: type === "NS" ? others.map(({name, domain}) => [name, domain]) : [],
  })},
  {name: "record_mx_preference", label: "Preference", required: true, placeholder: "10",
    hint: "The lowest is tried first.", follow: values => ({hidden: values.record_type !== "MX"})},
  {name: "record_ttl_seconds", label: "TTL, in seconds", placeholder: "The server's"},
  {name: "external", label: "Visible to outside clients, if its server is", kind: "switch"},
];

/** A record is an object with a name of its own, which no user needs to see. */
const randomSuffix = () => crypto.getRandomValues(new Uint32Array(1))[0].toString(16).padStart(8, "0");

export const recordEditor = new Editor({
  type: "virtual-DNS-record",
  noun: "record",
  describe(record) {
    const data = record.virtual_DNS_record_data;
    return `${data.record_name} ${data.record_type} ${recordData(record)}`;
  },
  async reviewDeletion(record) {
    const others = await listResources("virtual-DNS-record", {parent_id: record.parent_uuid});
    return record.wiredns.whole_name && others.some(other => recordKey(other) === recordKey(record))
      ? ["Another record has the same name and data, so the answer stays until that is deleted too."] : [];
  },
  async draft(record) {
    const parent = record?.fq_name.slice(0, 2).join(":") ?? address().params.server;
    const servers = await listServers(), data = record?.virtual_DNS_record_data ?? {};
    // The same at each try, so that a lost reply cannot lead to two records.
    const suffix = randomSuffix();
    return {
      fields: fields(servers.find(({name}) => name === parent), servers.filter(({name}) => name !== parent)),
      values: {
        record_type: data.record_type ?? "A",
        record_class: "IN",
        record_name: data.record_name ?? "",
        record_data: data.record_data ?? "",
        record_mx_preference: String(data.record_mx_preference ?? ""),
        record_ttl_seconds: String(data.record_ttl_seconds ?? ""),
        external: record?.wiredns.external === false ? "" : "on",
      },
      identity: values => ({
        parent_type: "virtual-DNS",
        fq_name: [...parent.split(":"), `${values.record_type}-${suffix}`],
      }),
      properties: values => ({
        virtual_DNS_record_data: {
          record_type: values.record_type,
          record_class: values.record_class,
          record_name: values.record_name,
          record_data: values.record_data,
          record_mx_preference:
            values.record_type === "MX" ? numberIn(values, "record_mx_preference", 65535) : null,
          record_ttl_seconds: numberIn(values, "record_ttl_seconds"),
        },
        wiredns: {external: !!values.external},
      }),
    };
  },
});
