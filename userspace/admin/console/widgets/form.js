// A form whose fields may depend on each other. An error appears at its field, and changes no value.
import {Failure, UNREACHABLE, asFailure} from "../lib/client.js";
import {fill, h} from "../lib/dom.js";
import {button, notice} from "./parts.js";
/** @import {Child} from "../lib/dom.js" */
/** @import {Tone} from "./parts.js" */

/**
 * A switch is "on" or empty. Ticked boxes are their values, one on each line.
 * @typedef {Record<string, string>} Values
 * @typedef {object} Field
 * @property {string} name Where it can be, the one that the API's errors give.
 * @property {string} label
 * @property {"password" | "select" | "switch" | "boxes"} [kind] By default it is text.
 * @property {[string, string][]} [choices] Values with their labels. For text they are suggestions.
 * @property {string} [hint]
 * @property {string} [placeholder]
 * @property {string} [errorsOf] Another name, whose errors come here unless that field is shown.
 * @property {boolean} [required]
 * @property {boolean} [fixed]
 * @property {boolean} [hidden]
 * @property {boolean} [half] Shares its line.
 * @property {(values: Values) => Partial<Field>} [follow] What depends on other fields.
 */

let lastId = 0;

/** @param {Field} field */
function control({kind, name, choices = []}) {
  switch (kind) {
  case "select":
    return h("select", {name}, ...choices.map(([value, label]) => h("option", {value}, label)));
  case "switch":
    return h("input", {name, type: "checkbox"});
  case "boxes":
    return h("fieldset", {name}, ...choices.map(([value, label]) =>
      h("label", "", h("input", {type: "checkbox", value}), label)));
  default:
    return h("input", {
      name, type: kind ?? "text", spellcheck: false, autocapitalize: "off",
      autocomplete: kind ? "current-password" : "off",
    });
  }
}

class Row {
  /** @param {Field} field */
  constructor(field) {
    const id = `field-${++lastId}`;
    this.field = this.current = field;
    this.control = Object.assign(control(field), {id});
    this.label = h("label", {htmlFor: id, id: `${id}-label`});
    this.hint = h("p", {className: "hint", id: `${id}-hint`});
    this.error = h("p", {className: "error", id: `${id}-error`, role: "alert"});
    this.suggestions = h("datalist", {id: `${id}-list`});
    this.control.setAttribute("aria-labelledby", this.label.id);
    this.control.setAttribute("aria-describedby", `${this.error.id} ${this.hint.id}`);
    this.element = h("div", `field ${field.kind ?? ""} ${field.half ? "half" : ""}`,
      this.label, this.control, this.suggestions, this.error, this.hint);
    this.element.oninput = () => this.setError("");
  }

  get value() {
    if (this.control instanceof HTMLFieldSetElement) {
      return [...this.control.querySelectorAll("input")]
        .flatMap(box => box.checked ? box.value : []).join("\n");
    }
    if (this.field.kind === "switch") return this.control.matches(":checked") ? "on" : "";
    return this.control.value.trim();
  }

  set value(value) {
    if (this.control instanceof HTMLFieldSetElement) {
      for (const box of this.control.querySelectorAll("input"))
        box.checked = value.split("\n").includes(box.value);
    } else if (this.control instanceof HTMLSelectElement) {
      // A value that is no longer among the choices must not be lost by saving.
      if (![...this.control.options].some(option => option.value === value))
        this.control.append(h("option", {value}, value));
      this.control.value = value;
    } else if (this.field.kind === "switch") {
      this.control.checked = value !== "";
    } else {
      this.control.value = value;
    }
  }

  /** @param {Values} values */
  follow(values) {
    const {label, hint, placeholder = "", hidden = false, fixed = false, required, choices = []} =
      this.current = {...this.field, ...this.field.follow?.(values)};
    fill(this.label, label);
    fill(this.hint, hint);
    this.element.hidden = hidden;
    this.control.disabled = fixed;
    this.control.ariaRequired = required ? "true" : null;
    if (this.field.kind) return;
    this.control.setAttribute("placeholder", placeholder);
    this.control.setAttribute("list", choices.length ? this.suggestions.id : "");
    fill(this.suggestions, ...choices.map(([value, text]) => h("option", {value}, text)));
  }

  /** @param {string} text */
  setError(text) {
    fill(this.error, text);
    this.control.ariaInvalid = text ? "true" : null;
  }
}

export class Form {
  /**
   * @param {object} options
   * @param {Field[]} options.fields
   * @param {Values} options.values
   * @param {string} options.action The button's text. With none, the form is only read.
   * @param {boolean} [options.isDestructive]
   * @param {(values: Values) => Promise<void>} options.submit
   * @param {() => void} [options.cancel]
   */
  constructor({fields, values, action, isDestructive, submit, cancel}) {
    /** @type {Row[]} */
    this.rows = [];
    this.grid = h("div", "fields");
    this.message = h("div", {className: "message", role: "alert"});
    this.submit = submit;
    this.element = h("form", {noValidate: true},
      this.message,
      this.grid,
      h("footer", "",
        cancel && button(action ? "Cancel" : "Close", cancel),
        action && h("button", `button ${isDestructive ? "danger" : "primary"}`, action)));
    this.element.oninput = () => this.follow();
    this.element.onsubmit = event => {
      event.preventDefault();
      if (!this.element.ariaBusy) this.send();
    };
    this.show(action ? fields : fields.map(field => ({...field, fixed: true})), values);
  }

  /**
   * @param {Field[]} fields
   * @param {Values} values
   */
  show(fields, values) {
    const focused = this.rows.findIndex(row => row.element.matches(":focus-within"));
    this.rows = fields.map(field => Object.assign(new Row(field), {value: values[field.name] ?? ""}));
    fill(this.grid, ...this.rows.map(row => row.element));
    this.follow();
    this.rows[focused]?.control.focus();
  }

  /** @returns {Values} */
  get values() {
    return Object.fromEntries(this.rows.map(row => [row.field.name, row.value]));
  }

  follow() {
    const {values} = this;
    for (const row of this.rows) row.follow(values);
  }

  /**
   * @param {Tone} tone
   * @param {Child[]} children
   */
  say(tone, ...children) {
    fill(this.message, notice(tone, ...children));
    this.message.scrollIntoView({block: "nearest"});
  }

  async send() {
    const shown = this.rows.filter(row => !row.current.hidden);
    const missing = shown.find(row => row.current.required && !row.value);
    fill(this.message);
    for (const row of this.rows) row.setError("");
    this.element.ariaBusy = "true";
    try {
      if (missing) throw new Failure(400, {field: missing.field.name, message: "This is required."});
      await this.submit(this.values);
    } catch (error) {
      const {status, field, message} = asFailure(error);
      const row = field && (shown.find(each => each.field.name === field) ??
                            shown.find(each => each.field.errorsOf === field));
      if (row) {
        row.setError(message.replace(`${field}: `, ""));
        row.control.focus();
      } else {
        this.say("bad", message, status === UNREACHABLE && " This form stays as it is. Try again.");
      }
    } finally {
      this.element.ariaBusy = null;
    }
  }
}
