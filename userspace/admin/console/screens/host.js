// The lists that are about the daemon itself. The overview shows the first rows of each.
import {list, run} from "../lib/commands.js";
import {duration, latency, shortName} from "../lib/format.js";
import {plain} from "../lib/words.js";
import {listing} from "../widgets/listing.js";
import {badge, emptyState} from "../widgets/parts.js";
/** @import {List} from "../widgets/listing.js" */

/** @typedef {import("../widgets/shell.js").Screen & {list: List<any>}} ListScreen */

/** @type {(title: string, about: string, rows: List<any>) => ListScreen} */
const listScreen = (title, about, rows) =>
  ({title, about, list: rows, show: signal => listing(signal, rows)});

/** @type {(path: string, state: string) => ReturnType<typeof badge>} */
const stateBadge = (path, state) => badge(plain(path, state),
  ["up", "current", "synced", "watching"].includes(state) ? "good" : state === "down" ? "bad" : "warn");

export const problems = listScreen("Problems", "What is not served, and why.", {
  noun: "problem",
  seconds: 15,
  load: () => list("problem show"),
  empty: () => emptyState("No problems", "Everything that the sources ask for is served."),
  columns: [
    {title: "Source", value: row => row.source},
    {title: "Object", value: row => row.object, optional: true},
    {title: "Verdict", value: row => plain("problem.verdict", row.verdict),
      show: row => badge(plain("problem.verdict", row.verdict), "warn")},
    {title: "Reason", value: row => row.reason},
  ],
});

export const interfaces = listScreen("Interfaces", "The links on which the kernel answers.", {
  noun: "interface",
  load: () => list("link show"),
  empty: () => emptyState("No program is attached",
    "The daemon answers everything itself. Name an interface with --attach, or add a VM."),
  columns: [
    {title: "Interface", value: row => row.name, kind: "code"},
    {title: "Hook", value: row => [plain("link.hook", row.hook), row.method].filter(Boolean)},
    {title: "Pod or VM", value: row => row.pod ?? shortName(row.vm), optional: true},
    {title: "Server", value: row => shortName(plain("link.view", row.view)), optional: true},
    {title: "Served", value: row => plain("link.serves", row.serves)},
    {title: "Reason", value: row => row.left_because ?? row.limited_because, optional: true},
    {title: "Error", value: row => row.error, optional: true},
  ],
});

export const upstreams = listScreen("Upstreams", "The servers that are asked for other names.", {
  noun: "upstream",
  load: async () => (await run("upstream show")).result,
  empty: () => emptyState("No upstreams", "Name one with --upstream to resolve other names."),
  columns: [
    {title: "For names in", value: row => plain("upstream.zone", row.zone)},
    {title: "Upstream", value: row => row.upstream, kind: "code"},
    {title: "State", value: row => plain("upstream.state", row.state),
      show: row => stateBadge("upstream.state", row.state)},
    {title: "Queries", value: row => row.queries, kind: "number"},
    {title: "Failures", value: row => row.failures, kind: "number"},
    {title: "Round trip", value: row => row.round_trip_us, kind: "number",
      show: row => row.round_trip_us > 0 && latency(row.round_trip_us)},
    {title: "Last failure", value: row => row.last_failure, optional: true},
  ],
});

/**
 * Every part of the status that watches something has `watches`.
 * @param {any} part
 * @returns {any[]}
 */
const watchesIn = part => part && typeof part === "object" && !Array.isArray(part)
  ? [...part.watches ?? [], ...Object.values(part).flatMap(watchesIn)] : [];

/** @param {{path?: string}} source */
const statePath = source => source.path ? "status.files.state" : "status.watches.state";

export const sources = listScreen("Sources", "The files and services that names come from.", {
  noun: "source",
  async load() {
    const status = (await run("status")).result;
    return [...watchesIn(status), ...status.files ?? []];
  },
  empty: () => emptyState("No files or services are followed",
    "Flags such as --records, --kubeconfig and --libvirt add them."),
  columns: [
    {title: "Source", value: row => row.name ?? row.path},
    {title: "State", value: row => plain(statePath(row), row.state),
      show: row => stateBadge(statePath(row), row.state)},
    {title: "Stale for", value: row => row.age_seconds, kind: "number", optional: true,
      show: row => typeof row.age_seconds === "number" && duration(row.age_seconds)},
    {title: "Objects", value: row => row.objects, kind: "number", optional: true},
    {title: "Problems", value: row => row.problem_count || "", kind: "number", optional: true},
    {title: "Error", value: row => row.error, optional: true},
  ],
});
