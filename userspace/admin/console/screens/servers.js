import {href} from "../lib/address.js";
import {listServers} from "../lib/commands.js";
import {h} from "../lib/dom.js";
import {shortName} from "../lib/format.js";
import {badge, emptyState} from "../widgets/parts.js";
import {addButton, objectListing, ttlCell, withResources} from "./objects.js";

/** @param {string} [next] */
export const forwarderText = next => next === "@host"
  ? "Host's names" : shortName(next).replaceAll(/,\s*/g, ", ") || "Host's upstreams";

/** @type {import("../widgets/shell.js").Screen} */
export const servers = {
  title: "Servers",
  about: "A virtual DNS server answers for a tenant's domain, and forwards other names.",
  show: (signal, editors) => objectListing(signal, {
    noun: "server",
    load: () => withResources(listServers(), editors?.server),
    empty: () => emptyState("No servers yet",
      "Add a server for a tenant's domain. An IPAM then gives it to the VMs of its networks.",
      editors ? addButton("server") : h("code", "", "wirednsctl vdns add blue domain blue.example")),
    columns: [
      {title: "Server", value: row => shortName(row.name),
        show: row => h("a", {href: href("records", {server: row.name})}, shortName(row.name))},
      {title: "Domain", value: row => row.domain, kind: "code"},
      {title: "Forwarder", value: row => forwarderText(row.next)},
      {title: "Order", value: row => row.order},
      {title: "TTL", value: row => row.ttl ?? row.resource?.wiredns.ttl, kind: "number", optional: true,
        show: row => ttlCell(row.ttl, row.resource)},
      {title: "Records", value: row => row.resource?.wiredns.records, kind: "number", optional: true},
      {title: "Outside", value: row => row.visible ? "visible" : "", optional: true,
        show: row => row.visible && badge("visible", "good")},
    ],
  }, editors?.server),
};
