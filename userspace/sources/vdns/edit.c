#include "sources/vdns/edit.h"

#include <ctype.h>
#include <net/if.h>

#include "lib/base/clock.h"
#include "lib/dns/ldns.h"
#include "lib/dns/wire.h"
#include "sources/vdns/model/decode.h"
#include "sources/vdns/model/resolve.h"

#define DRY_RUN_ORIGIN "this command"
#define API_NAME_HINT_MAX 40

static const char *word_of(const struct edit *edit)
{
	return vdns_kinds[edit->request->kind].word;
}

/* A reference is stored whole, so that no later object can capture it. */
static int complete_reference(const struct edit *edit, enum vdns_field field, enum vdns_kind kind,
			      const char *scope)
{
	const char *name = json_get_text(edit->spec, vdns_fields[field].key);
	struct vdns_object *found;

	if (!name || !vdns_kind_has(edit->request->kind, field))
		return 0;
	found = kind < VDNS_NETWORK ? vdns_look_up(edit->model, kind, name, scope) : NULL;
	if (!found && vdns_select(edit->model, &(struct vdns_selector){ kind, name, NULL }, &found,
				  edit->error))
		return error_wrap(edit->error, "%s", vdns_fields[field].key);
	if (found)
		json_set_text(edit->spec, vdns_fields[field].key, vdns_key(found));
	return 0;
}

static int complete_references(const struct edit *edit)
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

static bool is_part_of_key(enum vdns_kind kind, enum vdns_field field)
{
	return field == FIELD_NAME || field == FIELD_NETWORK || field == FIELD_ADDRESS ||
	       (kind == VDNS_RECORD && field == FIELD_VDNS);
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

		if (!value || (edit->request->verb == VERB_SET && is_part_of_key(kind, field)))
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

static void add_times(const struct edit *edit, const struct vdns_origin *origin)
{
	const struct vdns_object *old = edit->old;
	enum vdns_kind kind = edit->request->kind;

	if (!old)
		json_set_number(edit->spec, vdns_fields[FIELD_CREATED].key, clock_unix_us());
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

/* Its name in a storage has letters and digits from its key, for people, and then a hash. */
static char *make_id(const struct vdns_object *object)
{
	const char *key = vdns_key(object);
	const char *last = strrchr(key, ':') ? strrchr(key, ':') + 1 : key;
	unsigned char digest[LDNS_SHA256_DIGEST_LENGTH];
	char hint[API_NAME_HINT_MAX + 1] = "x";
	size_t length = 0;

	for (; *last && length < API_NAME_HINT_MAX; last++) {
		if (isalnum((unsigned char)*last))
			hint[length++] = (char)tolower((unsigned char)*last);
		else if (length)
			hint[length++] = '-';
	}
	ldns_sha256((const unsigned char *)key, (unsigned)strlen(key), digest);
	return xformat("%s %s-%08x%08x", vdns_kinds[object->kind].kind, hint, wire_get_u32(digest),
		       wire_get_u32(digest + 4));
}

static int check_for_new_errors(const struct edit *edit, const struct vdns_object *candidate,
				const struct vdns_object *broken)
{
	if (candidate && vdns_is_invalid(candidate))
		return error_set(edit->error, "%s", candidate->diagnostic);
	if (!broken)
		return 0;
	if (!candidate)
		return error_set(edit->error, "%s %s still refers to it",
				 vdns_kinds[broken->kind].word, vdns_key(broken));
	return error_set(edit->error, "for %s %s that would mean: %s",
			 vdns_kinds[broken->kind].word, vdns_key(broken), broken->diagnostic);
}

/* `candidate` is NULL for a deletion. The model is left as it was, but not resolved. */
static int dry_run(const struct edit *edit, const struct vdns_object *candidate)
{
	struct vdns_object *copy = candidate ? vdns_decode(candidate->kind, edit->json, "") : NULL;
	int err;

	if (edit->old)
		vdns_model_remove(edit->model, edit->old);
	if (copy)
		vdns_model_add(edit->model, vdns_origin(edit->model, DRY_RUN_ORIGIN), copy);
	err = check_for_new_errors(edit, copy, vdns_resolve(edit->model));
	if (copy)
		vdns_model_remove(edit->model, copy);
	if (edit->old)
		vdns_model_add(edit->model, edit->old->origin, edit->old);
	return err;
}

struct vdns_storage *edit_storage_of(const struct edit *edit, const struct vdns_object *object)
{
	vector_for_each (storage, edit->storages) {
		if (storage->origin == object->origin && !object->is_from_kubevirt)
			return storage;
	}
	error_format(edit->error, 0, "%s %s comes from %s; change it there", word_of(edit),
		     vdns_key(object),
		     object->is_from_kubevirt ? "KubeVirt" : object->origin->name);
	return NULL;
}

static struct vdns_storage *choose_storage(const struct edit *edit)
{
	vector_for_each (storage, edit->storages) {
		int err = storage->probe(storage->context, edit->error);

		if (err != -ENOENT)
			return err ? NULL : storage;
	}
	return NULL;
}

static int replace(const struct edit *edit, struct vdns_storage *storage,
		   const struct vdns_object *object)
{
	AUTO_FREE char *id = edit->old ? xstrdup(vdns_text(edit->old, FIELD_ID)) : make_id(object);
	struct vdns_change change = { id, edit->old, object };

	return vdns_storage_write(storage, edit->model, &(vdns_changes){ &change, 1, 1 },
				  edit->error);
}

static int check_conflicts(const struct edit *edit, const struct vdns_object *candidate)
{
	const struct vdns_object *known =
		vdns_find(edit->model, candidate->kind, vdns_key(candidate));
	uint32_t ifindex = edit_argument(edit, "dev") && vm_is_local(edit->model, candidate)
				   ? if_nametoindex(vdns_text(candidate, FIELD_DEV))
				   : 0;
	AUTO_VECTOR vdns_objects vms = { 0 };

	if (known && known != edit->old && !vdns_is_default(edit->model, known))
		return error_set(edit->error, "%s %s exists already", word_of(edit),
				 vdns_key(known));
	if (ifindex)
		vms = vdns_index_get(&edit->model->index, INDEX_NEEDS_LINK);
	vector_for_each (vm, &vms) {
		if ((*vm)->ifindex == ifindex && *vm != edit->old)
			return error_set(edit->error, "%s is the link of %s",
					 vdns_text(candidate, FIELD_DEV), vdns_key(*vm));
	}
	return 0;
}

int edit_store(struct edit *edit)
{
	struct vdns_storage *storage =
		edit->old ? edit_storage_of(edit, edit->old) : choose_storage(edit);
	AUTO_FREE struct vdns_object *candidate = NULL;

	if (!storage || complete_references(edit))
		return -EINVAL;
	add_times(edit, storage->origin);
	candidate = vdns_decode(edit->request->kind, edit->json, "");
	candidate->origin = storage->origin;
	if (candidate->is_refused)
		return error_set(edit->error, "%s", vdns_text(candidate, FIELD_FAULT));
	if (check_conflicts(edit, candidate) || dry_run(edit, candidate))
		return -EINVAL;
	return replace(edit, storage, candidate);
}

int edit_delete_old(struct edit *edit)
{
	struct vdns_storage *storage = edit_storage_of(edit, edit->old);

	return !storage || dry_run(edit, NULL) ? -EINVAL : replace(edit, storage, NULL);
}

int edit_object(struct edit *edit)
{
	const char *dev = edit_argument(edit, "dev");

	if (edit->request->verb == VERB_ADD) {
		edit_apply_arguments(edit);
		return edit_store(edit);
	}
	if (vdns_select(edit->model, &edit->request->selector, &edit->old, edit->error))
		return -EINVAL;
	if (!edit->old)
		return error_set(edit->error, "there is no such %s", word_of(edit));
	/* After a migration the VM is the other host's, and not for this one to delete. */
	if (edit->request->verb == VERB_DEL)
		return dev && (!vm_is_local(edit->model, edit->old) ||
			       strcmp(dev, vdns_text(edit->old, FIELD_DEV)) != 0)
			       ? error_set(edit->error, "it is not on %s of this host", dev)
			       : edit_delete_old(edit);
	vdns_encode_spec(edit->old, edit->spec);
	if (vdns_is_default(edit->model, edit->old))
		edit->old = NULL;
	edit_apply_arguments(edit);
	return edit_store(edit);
}
