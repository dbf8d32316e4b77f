// The sign-in screen. It lies over the page, so a form that is open keeps what was typed.
import {Failure, asFailure, forgetToken, send} from "../lib/client.js";
import {h} from "../lib/dom.js";
import {Form} from "./form.js";
import {button, logo} from "./parts.js";

/** @param {string} token */
async function check(token) {
  const wrong = new Failure(401, {field: "token", message: "wirednsd does not accept this token."});
  // No header can carry other characters.
  if (/[^ -~]/.test(token)) throw wrong;
  await send("session", {headers: {"X-Auth-Token": token}}).catch(error => {
    throw asFailure(error).status === 401 ? wrong : error;
  });
}

/**
 * @param {boolean} isRenewal
 * @returns {Promise<string>} A token that the daemon has accepted.
 */
export function signIn(isRenewal) {
  return new Promise(resolve => {
    const form = new Form({
      fields: [{
        name: "token", label: "Token", kind: "password", required: true,
        hint: "The text of the daemon's --admin-token-file, or a Keystone admin's token.",
      }],
      values: {},
      action: "Sign in",
      async submit({token}) {
        await check(token);
        dialog.onclose = null;
        dialog.close();
        dialog.remove();
        resolve(token);
      },
    });
    const dialog = h("dialog", {className: "sign-in", ariaLabel: "Sign in"},
      h("div", "card", logo(), h("h1", "", `Sign in to ${location.host}`), form.element));
    if (isRenewal) form.say("warn", "Your token is no longer accepted. Sign in again to go on.");
    dialog.onclose = () => dialog.showModal();
    document.body.append(dialog);
    dialog.showModal();
  });
}

export const signOutButton = () => button("Sign out", () => {
  forgetToken();
  location.reload();
});
