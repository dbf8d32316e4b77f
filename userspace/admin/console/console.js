// The console on --admin: the status page's screens, with a sign-in and the editors.
import {ipamEditor} from "./editors/ipam.js";
import {recordEditor} from "./editors/record.js";
import {serverEditor} from "./editors/server.js";
import {requireToken} from "./lib/client.js";
import {MENU} from "./screens/menu.js";
import {startShell} from "./widgets/shell.js";
import {signIn, signOutButton} from "./widgets/sign_in.js";

await requireToken(signIn);
startShell(MENU, signOutButton(), {server: serverEditor, record: recordEditor, ipam: ipamEditor});
