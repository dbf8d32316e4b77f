// Inputs whose values are the address's parameters.
import {follow, navigate} from "../lib/address.js";
import {listServers} from "../lib/commands.js";
import {fill, h} from "../lib/dom.js";
import {compare, shortName} from "../lib/format.js";
import {watch} from "../lib/poll.js";
/** @import {Child} from "../lib/dom.js" */

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const labelled = (label, control) => h("label", "filter", h("span", "", label), control);

/**
 * @param {string} name
 * @param {string} placeholder
 * @param {string} [type]
 */
export const textFilter = (name, placeholder, type = "text") =>
  h("input", {name, placeholder, type, spellcheck: false, autocomplete: "off", autocapitalize: "off"});

/**
 * @param {string} name
 * @param {string} empty The label of the empty value.
 * @param {string[]} values
 */
export const choiceFilter = (name, empty, values) => h("select", {name},
  h("option", {value: ""}, empty), ...values.map(value => h("option", {value}, value)));

/**
 * Selects a value, even one that the list does not have, or not yet.
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @param {string} value
 */
function setValue(control, value) {
  control.value = value;
  if (control.value === value) return;
  control.append(h("option", {value}, shortName(value)));
  control.value = value;
}

/**
 * A choice of whose names are meant: some fixed views, and every virtual DNS server.
 * @param {AbortSignal} signal
 * @param {string} name
 * @param {[string, string][]} views Values with their labels.
 */
export function viewFilter(signal, name, views) {
  const select = h("select", {name});
  /** @param {[string, string][]} servers */
  function show(servers) {
    const chosen = select.value;
    fill(select, ...[...views, ...servers].map(([value, label]) => h("option", {value}, label)));
    if (chosen) setValue(select, chosen);
  }
  show([]);
  watch(signal, 15, listServers, servers => show(servers.sort((a, b) => compare(a.name, b.name))
    .map(server => [server.name, `${shortName(server.name)} (${server.domain})`])));
  return select;
}

/**
 * A form that goes to the address at Enter, or when a choice is made.
 * @param {AbortSignal} signal
 * @param {Child[]} children
 */
export function filterBar(signal, ...children) {
  const form = h("form", "toolbar", ...children, h("button", {hidden: true}));
  const controls = [...form.querySelectorAll("input"), ...form.querySelectorAll("select")];
  const apply = () =>
    navigate(Object.fromEntries(controls.map(({name, value}) => [name, value.trim()])));
  form.onsubmit = event => {
    event.preventDefault();
    apply();
  };
  form.onchange = ({target}) => target instanceof HTMLSelectElement && apply();
  follow(signal, controls.map(({name}) => name), params => {
    for (const each of controls) setValue(each, params[each.name]);
  });
  return form;
}
