// The status page on --http. It has no editors, and the daemon decides what each client sees.
import {MENU} from "./screens/menu.js";
import {badge} from "./widgets/parts.js";
import {startShell} from "./widgets/shell.js";

startShell(MENU, badge("Read-only"));
