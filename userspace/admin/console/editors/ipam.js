import {listServers} from "../lib/commands.js";
import {compare, fullName, shortName, words} from "../lib/format.js";
import {Editor} from "./editor.js";
/** @import {Server} from "../lib/commands.js" */
/** @import {Resource} from "../lib/config_api.js" */
/** @import {Field, Values} from "../widgets/form.js" */

const VIRTUAL = "virtual-dns-server", TENANT = "tenant-dns-server", DEFAULT = "default-dns-server";
/** DHCP's option for the domain. */
const DOMAIN_OPTION = "15";

/** @type {Record<string, string>} */
const HINTS = {
  [DEFAULT]: "VMs resolve link-local services here, and other names through this host's upstreams.",
  [VIRTUAL]: "VMs resolve a virtual server's names here, and other names through its forwarder.",
  [TENANT]: "VMs ask the tenant's own servers. wiredns leaves their queries alone.",
  none: "VMs get no DNS: their queries fail.",
};

/**
 * @param {Server[]} servers
 * @param {boolean} exists
 * @returns {Field[]}
 */
const fields = (servers, exists) => [
  {name: "fq_name", label: "Name", required: true, fixed: exists, placeholder: "blue",
    hint: exists ? "" : "To put it in a project, write PROJECT:NAME."},
  {name: "ipam_dns_method", label: "DNS method", kind: "select",
    choices: [[DEFAULT, "Default"], [VIRTUAL, "Virtual DNS"], [TENANT, "Tenant"], ["none", "None"]],
    follow: values => ({hint: HINTS[values.ipam_dns_method]})},
  {name: "virtual_dns_server_name", label: "Virtual DNS server", kind: "select", required: true,
    hint: servers.length ? "" : "There is no server yet. Add one under Servers.",
    choices: [["", "Choose one…"], ...servers.map(({name, domain}) =>
      /** @type {[string, string]} */ ([name, `${shortName(name)} (${domain})`]))],
    follow: values => ({hidden: values.ipam_dns_method !== VIRTUAL})},
  {name: "ip_address", label: "Tenant's DNS servers", required: true, placeholder: "10.0.0.53, 10.0.0.54",
    follow: values => ({hidden: values.ipam_dns_method !== TENANT})},
  {name: "dhcp_option_list", label: "Domain", placeholder: "blue.example",
    hint: "DHCP gives this domain to the VMs.",
    follow: values => ({hidden: ![DEFAULT, TENANT].includes(values.ipam_dns_method)})},
];

/**
 * @param {Resource} [ipam]
 * @returns {{dhcp_option_name: string, dhcp_option_value: string}[]}
 */
const optionsOf = ipam => ipam?.network_ipam_mgmt?.dhcp_option_list?.dhcp_option ?? [];

/**
 * @param {Resource} [ipam]
 * @returns {Values}
 */
export function ipamValues(ipam) {
  const method = ipam?.network_ipam_mgmt?.ipam_dns_method ?? DEFAULT;
  const server = ipam?.network_ipam_mgmt?.ipam_dns_server;
  return {
    fq_name: shortName(ipam?.fq_name.join(":")),
    ipam_dns_method: method,
    virtual_dns_server_name: method === VIRTUAL ? server?.virtual_dns_server_name ?? "" : "",
    ip_address: server?.tenant_dns_server_address?.ip_address?.join(", ") ?? "",
    dhcp_option_list:
      optionsOf(ipam).find(each => each.dhcp_option_name === DOMAIN_OPTION)?.dhcp_option_value ?? "",
  };
}

/**
 * @param {Values} values
 * @param {Resource} [ipam]
 */
export function ipamProperties(values, ipam) {
  const {ipam_dns_method: method, virtual_dns_server_name: server, dhcp_option_list: domain} = values;
  return {
    network_ipam_mgmt: {
      ...ipam?.network_ipam_mgmt,
      ipam_dns_method: method,
      ipam_dns_server: {
        [VIRTUAL]: {virtual_dns_server_name: server},
        [TENANT]: {tenant_dns_server_address: {ip_address: words(values.ip_address)}},
      }[method] ?? null,
      dhcp_option_list: {
        dhcp_option: [...optionsOf(ipam).filter(each => each.dhcp_option_name !== DOMAIN_OPTION),
          ...domain ? [{dhcp_option_name: DOMAIN_OPTION, dhcp_option_value: domain}] : []],
      },
    },
    virtual_DNS_refs: method === VIRTUAL ? [{to: server.split(":")}] : [],
  };
}

export const ipamEditor = new Editor({
  type: "network-ipam",
  noun: "IPAM",
  draft: async ipam => ({
    fields: fields((await listServers()).sort((a, b) => compare(a.name, b.name)), !!ipam),
    values: ipamValues(ipam),
    identity: values => ({parent_type: "project", fq_name: fullName(values.fq_name, 3)}),
    properties: values => ipamProperties(values, ipam),
  }),
});
