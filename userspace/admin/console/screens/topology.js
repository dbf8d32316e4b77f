// Which VM uses which server, and where each server forwards to.
import {follow, href} from "../lib/address.js";
import {listIpams, listNetworks, listServers, listVms} from "../lib/commands.js";
import {fill, h, refill} from "../lib/dom.js";
import {compare, count, number, shortName} from "../lib/format.js";
import {watch} from "../lib/poll.js";
import {filterBar, labelled, textFilter} from "../widgets/filters.js";
import {forest} from "../widgets/forest.js";
import {emptyState, failureState, loadingState, notice} from "../widgets/parts.js";
import {dnsText} from "./ipams.js";
import {networkOf, noNetworks, vmName, vmState} from "./networks.js";
import {forwarderText} from "./servers.js";
/** @import {Ipam, Network, Server, Vm} from "../lib/commands.js" */
/** @import {Box} from "../widgets/forest.js" */

const VMS_OF_A_NETWORK = 6;
const PATHS_MAX = 300;
/** Paths that begin further left come first, since a narrow window shows only the left. */
const KINDS = ["vm", "network", "server"];

/**
 * A box for each object, which leads to where its queries go next.
 * @param {[Server[], Ipam[], Network[], Vm[]]} objects
 */
function boxesOf([servers, ipams, networks, vms]) {
  /** @type {Map<string, Box>} */
  const boxes = new Map();
  const ipamsByName = new Map(ipams.map(ipam => [ipam.name, ipam]));
  /** @type {(title: string, detail: string, isBroken?: boolean) => Box} */
  function end(title, detail, isBroken) {
    const box = boxes.get(`end ${title}`) ?? {kind: "end", title, detail, isBroken};
    boxes.set(`end ${title}`, box);
    return box;
  }
  /** @type {(kind: string, row: Server | Network | Vm, title: string, detail: string) => Box} */
  function add(kind, {name, problem}, title, detail) {
    const box = {kind, title, detail: problem ?? detail, isBroken: !!problem,
      href: href(`${kind}s`, {q: title})};
    boxes.set(`${kind} ${name}`, box);
    return box;
  }

  for (const server of servers) add("server", server, shortName(server.name), server.domain);
  for (const {name, next} of servers) {
    const box = /** @type {Box} */ (boxes.get(`server ${name}`));
    const target = boxes.get(`server ${next}`) ?? boxes.get(`server ${name.split(":")[0]}:${next}`);
    box.next = target && pathOf(target).includes(box) ? end("A loop", "SERVFAIL", true)
      : target ?? end(forwarderText(next), "Forwarder");
  }
  for (const network of networks) {
    const ipam = ipamsByName.get(network.ipam ?? "");
    add("network", network, shortName(network.name), `IPAM ${shortName(network.ipam)}`).next =
      boxes.get(`server ${network.vdns}`) ??
      (!ipam || ipam.mode === "none" || ipam.mode === "virtual" ? end("No DNS", "SERVFAIL", true)
        : end(dnsText(ipam), ipam.mode === "tenant" ? "The tenant's servers" : "Forwarder"));
  }
  for (const vm of vms) {
    add("vm", vm, vmName(vm), vm.addresses?.join(", ") || vmState(vm)).next =
      boxes.get(`network ${networkOf(vm)}`) ?? end("No DNS", "SERVFAIL", true);
  }
  return [...boxes.values()].sort((a, b) => compare(a.title, b.title));
}

/**
 * @param {Box} box
 * @returns {Box[]}
 */
const pathOf = box => box.next ? [box, ...pathOf(box.next)] : [box];

/**
 * The boxes where paths begin. A network's VMs past the first few become one box.
 * @param {Box[]} boxes
 * @param {string} wanted Some box on the path must have this text.
 */
function startsOf(boxes, wanted) {
  const reached = new Set(boxes.map(box => box.next));
  /** @type {Map<Box | undefined, Box[]>} */
  const groups = new Map(boxes.map(box => [box.next, []]));
  for (const box of boxes) {
    const text = pathOf(box).map(({title, detail}) => `${title} ${detail}`).join(" ").toLowerCase();
    if (!reached.has(box) && text.includes(wanted)) groups.get(box.next)?.push(box);
  }
  return [...groups].flatMap(([next, group]) => {
    if (next?.kind !== "network" || group.length <= VMS_OF_A_NETWORK) return group;
    const first = group.slice(0, VMS_OF_A_NETWORK - 1);
    return [...first, {kind: "vm", title: count(group.length - first.length, "more VM"),
      detail: "Show them", href: href("vms", {q: next.title}), next}];
  }).sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
}

/** @type {import("../widgets/shell.js").Screen} */
export const topology = {
  title: "Topology",
  about: "Which VM uses which server, and where each server forwards to.",
  show(screenSignal) {
    const body = h("div", "card", loadingState());
    const load = () => Promise.all([listServers(), listIpams(), listNetworks(), listVms()]);
    follow(screenSignal, ["q"], ({q}, signal) => watch(signal, 10, load, objects => {
      const starts = startsOf(boxesOf(objects), q.toLowerCase());
      if (!starts.length) return fill(body, q ? emptyState(`Nothing matches “${q}”`) : noNetworks());
      refill(body,
        starts.length > PATHS_MAX && notice("warn",
          `These are ${PATHS_MAX} of ${number(starts.length)} paths. Search to see the others.`),
        forest(starts.slice(0, PATHS_MAX).map(pathOf), ["VMs", "Networks", "Servers", "Forwards to"]));
    }, failure => fill(body, failureState(failure))));
    return h("div", "", filterBar(screenSignal,
      labelled("Only paths through", textFilter("q", "A VM, network, server or address", "search"))), body);
  },
};
