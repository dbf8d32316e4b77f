// The dialogs that add, change and delete an object. They open at ?edit=UUID, ?edit=new and
// ?delete=UUID. What differs between the types is in a Kind.
import {follow, href, leave} from "../lib/address.js";
import {Failure, asFailure} from "../lib/client.js";
import {create, findUuid, listResources, read, remove, update} from "../lib/config_api.js";
import {fill, h} from "../lib/dom.js";
import {count, number, shortName} from "../lib/format.js";
import {refreshAll} from "../lib/poll.js";
import {Form} from "../widgets/form.js";
import {button, emptyState, failureState, toast} from "../widgets/parts.js";
/** @import {Referrer} from "../lib/client.js" */
/** @import {Resource} from "../lib/config_api.js" */
/** @import {Field, Values} from "../widgets/form.js" */

/**
 * @typedef {object} Draft
 * @property {Field[]} fields
 * @property {Values} values
 * @property {(values: Values) => object} identity A new object's name and parent.
 * @property {(values: Values) => object} properties
 * @property {(values: Values) => Promise<string[]>} [finish] Changes other objects, once this one is
 *   saved. It gives warnings.
 *
 * @typedef {object} Kind
 * @property {string} type
 * @property {string} noun
 * @property {(resource: Resource) => string} [describe] By default, its name.
 * @property {(resource?: Resource) => Promise<Draft>} draft
 * @property {(deleted: Resource) => Promise<string[]>} [reviewDeletion] It gives warnings.
 */

const GONE = 404, STALE = 412;

/**
 * A field's whole number, or null if it is empty.
 * @param {Values} values
 * @param {string} field
 * @param {number} [max]
 */
export function numberIn(values, field, max = 2147483647) {
  if (!/^\d*$/.test(values[field]) || Number(values[field]) > max)
    throw new Failure(400, {field, message: `This must be a whole number from 0 to ${max}.`});
  return values[field] ? Number(values[field]) : null;
}

/** @param {Referrer} referrer */
function referrerItem({type, uuid, fq_name: name, record}) {
  const server = name.slice(0, 2).join(":");
  const short = shortName(name.join(":"));
  const [noun, target] = {
    "virtual-DNS": ["Server", href("servers", {edit: uuid})],
    "virtual-DNS-record": ["Record", href("records", {server, edit: uuid})],
    "network-ipam": ["IPAM", href("ipams", {edit: uuid})],
    "virtual-network": ["Network", href("networks", {q: short})],
  }[type] ?? [type, href("topology")];
  return h("li", "", `${noun} `, h("a", {href: target}, record ?? short),
    record && ` of server ${shortName(server)}`);
}

/**
 * @param {Field} field
 * @param {string} value
 */
function valueText({kind, choices = []}, value) {
  const labels = new Map(choices);
  return value.split("\n").map(each => labels.get(each) ?? each).join(", ") ||
    (kind === "switch" ? "off" : "empty");
}

/**
 * Takes another's changes into the form, but for the fields that were edited here.
 * @param {Form} form
 * @param {Values} before
 * @param {Draft} latest
 */
function merge(form, before, {fields, values: theirs}) {
  const ours = Object.fromEntries(
    Object.entries(form.values).filter(([name, value]) => value !== before[name]));
  form.show(fields, {...theirs, ...ours});
  const changed = form.rows.map(row => row.current).filter(({name}) => before[name] !== theirs[name]);
  form.say("warn", h("strong", "", "Someone else has changed this, so nothing was saved."),
    h("ul", "", ...changed.map(field => h("li", "",
      `${field.label} is now: ${valueText(field, theirs[field.name])}`,
      field.name in ours && ours[field.name] !== theirs[field.name] && ". Your value would replace that"))),
    "Your edits are kept. Check the form, and save again.");
}

export class Editor {
  /** @param {Kind} kind */
  constructor(kind) {
    this.kind = kind;
  }

  /** @param {[string, string]} [parent] Its type and name. */
  async list(parent) {
    return listResources(this.kind.type,
      parent && {parent_id: await findUuid(parent[0], parent[1].split(":"))});
  }

  /** @param {Resource} resource */
  nameOf(resource) {
    return `${this.kind.noun} ${this.kind.describe?.(resource) ?? shortName(resource.fq_name.join(":"))}`;
  }

  /**
   * @param {Resource | undefined} resource
   * @param {() => void} close
   */
  async editForm(resource, close) {
    const {kind} = this, isReadOnly = resource?.wiredns.editable === false;
    let draft = await kind.draft(resource);
    /** @param {Values} values */
    async function submit(values) {
      try {
        const properties = draft.properties(values);
        const saved = await (resource ? update(kind.type, resource, properties)
          : create(kind.type, {...draft.identity(values), ...properties}));
        toast(`The ${kind.noun} is ${resource ? "saved" : "added"}.`,
          [...saved.wiredns.warnings ?? [], ...await draft.finish?.(values) ?? []]);
        refreshAll();
        close();
      } catch (error) {
        const {status} = asFailure(error);
        if (!resource || ![GONE, STALE].includes(status)) throw error;
        if (status === GONE) {
          [draft, resource] = [await kind.draft(), undefined];
          form.show(draft.fields, values);
          form.say("warn", `Someone else has deleted this ${kind.noun}, so nothing was saved. `,
            "To add it again, save once more.");
          return;
        }
        const before = draft.values, latest = await read(kind.type, resource.uuid);
        [draft, resource] = [await kind.draft(latest), latest];
        merge(form, before, draft);
      }
    }
    const action = isReadOnly ? "" : resource ? "Save" : "Add";
    const form = new Form({fields: draft.fields, values: draft.values, action, submit, cancel: close});
    if (isReadOnly) form.say("", `This comes from ${resource?.wiredns.origin}, and cannot be changed here.`);
    const title = resource ? `${isReadOnly ? "View" : "Edit"} ${this.nameOf(resource)}` : `Add ${kind.noun}`;
    return {title, form};
  }

  /**
   * @param {Resource} resource
   * @param {() => void} close
   */
  deleteForm(resource, close) {
    const {type, noun, reviewDeletion} = this.kind;
    /** @type {(resource: Resource) => Field[]} */
    const fields = ({wiredns: {records = 0}}) => [
      {name: "recursive", label: `Delete its ${count(records, "record")} too`, kind: "switch",
        hidden: !records}];
    /** @type {(text: string, warnings?: string[]) => void} */
    function finish(text, warnings) {
      toast(text, warnings);
      refreshAll();
      close();
    }
    /** @param {Values} values */
    async function submit({recursive}) {
      try {
        await remove(type, resource, !!recursive);
        finish(`The ${noun} is deleted.`, await reviewDeletion?.(resource).catch(() => []));
      } catch (error) {
        const {status, referrers, referrerCount} = asFailure(error);
        if (status === GONE) return finish(`The ${noun} was deleted already.`);
        if (status === STALE) {
          resource = await read(type, resource.uuid);
          form.show(fields(resource), {});
          form.say("warn", `Someone else has just changed this${recursive ? ", or its records" : ""}. `,
            "Delete it all the same?");
        } else if (referrers.length) {
          form.say("bad", h("strong", "", "It was not deleted, since these still refer to it:"),
            h("ul", "", ...referrers.map(referrerItem), referrerCount > referrers.length &&
              h("li", "", `and ${number(referrerCount - referrers.length)} more`)),
            "Change or delete them first.");
        } else {
          throw error;
        }
      }
    }
    const form = new Form({
      fields: fields(resource), values: {}, action: "Delete", isDestructive: true, submit, cancel: close,
    });
    form.say("", "This takes effect at once, and cannot be undone.");
    return {title: `Delete ${this.nameOf(resource)}?`, form};
  }

  /** @param {AbortSignal} screenSignal */
  followAddress(screenSignal) {
    follow(screenSignal, ["edit", "delete"], async (params, signal) => {
      const uuid = params.delete || params.edit;
      if (!uuid) return;
      const dialog = h("dialog", "card");
      let isLeaving = false;
      function close() {
        if (!isLeaving && !signal.aborted) leave(["edit", "delete"]);
        isLeaving = true;
      }
      try {
        const resource = uuid === "new" ? undefined : await read(this.kind.type, uuid);
        const {title, form} = resource && params.delete ? this.deleteForm(resource, close)
          : await this.editForm(resource, close);
        dialog.ariaLabel = title;
        fill(dialog, h("header", "", h("h2", "", title)), form.element);
      } catch (error) {
        const failure = asFailure(error);
        fill(dialog, failure.status === GONE
          ? emptyState(`There is no such ${this.kind.noun}`, "Someone may have deleted it.")
          : failureState(failure), h("footer", "", button("Close", close)));
      }
      if (signal.aborted) return;
      signal.addEventListener("abort", () => {
        dialog.close();
        dialog.remove();
      });
      dialog.onclose = close;
      document.body.append(dialog);
      dialog.showModal();
    });
  }
}
