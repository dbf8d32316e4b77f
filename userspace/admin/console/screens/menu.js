// Every screen, with its address and its icon: a path in a square of 16.
import {explain} from "./explain.js";
import {interfaces, problems, sources, upstreams} from "./host.js";
import {ipams} from "./ipams.js";
import {networks, vms} from "./networks.js";
import {overview} from "./overview.js";
import {queries} from "./queries.js";
import {records} from "./records.js";
import {servers} from "./servers.js";
import {topology} from "./topology.js";

/** @type {import("../widgets/shell.js").Menu} */
export const MENU = {
  "Monitor": [
    {path: "overview", screen: overview, icon: "M2 2v12h12M5 10l3-4 2 2 4-5"},
    {path: "queries", screen: queries, icon: "M1 8h3l2-5 4 10 2-5h3"},
    {path: "explain", screen: explain, icon: "M7 2a5 5 0 100 10A5 5 0 007 2M11 11l3 3"},
  ],
  "Virtual DNS": [
    {path: "servers", screen: servers, icon: "M2 2h12v5H2zM2 9h12v5H2zM5 4.5h.1M5 11.5h.1"},
    {path: "records", screen: records, icon: "M6 4h8M6 8h8M6 12h8M2 4h1M2 8h1M2 12h1"},
    {path: "ipams", screen: ipams, icon: "M2 2h5v5H2zM9 2h5v5H9zM2 9h5v5H2zM9 9h5v5H9z"},
    {path: "networks", screen: networks, icon: "M6 2h4v3H6zM8 5v3M3 11V8h10v3M1 11h4v3H1zM11 11h4v3h-4z"},
    {path: "vms", screen: vms, icon: "M2 3h12v8H2zM8 11v3M5 14h6"},
    {path: "topology", screen: topology, icon: "M2 3h2c4 0 2 5 6 5h4M2 13h2c4 0 2-5 6-5M12 6l2 2-2 2"},
  ],
  "This host": [
    {path: "problems", screen: problems, icon: "M8 2l7 12H1zM8 7v3M8 12h.1"},
    {path: "interfaces", screen: interfaces, icon: "M2 4h12v6h-3v3H5v-3H2zM6 4v2M10 4v2"},
    {path: "upstreams", screen: upstreams, icon: "M8 11V2M4 6l4-4 4 4M2 14h12"},
    {path: "sources", screen: sources, icon: "M3 2h6l4 4v8H3zM9 2v4h4"},
  ],
};
