// A server's records: those that were configured, and all that it serves.
import {address, follow, href, navigate} from "../lib/address.js";
import {list, listServers} from "../lib/commands.js";
import {findUuid, listResources, recordData} from "../lib/config_api.js";
import {fill, h, refill} from "../lib/dom.js";
import {compare} from "../lib/format.js";
import {watch} from "../lib/poll.js";
import {findProblems} from "../lib/record_problems.js";
import {filterBar, labelled, viewFilter} from "../widgets/filters.js";
import {listing} from "../widgets/listing.js";
import {badge, emptyState, failureState, loadingState} from "../widgets/parts.js";
import {addButton, objectListing, originText, ttlCell} from "./objects.js";
/** @import {Editor} from "../editors/editor.js" */

const HOST = "@host";
const SECONDS = 15;

/**
 * @param {AbortSignal} signal
 * @param {string} server
 * @param {Editor} editor
 */
const configured = (signal, server, editor) => objectListing(signal, {
  noun: "record",
  seconds: SECONDS,
  async load() {
    const resources = await editor.list(["virtual-DNS", server]);
    const problemOf = await findProblems(server, resources);
    return resources.map(resource => {
      const data = resource.virtual_DNS_record_data;
      return {
        resource,
        source: resource.wiredns.origin,
        problem: problemOf(resource),
        name: data.record_name,
        type: data.record_type,
        data: recordData(resource),
        ttl: data.record_ttl_seconds,
      };
    });
  },
  empty: () => emptyState("No records yet",
    "Running VMs get records automatically: see the active database. Add other names here.",
    addButton("record")),
  columns: [
    {title: "Name", value: row => row.name, alias: row => row.resource.wiredns.whole_name, kind: "code"},
    {title: "Type", value: row => row.type, show: row => badge(row.type)},
    {title: "Data", value: row => row.data, alias: row => row.resource.wiredns.whole_data, kind: "code"},
    {title: "TTL", value: row => row.resource.wiredns.ttl, kind: "number",
      show: row => ttlCell(row.ttl, row.resource)},
  ],
}, editor);

/**
 * Only the config API knows which records are a VM's or a floating IP's.
 * @param {string} vdns
 */
async function listWithKinds(vdns) {
  const parent = {parent_id: await findUuid("virtual-DNS", vdns.split(":"))};
  const [rows, dynamic] = await Promise.all(
    [list("record show", {vdns}), listResources("dynamic-record", parent)]);
  const kinds = new Map(dynamic.map(each => [
    `${each.record_name} ${each.record_type} ${each.record_data}`.toLowerCase(),
    each.owner.type === "floating-ip" ? "floating IP" : "VM"]));
  return rows.map(row =>
    ({...row, kind: kinds.get(`${row.name} ${row.type} ${row.data}`.toLowerCase()) ?? "static"}));
}

/**
 * @param {AbortSignal} signal
 * @param {string} vdns
 * @param {boolean} hasKinds
 */
const active = (signal, vdns, hasKinds) => listing(signal, {
  noun: "record",
  seconds: SECONDS,
  load: () => hasKinds ? listWithKinds(vdns) : list("record show", {vdns}),
  empty: () => emptyState("Nothing is served here",
    "Names come from the daemon's sources, and from wirednsctl record add."),
  columns: [
    {title: "Name", value: row => row.name, kind: "code",
      sortKey: ({name}) => `${name.endsWith(".arpa.") ? "reverse" : "forward"} ${name}`,
      show: ({name, type}) => h("a", {href: href("explain", {name, type, vdns})}, name)},
    {title: "Type", value: row => row.type, show: row => badge(row.type)},
    {title: "Data", value: row => row.data, kind: "code"},
    {title: "TTL", value: row => row.ttl, kind: "number"},
    ...hasKinds ? [{title: "Kind", value: (/** @type {any} */ row) => row.kind}] : [],
    {title: "Source", value: row => row.owner,
      show: row => h("span", "origin", originText(row.owner.replace(` (VirtualDNS ${vdns})`, "")))},
    {title: "Installed", value: row => row.served ? "yes" : "no",
      show: row => row.served ? "yes" : badge("no", "warn")},
  ],
});

/**
 * With no server in the address, goes on to the first.
 * @param {AbortSignal} signal
 * @param {HTMLElement} body
 */
function chooseServer(signal, body) {
  fill(body, h("div", "card", loadingState()));
  watch(signal, 5, listServers, servers => {
    const [first] = servers.map(({name}) => name).sort(compare);
    if (first) return navigate({server: first}, "replace");
    fill(body, h("div", "card", emptyState("No servers yet", "A tenant's records belong to a server.",
      h("a", {href: href("servers"), className: "button primary"}, "Go to Servers"),
      h("a", {href: href("records", {server: HOST})}, "Show this host's own names"))));
  }, failure => fill(body, h("div", "card", failureState(failure))));
}

/** @type {import("../widgets/shell.js").Screen} */
export const records = {
  title: "Records",
  about: "The names that a server's VMs can resolve.",
  show(screenSignal, editors) {
    const tabs = h("div", "tabs"), body = h("div");
    /** @type {(text: string, tab: string) => HTMLElement} */
    const link = (text, tab) => h("a", {
      href: href("records", {server: address().params.server, tab}),
      ariaCurrent: tab === (address().params.tab ?? "") ? "page" : null,
    }, text);
    const choice = viewFilter(screenSignal, "server", [[HOST, "This host's own names"]]);
    const bar = filterBar(screenSignal, labelled("Server", choice), tabs);

    follow(screenSignal, ["server", "tab"], ({server, tab}, signal) => {
      const editor = server && server !== HOST && editors?.record;
      refill(tabs, ...editor ? [link("Configured", ""), link("Active database", "active")] : []);
      bar.hidden = !server;
      if (!server) chooseServer(signal, body);
      else if (editor && !tab) fill(body, configured(signal, server, editor));
      else fill(body, active(signal, server, !!editor));
    });
    return h("div", "", bar, body);
  },
};
