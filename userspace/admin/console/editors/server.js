import {asFailure} from "../lib/client.js";
import {listServers} from "../lib/commands.js";
import {listResources, update} from "../lib/config_api.js";
import {compare, fullName, shortName, words} from "../lib/format.js";
import {Editor, numberIn} from "./editor.js";
import {ipamProperties, ipamValues} from "./ipam.js";
/** @import {Resource} from "../lib/config_api.js" */
/** @import {Field, Values} from "../widgets/form.js" */

const ADDRESSES = "addresses";

/** @param {Resource} ipam */
function describeIpam(ipam) {
  const values = ipamValues(ipam);
  const uses = {
    "virtual-dns-server": `server ${shortName(values.virtual_dns_server_name)}`,
    "tenant-dns-server": `tenant's ${values.ip_address || "servers"}`,
    none: "no DNS",
  }[values.ipam_dns_method] ?? "default DNS";
  return `${values.fq_name} (${uses})`;
}

/**
 * Those that are ticked, and would lose another server or the tenant's own.
 * @param {Resource[]} ipams
 * @param {string} ticked
 * @param {string} server
 */
const takenOver = (ipams, ticked, server) => ipams.filter(ipam => {
  const {virtual_dns_server_name: other, ip_address: addresses} = ipamValues(ipam);
  return ticked.includes(ipam.uuid) && (other ? other !== server : addresses);
});

/**
 * @param {string[]} others The other servers.
 * @param {Resource[]} ipams
 * @param {string} server Empty for a new one.
 * @returns {Field[]}
 */
const fields = (others, ipams, server) => [
  {name: "fq_name", label: "Name", required: true, fixed: !!server, half: true, placeholder: "blue"},
  {name: "domain_name", label: "Domain", required: true, half: true, placeholder: "blue.example"},
  {name: "forwarder", errorsOf: "next_virtual_DNS", label: "Forwarder", kind: "select",
    hint: "Where queries for names outside the domain go.",
    choices: [["", "This host's upstreams"], ["@host", "This host's names, and its cluster's"],
      [ADDRESSES, "Addresses…"],
      ...others.map(name => /** @type {[string, string]} */ ([name, `Server ${shortName(name)}`]))]},
  {name: "next_virtual_DNS", label: "Forwarder's addresses", required: true,
    placeholder: "192.0.2.53, 192.0.2.54", hint: "They are asked in this order.",
    follow: ({forwarder}) => ({hidden: forwarder !== ADDRESSES})},
  {name: "record_order", label: "Record order", kind: "select", half: true,
    choices: [["random", "Random"], ["fixed", "Fixed"], ["round-robin", "Round robin"]]},
  {name: "floating_ip_record", label: "Floating IPs' names", kind: "select", half: true,
    choices: [["dashed-ip-tenant-name", "192-0-2-7.TENANT"], ["dashed-ip", "192-0-2-7"],
      ["vm-name-tenant-name", "VM.TENANT"], ["vm-name", "VM"]]},
  {name: "default_ttl_seconds", label: "TTL, in seconds", half: true, placeholder: "The daemon's"},
  {name: "negative_cache_ttl_seconds", label: "Negative TTL, in seconds", half: true, placeholder: "30"},
  {name: "dynamic_records_from_client", label: "Records for running VMs", kind: "switch", half: true},
  {name: "reverse_resolution", label: "Reverse resolution", kind: "switch", half: true},
  {name: "external_visible", label: "Visible to outside clients", kind: "switch", half: true},
  {name: "fallthrough", label: "Forward unknown names in its domain", kind: "switch", half: true},
  {name: "ipams", label: "IPAMs that use it", kind: "boxes", hidden: !ipams.length,
    hint: "One that you untick goes back to the default DNS method.",
    choices: ipams.map(ipam => [ipam.uuid, describeIpam(ipam)])},
  {name: "take_over", label: "Replace the servers that they use now", kind: "switch", required: true,
    follow(values) {
      const taken = takenOver(ipams, values.ipams, server).map(describeIpam);
      return {hidden: !taken.length, hint: `This server takes their place in ${taken.join(", ")}.`};
    }},
];

/**
 * Each IPAM is a write of its own, so one may fail when the server is saved already.
 * @param {Resource} ipam
 * @param {string} server Empty for none.
 */
async function associate(ipam, server) {
  const method = server ? "virtual-dns-server" : "default-dns-server";
  const values = {...ipamValues(ipam), ipam_dns_method: method, virtual_dns_server_name: server};
  try {
    return (await update("network-ipam", ipam, ipamProperties(values, ipam))).wiredns.warnings ?? [];
  } catch (error) {
    return [`IPAM ${shortName(ipam.fq_name.join(":"))} was not changed: ${asFailure(error).message}`];
  }
}

/**
 * @param {Values} values
 * @param {Resource} [server]
 */
const properties = (values, server) => ({
  virtual_DNS_data: {
    ...server?.virtual_DNS_data,
    domain_name: values.domain_name,
    next_virtual_DNS: values.forwarder === ADDRESSES
      ? words(values.next_virtual_DNS).join(",") : values.forwarder || null,
    record_order: values.record_order,
    floating_ip_record: values.floating_ip_record,
    default_ttl_seconds: numberIn(values, "default_ttl_seconds"),
    soa_record: {negative_cache_ttl_seconds: numberIn(values, "negative_cache_ttl_seconds")},
    dynamic_records_from_client: !!values.dynamic_records_from_client,
    reverse_resolution: !!values.reverse_resolution,
    external_visible: !!values.external_visible,
  },
  wiredns: {fallthrough: !!values.fallthrough},
});

export const serverEditor = new Editor({
  type: "virtual-DNS",
  noun: "server",
  async draft(server) {
    const [servers, allIpams] = await Promise.all([listServers(), listResources("network-ipam")]);
    const name = server?.fq_name.join(":") ?? "";
    const others = servers.map(each => each.name).filter(each => each !== name).sort(compare);
    const ipams = allIpams.filter(ipam => ipam.wiredns.editable)
      .sort((a, b) => compare(a.fq_name.join(":"), b.fq_name.join(":")));
    const users = ipams.filter(ipam => server && ipamValues(ipam).virtual_dns_server_name === name);
    const data = server?.virtual_DNS_data ?? {dynamic_records_from_client: true};
    const next = data.next_virtual_DNS ?? "", isListed = ["", "@host", ...others].includes(next);
    return {
      fields: fields(others, ipams, name),
      values: {
        fq_name: shortName(name),
        domain_name: data.domain_name ?? "",
        forwarder: isListed ? next : ADDRESSES,
        next_virtual_DNS: isListed ? "" : words(next).join(", "),
        record_order: data.record_order ?? "random",
        floating_ip_record: data.floating_ip_record ?? "dashed-ip-tenant-name",
        default_ttl_seconds: String(data.default_ttl_seconds ?? ""),
        negative_cache_ttl_seconds: String(data.soa_record?.negative_cache_ttl_seconds ?? ""),
        dynamic_records_from_client: data.dynamic_records_from_client ? "on" : "",
        reverse_resolution: data.reverse_resolution ? "on" : "",
        external_visible: data.external_visible ? "on" : "",
        fallthrough: server?.wiredns.fallthrough ? "on" : "",
        ipams: users.map(ipam => ipam.uuid).join("\n"),
      },
      identity: values => ({parent_type: "domain", fq_name: fullName(values.fq_name, 2)}),
      properties: values => properties(values, server),
      async finish(values) {
        const warnings = [], saved = name || fullName(values.fq_name, 2).join(":");
        for (const ipam of ipams) {
          const isTicked = values.ipams.includes(ipam.uuid);
          if (isTicked !== users.includes(ipam))
            warnings.push(...await associate(ipam, isTicked ? saved : ""));
        }
        return warnings;
      },
    };
  },
});
