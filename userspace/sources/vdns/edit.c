#include "sources/vdns/edit.h"

#include <net/if.h>
#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "sources/vdns/change_log.h"
#include "sources/vdns/model/decode.h"
#include "sources/vdns/model/resolve.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/refine.h"
#include "sources/vdns/staged_write.h"

#define DRY_RUN_ORIGIN "this command"

static const char *word_of(const struct edit *edit)
{
	return vdns_kinds[edit->request->kind].word;
}

/* A reference is stored whole, so that no later object can capture it. */
static int complete_reference(struct edit *edit, enum vdns_field field, enum vdns_kind kind,
			      const char *scope)
{
	const char *name = json_get_text(edit->spec, vdns_fields[field].key);
	struct vdns_object *found;

	if (!name || !vdns_kind_has(edit->request->kind, field))
		return 0;
	found = kind < VDNS_NETWORK ? vdns_look_up(edit->model, kind, name, scope) : NULL;
	if (!found &&
	    vdns_select(edit->model, &(struct vdns_selector){ .kind = kind, .name = name }, &found,
			edit->error))
		return error_wrap(edit->error, "%s", vdns_fields[field].key);
	if (found)
		json_set_text(edit->spec, vdns_fields[field].key, vdns_key(found));
	edit->rests_on_libvirt |= vdns_rests_on_libvirt(found);
	return 0;
}

static int complete_references(struct edit *edit)
{
	AUTO_FREE struct vdns_object *incomplete = vdns_decode(edit->request->kind, edit->json, "");
	const char *scope = incomplete->is_refused ? NULL : vdns_key(incomplete);
	bool has_failed = complete_reference(edit, FIELD_VDNS, VDNS_SERVER, scope) ||
			  complete_reference(edit, FIELD_NEXT, VDNS_SERVER, scope) ||
			  complete_reference(edit, FIELD_IPAM, VDNS_IPAM, scope) ||
			  complete_reference(edit, FIELD_NETWORK, VDNS_NETWORK, NULL) ||
			  complete_reference(edit, FIELD_VM, VDNS_VM, NULL);

	return has_failed ? -EINVAL : 0;
}

static bool is_part_of_key(enum vdns_field field)
{
	return field == FIELD_NAME || field == FIELD_NETWORK || field == FIELD_ADDRESS;
}

/* "none" takes a field away, unless it is one of the field's own words. */
void edit_apply_arguments(const struct edit *edit)
{
	enum vdns_kind kind = edit->request->kind;

	for (enum vdns_field field = 0; field < SPEC_FIELD_COUNT; field++) {
		const struct vdns_field_schema *schema = &vdns_fields[field];
		const char *value = schema->keyword && vdns_kind_has(kind, field)
					    ? edit_argument(edit, schema->keyword)
					    : NULL;

		if (!value || (edit->request->verb == VERB_SET && is_part_of_key(field)))
			continue;
		if (!strcmp(value, "none") && !schema->choices && kind != VDNS_RECORD &&
		    field != FIELD_NAME)
			json_object_object_del(edit->spec, schema->key);
		else if (schema->form >= FORM_ADDRESSES)
			vdns_set_list(edit->spec, schema->key, value);
		else
			json_set_text(edit->spec, schema->key, value);
	}
}

static void add_times(struct edit *edit, const struct vdns_origin *origin)
{
	const struct vdns_object *old = edit->old;
	enum vdns_kind kind = edit->request->kind;

	/* The order of a set is that of creation, so no two may have one time. */
	edit->last_created = MAX(clock_unix_us(), edit->last_created + 1);
	if (!old)
		json_set_number(edit->spec, vdns_fields[FIELD_CREATED].key, edit->last_created);
	if (kind == VDNS_SERVER && old && !vdns_is_on(old, FIELD_VISIBLE) &&
	    edit_argument(edit, "external"))
		json_set_number(edit->spec, vdns_fields[FIELD_VISIBLE_SINCE].key, clock_unix_us());
	if (kind != VDNS_VM || !edit_argument(edit, "dev") || !json_get(edit->spec, "dev"))
		return;
	/* A new attachment has the VM bound again, and on this host. */
	json_set_number(edit->spec, vdns_fields[FIELD_ATTACHMENT].key, clock_unix_us());
	if (!edit_argument(edit, "running"))
		json_set_bool(edit->spec, "running", true);
	if (origin->is_remote && !edit_argument(edit, "host"))
		json_set_text(edit->spec, "host", edit->model->settings->host_name);
}

/*
 * The model's and the decoder's faults start with the key of their field, if they have one. A
 * command's user knows the field by its keyword.
 */
static int name_field(const struct edit *edit)
{
	const struct error was = *edit->error;

	for (enum vdns_field field = 0; field < SPEC_FIELD_COUNT; field++) {
		const char *key = vdns_fields[field].key, *keyword = vdns_fields[field].keyword;

		if (strncmp(was.text, key, strlen(key)) != 0 || was.text[strlen(key)] != ':')
			continue;
		if (keyword && !edit->request->run)
			error_format(edit->error, 0, "%s%s", keyword, was.text + strlen(key));
		return error_in_field(edit->error, keyword);
	}
	return -EINVAL;
}

static int refuse(const struct edit *edit, const char *fault)
{
	error_format(edit->error, 0, "%s", fault);
	return name_field(edit);
}

/* `records` is how many the server had that was to be removed. */
static int refuse_removal(const struct edit *edit, const struct vdns_object *broken, size_t records)
{
	const char *name = vdns_text(broken, FIELD_DNS_NAME), *type = vdns_text(broken, FIELD_TYPE);
	const char *removed =
		edit->old ? vdns_short_name_of(edit->old) : edit_argument(edit, "name");

	if (broken->kind != VDNS_RECORD)
		return error_set(edit->error,
				 "%s %s still refers to %s %s. Change or delete the %s first.",
				 vdns_kinds[broken->kind].word, vdns_short_name_of(broken),
				 word_of(edit), removed, vdns_kinds[broken->kind].word);
	if (broken->parent)
		return error_set(
			edit->error,
			"record %s %s of vdns %s still refers to vdns %s. Delete the record first.",
			name, type, vdns_short_name_of(broken->parent), removed);
	return error_set(edit->error,
			 "Server %s still has %zu record%s (%s %s%s). Delete %s first, or add "
			 "`recursive`.",
			 edit_argument(edit, "name"), records, records == 1 ? "" : "s", name, type,
			 records == 1 ? "" : ", ...", records == 1 ? "it" : "them");
}

static int check_for_new_errors(const struct edit *edit, const vdns_objects *copies)
{
	const struct vdns_object *broken;
	size_t records = 0;

	if (edit->old) {
		vdns_for_each_in (member, &edit->old->members, of_view)
			records += member->kind == VDNS_RECORD && !vdns_is_registered(member);
	}
	broken = vdns_resolve(edit->model);
	vector_for_each (copy, copies) {
		if (vdns_is_invalid(*copy))
			return refuse(edit, (*copy)->diagnostic);
	}
	if (!broken)
		return 0;
	if (!copies->count && edit->request->kind != VDNS_RECORD)
		return refuse_removal(edit, broken, records);
	if (broken->kind == VDNS_RECORD)
		return error_set(edit->error, "this change would break record %s %s of vdns %s: %s",
				 vdns_text(broken, FIELD_DNS_NAME), vdns_text(broken, FIELD_TYPE),
				 vdns_short_name(vdns_text(broken, FIELD_PARENT_KEY)),
				 broken->diagnostic);
	return error_set(edit->error, "this change would break %s %s: %s",
			 vdns_kinds[broken->kind].word, vdns_short_name_of(broken),
			 broken->diagnostic);
}

/* The model is left as it was, but not resolved. */
static int dry_run(const struct edit *edit)
{
	AUTO_VECTOR vdns_objects copies = { 0 }, removed = { 0 };
	int err;

	vector_for_each (change, &edit->changes) {
		AUTO_PUT json_object *json =
			change->object ? vdns_encode(change->object, NULL) : NULL;

		if (change->old)
			vector_push(&removed, (struct vdns_object *)change->old);
		if (json)
			vector_push(&copies, vdns_decode(change->object->kind, json, ""));
	}
	vector_for_each (old, &removed)
		vdns_model_remove(edit->model, *old);
	vector_for_each (copy, &copies)
		vdns_model_add(edit->model, vdns_origin(edit->model, DRY_RUN_ORIGIN), *copy);
	err = check_for_new_errors(edit, &copies);
	vector_for_each (copy, &copies)
		vdns_model_remove(edit->model, *copy);
	vector_for_each (old, &removed)
		vdns_model_add(edit->model, (*old)->origin, *old);
	return err;
}

struct vdns_storage *edit_storage_of(const struct edit *edit, const struct vdns_object *object)
{
	AUTO_FREE char *title = NULL;

	vector_for_each (storage, edit->storages) {
		if (storage->origin == object->origin && !object->is_from_kubevirt)
			return storage;
	}
	title = vdns_title(object);
	/* Installed copies of the libvirt hook match "change it there". */
	error_format(edit->error, 0, "%s comes from %s; change it there", title,
		     object->is_from_kubevirt ? "KubeVirt" : object->origin->name);
	return NULL;
}

static struct vdns_storage *choose_storage(const struct edit *edit)
{
	vector_for_each (storage, edit->storages) {
		int err = edit->rests_on_libvirt && storage->origin->is_remote
				  ? -ENOENT
				  : storage->probe(storage->context, edit->error);

		if (err == -ENOENT)
			continue;
		edit->request->is_storage_at_fault = err;
		return err ? NULL : storage;
	}
	return NULL;
}

/* An object of the operator's takes the place of these. */
static bool yields(const struct edit *edit, const struct vdns_object *object)
{
	return vdns_is_default(edit->model, object) || object->created == CREATED_LAST ||
	       (vdns_is_openstacks(object) && object->kind != VDNS_VM);
}

static int refuse_taken_link(const struct edit *edit, const char *dev,
			     const struct vdns_object *holder)
{
	return error_set(
		edit->error,
		"%s is already the link of vm %s. Give another dev, or change that VM first.", dev,
		vdns_short_name_of(holder));
}

static int check_conflicts(const struct edit *edit, const struct vdns_object *candidate)
{
	const struct vdns_object *known =
		vdns_find(edit->model, candidate->kind, vdns_key(candidate));
	uint32_t ifindex = edit_argument(edit, "dev") && vm_is_local(edit->model, candidate)
				   ? if_nametoindex(vdns_text(candidate, FIELD_DEV))
				   : 0;
	AUTO_VECTOR vdns_objects vms = { 0 };

	if (known && known != edit->old && !yields(edit, known))
		return error_set(edit->error, "%s %s exists already", word_of(edit),
				 vdns_short_name_of(known));
	if (ifindex)
		vms = vdns_index_get(&edit->model->index, INDEX_NEEDS_LINK);
	vector_for_each (vm, &vms) {
		if ((*vm)->ifindex == ifindex && *vm != edit->old)
			return refuse_taken_link(edit, vdns_text(candidate, FIELD_DEV), *vm);
	}
	return 0;
}

static void note_former_domain(const struct edit *edit, const struct vdns_object *server)
{
	const struct vdns_object *known = vdns_find(edit->model, VDNS_SERVER, vdns_key(server));

	if (known && vdns_field_differs(known, server, FIELD_DOMAIN))
		vdns_domain(known, edit->request->former_domain);
}

int edit_replace(struct edit *edit)
{
	struct vdns_object *old = edit->old, *candidate;

	if (complete_references(edit))
		return name_field(edit);
	if (!edit->storage)
		edit->storage = old ? edit_storage_of(edit, old) : choose_storage(edit);
	if (!edit->storage)
		return -EINVAL;
	if (old)
		vdns_note_refined(edit->json, old, edit->request->arguments);
	add_times(edit, edit->storage->origin);
	candidate = vdns_decode(edit->request->kind, edit->json, "");
	candidate->origin = edit->storage->origin;
	vector_push(&edit->changes, (struct vdns_change){ old ? xstrdup(vdns_text(old, FIELD_ID))
							      : vdns_make_id(candidate),
							  old, candidate });
	if (candidate->is_refused)
		return refuse(edit, vdns_text(candidate, FIELD_FAULT));
	vector_push(&edit->request->stored, xstrdup(vdns_key(candidate)));
	if (candidate->kind == VDNS_SERVER)
		note_former_domain(edit, candidate);
	return check_conflicts(edit, candidate);
}

int edit_delete(struct edit *edit, struct vdns_object *object)
{
	if (!edit_storage_of(edit, object))
		return -EINVAL;
	vector_push(&edit->changes,
		    (struct vdns_change){ xstrdup(vdns_text(object, FIELD_ID)), .old = object });
	return 0;
}

vdns_objects edit_find_orphans(const struct edit *edit, const char *server)
{
	AUTO_FREE char *key = vdns_whole_name(server, vdns_kinds[VDNS_SERVER].name_parts, NULL);
	vdns_objects orphans = { 0 };

	vdns_for_each (record, edit->model, VDNS_RECORD) {
		if (!record->parent && !strcmp(vdns_text(record, FIELD_PARENT_KEY), key))
			vector_push(&orphans, record);
	}
	return orphans;
}

vdns_objects edit_find_refused(const struct edit *edit, const struct vdns_object *server)
{
	AUTO_VECTOR vdns_objects referrers =
		vdns_index_get(&edit->model->index, hash_text(vdns_key(server), VDNS_SERVER));
	vdns_objects refused = { 0 };

	vector_for_each (each, &referrers) {
		if ((*each)->kind == VDNS_RECORD && (*each)->parent == server && !(*each)->server &&
		    edit_storage_of(edit, *each))
			vector_push(&refused, *each);
	}
	return refused;
}

static int write_changes(const struct edit *edit, const struct vdns_storage *storage)
{
	AUTO_VECTOR vdns_changes own = { 0 };
	bool has_new = false;
	int err;

	vector_for_each (change, &edit->changes) {
		if ((change->old ? change->old : change->object)->origin != storage->origin)
			continue;
		vector_push(&own, *change);
		has_new |= !change->old;
	}
	if (!own.count)
		return 0;
	err = (has_new || edit->is_all_or_nothing) && own.count > 1 && !storage->replace_all
		      ? staged_write(storage, edit->model, &own, edit->error)
		      : vdns_storage_write(storage, edit->model, &own, edit->error);
	edit->request->is_storage_at_fault = err;
	for (size_t i = 0; !err && i < own.count; i++)
		vdns_log_change(&own.items[i], edit->request->caller);
	if (err && own.count > 1 && !storage->replace_all)
		log_warning("storing %zu changes by %s failed, and only some of them may have been "
			    "made: %s",
			    own.count, edit->request->caller, edit->error->text);
	return err;
}

int edit_commit(struct edit *edit, int err)
{
	if (!err)
		err = dry_run(edit);
	for (size_t i = 0; !err && i < edit->storages->count; i++)
		err = write_changes(edit, &edit->storages->items[i]);
	vdns_changes_free(&edit->changes);
	edit->storage = NULL;
	return err;
}

/* What VMs have registered goes with them, and with their server. */
static int remove_registered(struct edit *edit)
{
	const struct vdns_object *old = edit->old;
	const struct vdns_object *server = old->kind == VDNS_VM ? old->server : old;

	if (!server || server->kind != VDNS_SERVER)
		return 0;
	vdns_for_each_in (record, &server->members, of_view) {
		if (vdns_is_registered(record) &&
		    (old == server || !strcmp(vdns_text(record, FIELD_VM), vdns_key(old))) &&
		    edit_storage_of(edit, record) && edit_delete(edit, record))
			return -EINVAL;
	}
	return 0;
}

/*
 * What else refers to a server is not its own, and would get another DNS if it were removed.
 * libvirt's and OpenStack's records go back to their own server of that name.
 */
static int remove_old(struct edit *edit)
{
	if (edit->old->kind == VDNS_SERVER &&
	    json_get_bool(edit->request->arguments, "recursive")) {
		vdns_for_each (record, edit->model, VDNS_RECORD) {
			if (record->parent == edit->old && !vdns_is_libvirts(record) &&
			    !vdns_is_openstacks(record) && edit_delete(edit, record))
				return -EINVAL;
		}
	} else if (remove_registered(edit)) {
		return -EINVAL;
	}
	return edit_delete(edit, edit->old);
}

int edit_remove(struct edit *edit)
{
	return edit_commit(edit, remove_old(edit));
}

/* A file cannot know a VM's next tap, so this host keeps that beside it. */
static bool is_only_binding(const struct edit *edit)
{
	const struct vdns_object *vm = edit->old;

	vector_for_each (storage, edit->storages) {
		if (storage->origin == vm->origin)
			return false;
	}
	for (enum vdns_field field = 0; field < SPEC_FIELD_COUNT; field++) {
		const char *keyword = vdns_fields[field].keyword;

		if (keyword && edit_argument(edit, keyword) && field != FIELD_DEV &&
		    !is_part_of_key(field) && vdns_kind_has(VDNS_VM, field))
			return false;
	}
	return !vm->origin->is_kept;
}

static int bind_vm_of_file(const struct edit *edit, const char *dev)
{
	uint32_t ifindex = if_nametoindex(dev);

	if (edit->old->nic)
		return error_set(edit->error,
				 "vm %s gets its link from libvirt, so its dev cannot be set",
				 vdns_short_name_of(edit->old));
	if (!ifindex)
		return error_set(edit->error, "there is no link %s on this host", dev);
	vdns_for_each (vm, edit->model, VDNS_VM) {
		if (vm->ifindex == ifindex && vm != edit->old)
			return refuse_taken_link(edit, dev, vm);
	}
	edit->model->given_vm = edit->old;
	edit->model->given_ifindex = ifindex;
	edit->model->must_bind = true;
	return 0;
}

/* A copy of libvirt's VM goes on taking these from the domain. */
static void drop_live_fields(const struct edit *edit)
{
	static const enum vdns_field live[] = { FIELD_DEV, FIELD_HOST, FIELD_ADDRESSES,
						FIELD_LEASED };

	for (size_t i = 0; i < ARRAY_SIZE(live); i++)
		json_object_object_del(edit->spec, vdns_fields[live[i]].key);
}

static int add_object(struct edit *edit)
{
	int err;

	edit_apply_arguments(edit);
	err = edit_commit(edit, edit_replace(edit));
	if (!err && edit->rests_on_libvirt && edit->storages->count > 1)
		vector_push(&edit->request->warnings,
			    xformat("%s %s is not shared with other hosts, since it refers to this "
				    "host's libvirt.",
				    word_of(edit),
				    vdns_short_name(edit->request->stored.items[0])));
	return err;
}

/* Installed copies of the libvirt hook match "there is no such vm". */
static int refuse_missing(const struct edit *edit)
{
	struct vdns_selector anywhere = edit->request->selector;
	struct vdns_object *other;

	anywhere.network = NULL;
	if (vdns_select(edit->model, &anywhere, &other, edit->error) || !other)
		return error_set(edit->error,
				 "there is no such %s: %s%s%s. See `wirednsctl %s show`.",
				 word_of(edit), anywhere.name, anywhere.mac ? " with mac " : "",
				 anywhere.mac ? anywhere.mac : "", word_of(edit));
	return error_set(
		edit->error, "there is no such %s in network %s: %s is in network %s.%s",
		word_of(edit), edit->request->selector.network, anywhere.name,
		vdns_short_name(vdns_text(other, FIELD_PARENT_KEY)),
		edit->request->verb == VERB_SET ? " To move it, delete it and add it again." : "");
}

/* Records outlive a server that was libvirt's, or a file's. */
static int remove_orphans(struct edit *edit)
{
	const char *name = edit_argument(edit, "name");
	AUTO_VECTOR vdns_objects orphans = edit_find_orphans(edit, name);

	if (!orphans.count)
		return refuse_missing(edit);
	if (!json_get_bool(edit->request->arguments, "recursive"))
		return error_set(edit->error,
				 "vdns %s no longer exists, but its records do. To delete them, "
				 "add `recursive`.",
				 name);
	vector_for_each (record, &orphans) {
		if (edit_delete(edit, *record))
			return -EINVAL;
	}
	return 0;
}

int edit_object(struct edit *edit)
{
	const char *dev = edit_argument(edit, "dev");

	if (edit->request->verb == VERB_ADD)
		return add_object(edit);
	if (vdns_select(edit->model, &edit->request->selector, &edit->old, edit->error))
		return -EINVAL;
	if (!edit->old && edit->request->kind == VDNS_SERVER && edit->request->verb == VERB_DEL)
		return edit_commit(edit, remove_orphans(edit));
	if (!edit->old)
		return refuse_missing(edit);
	/*
	 * After a migration the VM is the other host's, and not for this one to delete. Installed
	 * copies of the libvirt hook match "of this host".
	 */
	if (edit->request->selector.mac && !vm_is_local(edit->model, edit->old))
		return error_set(edit->error,
				 "%s is not a VM of this host, so it was not deleted. Leave out "
				 "`mac` to delete it anyway.",
				 vdns_short_name_of(edit->old));
	if (edit->request->verb == VERB_DEL)
		return dev && (!vm_is_local(edit->model, edit->old) ||
			       strcmp(dev, vdns_text(edit->old, FIELD_DEV)) != 0)
			       ? error_set(edit->error,
					   "vm %s is not on %s of this host, so it was not "
					   "deleted. Leave out `dev` to delete it anyway.",
					   vdns_short_name_of(edit->old), dev)
			       : edit_remove(edit);
	if (dev && is_only_binding(edit))
		return bind_vm_of_file(edit, dev);
	vdns_encode_spec(edit->old, edit->spec);
	if (edit->old->created == CREATED_LAST)
		drop_live_fields(edit);
	if (yields(edit, edit->old)) {
		vdns_note_refined(edit->json, edit->old, edit->request->arguments);
		edit->rests_on_libvirt = vdns_rests_on_libvirt(edit->old);
		edit->old = NULL;
	}
	edit_apply_arguments(edit);
	return edit_commit(edit, edit_replace(edit));
}
