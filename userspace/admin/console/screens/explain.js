// `wirednsctl query`: what a name would be answered with, by whom, and why.
import {follow} from "../lib/address.js";
import {run} from "../lib/commands.js";
import {fill, h} from "../lib/dom.js";
import {shortName} from "../lib/format.js";
import {watch} from "../lib/poll.js";
import {plain} from "../lib/words.js";
import {choiceFilter, filterBar, labelled, textFilter, viewFilter} from "../widgets/filters.js";
import {badge, emptyState, failureState, loadingState, rcodeBadge} from "../widgets/parts.js";
import {table} from "../widgets/table.js";

const TYPES = ["AAAA", "CNAME", "MX", "NS", "PTR", "SOA", "SRV", "TXT"];

/** @type {import("../widgets/table.js").Column<any>[]} */
const COLUMNS = [
  {title: "Name", value: row => row.name, kind: "code"},
  {title: "Type", value: row => row.type, show: row => badge(row.type)},
  {title: "Data", value: row => row.data, kind: "code"},
  {title: "TTL", value: row => row.ttl, kind: "number"},
  {title: "Source", value: row => row.owners},
];

/** @param {any} told */
function explanation(told) {
  const {kernel, forward} = told, rcode = told.rcode ?? forward?.rcode;
  const records = [...told.records, ...forward?.records ?? []];
  const facts = {
    "Why": told.because,
    "Asked of": told.view?.includes(":") ? `The server ${shortName(told.view)}`
      : plain("query.view", told.view),
    "Zone": told.zone,
    "Delegated at": told.delegated_at,
    "Answered by": kernel.answers ? "The kernel" : `Not the kernel: ${kernel.because}`,
    "Forwarded": forward && `${forward.name} goes to ${forward.to.join(", ") || "no server"}`,
    "Down": forward?.down?.join(", "),
    "Notes": told.notes.join("\n"),
  };
  return [
    h("header", "", h("h2", "code", `${told.name} ${told.type}`),
      rcode ? rcodeBadge(rcode) : badge("Forwarded")),
    h("dl", "", ...Object.entries(facts)
      .flatMap(([term, text]) => text ? [h("dt", "", term), h("dd", "", text)] : [])),
    records.length > 0 && table(COLUMNS, records),
  ];
}

/** @type {import("../widgets/shell.js").Screen} */
export const explain = {
  title: "Explain a name",
  about: "The answer, its source, and whether the kernel would give it. No query is sent.",
  show(screenSignal) {
    const body = h("div", "card");
    follow(screenSignal, ["name", "type", "vdns"], (question, signal) => {
      fill(body, question.name ? loadingState() : emptyState("Which name?",
        "Type a whole name, and choose whose VMs ask for it."));
      if (!question.name) return;
      watch(signal, 5, () => run("query", question),
        ({result}) => fill(body, ...explanation(result)),
        failure => fill(body, failureState(failure)));
    });
    return h("div", "", filterBar(screenSignal,
      labelled("Name", textFilter("name", "www.blue.example", "search")),
      labelled("Type", choiceFilter("type", "A", TYPES)),
      labelled("Asked of", viewFilter(screenSignal, "vdns",
        [["", "This host"], ["@outside", "This host, from outside"]])),
      h("button", "button primary", "Explain")), body);
  },
};
