import {listIpams, listNetworks} from "../lib/commands.js";
import {shortName} from "../lib/format.js";
import {badge, emptyState, objectLink} from "../widgets/parts.js";
import {objectListing, withResources} from "./objects.js";

/**
 * Where an IPAM's VMs get their answers.
 * @param {import("../lib/commands.js").Ipam} ipam
 */
export function dnsText({mode, vdns, servers = []}) {
  if (mode === "virtual") return shortName(vdns);
  if (mode === "tenant") return servers.join(", ");
  return mode === "none" ? "No DNS" : "Host's upstreams";
}

/** @type {import("../widgets/shell.js").Screen} */
export const ipams = {
  title: "IPAMs",
  about: "An IPAM chooses the DNS for the VMs of its networks.",
  show: (signal, editors) => objectListing(signal, {
    noun: "IPAM",
    async load() {
      const [rows, networks] =
        await Promise.all([withResources(listIpams(), editors?.ipam), listNetworks()]);
      /** @type {Map<string | undefined, string[]>} */
      const blocks = new Map(rows.map(row => [row.name, []]));
      for (const {ipam, subnets = []} of networks) blocks.get(ipam)?.push(...subnets);
      return rows.map(row => ({...row, blocks: blocks.get(row.name)}));
    },
    empty: () => emptyState("No IPAMs yet", "Add one to give a server to a network's VMs."),
    columns: [
      {title: "IPAM", value: row => shortName(row.name)},
      {title: "Address blocks", value: row => row.blocks, kind: "code"},
      {title: "DNS method", value: row => row.mode,
        show: row => badge(row.mode, row.mode === "virtual" ? "good" : "")},
      {title: "DNS server", value: dnsText,
        show: row => row.mode === "virtual" ? objectLink("servers", row.vdns) : dnsText(row)},
      {title: "Domain", value: row => row.domain, kind: "code", optional: true},
    ],
  }, editors?.ipam),
};
