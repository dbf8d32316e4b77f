// Live queries. The daemon traces only while this screen is open, visible and not paused.
import {follow, href} from "../lib/address.js";
import {UNREACHABLE, asFailure} from "../lib/client.js";
import {run} from "../lib/commands.js";
import {fill, h, refill} from "../lib/dom.js";
import {clock, latency, shortName} from "../lib/format.js";
import {poll, refreshAll} from "../lib/poll.js";
import {plain} from "../lib/words.js";
import {choiceFilter, filterBar, labelled, textFilter, viewFilter} from "../widgets/filters.js";
import {badge, button, emptyState, failureState, loadingState, rcodeBadge} from "../widgets/parts.js";
import {table, usedColumns} from "../widgets/table.js";

const SHOWN = 100;

/** @type {import("../widgets/table.js").Column<any>[]} */
const COLUMNS = [
  {title: "Time", value: row => clock(row.time_us / 1000), kind: "number"},
  {title: "Client", value: row => row.client,
    show: row => h("span", "", row.client, h("small", "", shortName(row.who)))},
  {title: "Server", value: row => shortName(plain("trace.view", row.view)), optional: true},
  {title: "Name", value: row => row.name, kind: "code", show: ({name, type, view}) =>
    name && h("a", {href: href("explain", {name, type, vdns: view})}, name)},
  {title: "Type", value: row => row.type},
  {title: "Result", value: row => row.rcode, show: row => rcodeBadge(row.rcode)},
  {title: "Answers", value: row => row.cause ?? row.answers, kind: "code"},
  {title: "By", value: row => row.by,
    show: row => h("span", "", row.by, h("small", "", row.upstream ?? plain("trace.passed", row.passed)))},
  {title: "Took", value: row => row.took_us ? latency(row.took_us) : "", kind: "number", optional: true},
];

/** One of the daemon's few readers. */
class Trace {
  cursor = "";

  /** @param {Record<string, string>} filter */
  constructor(filter) {
    this.filter = filter;
  }

  /** @returns {Promise<{queries: any[], has_more: boolean, dropped: number}>} */
  async take() {
    const {cursor} = this;
    this.cursor = "";
    try {
      const page = await run("trace", {...this.filter, cursor});
      this.cursor = page.cursor ?? "";
      // On a busy host, start afresh rather than fall behind.
      if (page.result.has_more) this.end();
      return page.result;
    } catch (error) {
      // The daemon has restarted, or the page was hidden for long.
      if (cursor && asFailure(error).status === 400) return this.take();
      throw error;
    }
  }

  /** If this fails, the reader times out. */
  end() {
    if (this.cursor) run("trace", {cursor: this.cursor, end: "1"}).catch(asFailure);
    this.cursor = "";
  }
}

/** @type {import("../widgets/shell.js").Screen} */
export const queries = {
  title: "Live queries",
  about: `The last ${SHOWN} queries as they are answered, kernel hits included.`,
  show(screenSignal) {
    const state = h("span", {className: "total", role: "status"}), body = h("div", "card");
    let isPaused = false;
    const pause = button("Pause", () => {
      isPaused = !isPaused;
      fill(pause, isPaused ? "Resume" : "Pause");
      fill(state, isPaused && badge("Paused", "warn"));
      refreshAll();
    });

    follow(screenSignal, ["name", "client", "view", "rcode"], (filter, signal) => {
      const trace = new Trace(filter);
      /** @type {any[]} */
      let rows = [];
      fill(state, isPaused && badge("Paused", "warn"));
      fill(body, isPaused ? emptyState("Paused", "Resume to see the queries.") : loadingState());
      signal.addEventListener("abort", () => trace.end());
      poll(signal, 1, async () => {
        const news = !isPaused && await trace.take();
        if (!news || isPaused || signal.aborted) return trace.end();
        fill(state, news.has_more || news.dropped ? badge("Busy: some are left out", "warn")
          : badge("Live", "good"));
        if (rows.length && !news.queries.length) return;
        rows = [...news.queries.reverse(), ...rows].slice(0, SHOWN);
        refill(body, rows.length ? table(usedColumns(COLUMNS, rows), rows)
          : emptyState("Waiting for queries", "Each one that passes the filters appears here."));
      }, failure => {
        fill(state);
        if (failure.status === UNREACHABLE && rows.length) return;
        rows = [];
        fill(body, failureState(failure));
      });
    });
    return h("div", "", filterBar(screenSignal,
      labelled("At or below the name", textFilter("name", "example.com", "search")),
      labelled("Client", textFilter("client", "10.0.0.0/24")),
      labelled("Server", viewFilter(screenSignal, "view",
        [["", "Any"], ["@host", "This host"], ["@outside", "Outside clients"]])),
      labelled("Result", choiceFilter("rcode", "Any", ["NOERROR", "NXDOMAIN", "SERVFAIL", "REFUSED"])),
      state, pause), body);
  },
};
