// Networks and their VMs. They come from an orchestrator or from wirednsctl, and are only shown.
import {listNetworks, listVms} from "../lib/commands.js";
import {h} from "../lib/dom.js";
import {shortName} from "../lib/format.js";
import {plain} from "../lib/words.js";
import {badge, emptyState, objectLink} from "../widgets/parts.js";
import {objectListing} from "./objects.js";
/** @import {Vm} from "../lib/commands.js" */
/** @import {Screen} from "../widgets/shell.js" */

/** @type {import("../widgets/table.js").Column<{vdns: string | null}>} */
const SERVER_COLUMN =
  {title: "Server", value: row => shortName(row.vdns), show: row => objectLink("servers", row.vdns)};

export const noNetworks = () => emptyState("No networks yet",
  "They come from libvirt, OpenStack, Contrail, a cluster or a file. Or add one by hand:",
  h("code", "", "wirednsctl network add web ipam blue subnet 10.0.0.0/24"));

/** @type {Screen} */
export const networks = {
  title: "Networks",
  about: "Each network has an IPAM, and through it a DNS server.",
  show: signal => objectListing(signal, {
    noun: "network",
    load: listNetworks,
    empty: noNetworks,
    columns: [
      {title: "Network", value: row => shortName(row.name)},
      {title: "Subnets", value: row => row.subnets, kind: "code"},
      {title: "Gateways", value: row => row.gateways, kind: "code", optional: true},
      {title: "DNS addresses", value: row => row.dns, kind: "code", optional: true},
      {title: "IPAM", value: row => shortName(row.ipam), show: row => objectLink("ipams", row.ipam)},
      SERVER_COLUMN,
    ],
  }),
};

/** @param {Vm} vm */
export const vmName = ({name, hostname}) => hostname ?? name.slice(name.lastIndexOf(":") + 1);
/** @param {Vm} vm */
export const vmState = ({state}) => plain("vm.state", state);
/** @param {Vm} vm */
export const networkOf = ({name}) => name.slice(0, name.lastIndexOf(":"));

/** @type {Screen} */
export const vms = {
  title: "VMs",
  about: "One row for each interface of a VM.",
  show: signal => objectListing(signal, {
    noun: "VM",
    load: listVms,
    empty: () => emptyState("No VMs yet",
      "They come from libvirt, OpenStack, Contrail, KubeVirt or a file. Or add one by hand:",
      h("code", "", "wirednsctl vm add db network web address 10.0.0.5 dev tap0")),
    columns: [
      {title: "VM", value: vmName},
      {title: "State", value: vmState, show: vm => badge(vmState(vm),
        ["bound", "running"].includes(vm.state) ? "good" : vm.state === "stopped" ? "" : "warn")},
      {title: "Addresses", value: row => row.addresses, kind: "code"},
      {title: "Network", value: row => shortName(networkOf(row)),
        show: row => objectLink("networks", networkOf(row))},
      SERVER_COLUMN,
      {title: "Host", value: row => row.host, optional: true},
      {title: "Interface", value: row => row.dev, kind: "code", optional: true},
    ],
  }),
};
