#include "sources/vdns/edit_records.h"

#include <strings.h>

#include "core/store/claim.h"
#include "lib/base/random.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/model/unserved.h"

/* A command's name and type, and what its server has there. */
struct record_set {
	struct edit *edit;
	const struct vdns_object *server;
	json_object *data;
	struct static_record wanted; /* with the item of `data` that was read last */
	const char *text;            /* that item, or NULL */
	vdns_objects present;        /* the records of that name, oldest first */
};

static int find_server(const struct edit *edit, const char *name, struct vdns_object **server)
{
	return vdns_select(edit->model,
			   &(struct vdns_selector){ .kind = VDNS_SERVER, .name = name }, server,
			   edit->error);
}

static int read_item(struct record_set *set, size_t index)
{
	const struct edit *edit = set->edit;

	vector_free(&set->wanted.rdata);
	set->text = set->data ? json_text_item(set->data, index) : NULL;
	return static_record_parse(&set->wanted, set->server, edit_argument(edit, "name"),
				   edit_argument(edit, "type"), set->text, edit->error);
}

/* A name that a guest chose yields to the operator's, so it is in no command's way. */
static void find_present(struct record_set *set)
{
	vdns_for_each_in (object, &set->server->members, of_view) {
		AUTO_VECTOR struct static_record record = { 0 };
		struct error ignored;

		if (object->kind == VDNS_RECORD && !vdns_is_dhcp_name(object) &&
		    (!vdns_is_registered(object) || set->edit->request->verb == VERB_DEL) &&
		    !static_record_of(&record, object, &ignored) &&
		    name_equal(record.name, set->wanted.name))
			vector_push(&set->present, object);
	}
	vector_sort(&set->present, vdns_by_age);
}

static uint16_t type_of(const struct vdns_object *record)
{
	struct error impossible;
	uint16_t type;

	return type_parse(vdns_text(record, FIELD_TYPE), &type, &impossible) ? 0 : type;
}

static bool is_wanted(const struct record_set *set, const struct vdns_object *object)
{
	const struct static_record *wanted = &set->wanted;
	AUTO_VECTOR struct static_record record = { 0 };
	struct error impossible;

	if (static_record_of(&record, object, &impossible) ||
	    (wanted->type && record.type != wanted->type))
		return false;
	if (!set->text)
		return true;
	if (wanted->is_to_server)
		return key_ends_with(object->target ? vdns_key(object->target)
						    : vdns_text(object, FIELD_DATA),
				     set->text);
	if (wanted->is_to_address)
		return record.is_to_address && ip_equal(&wanted->address, &record.address);
	return wanted->rdata.count == record.rdata.count && wanted->rdata.count &&
	       !memcmp(wanted->rdata.items, record.rdata.items, record.rdata.count);
}

static int refuse_for_file(const struct record_set *set, const struct vdns_object *record)
{
	return error_set_in(set->edit->error, "name", "%s %s comes from %s; change it there",
			    name_text(set->wanted.name).text, type_text(type_of(record)).text,
			    record->origin->name);
}

static int check_beside(const struct record_set *set, const struct vdns_object *other)
{
	if (other->is_from_zone_file && types_conflict(set->wanted.type, type_of(other)))
		return refuse_for_file(set, other);
	if (set->wanted.type != DNS_CNAME && type_of(other) != DNS_CNAME)
		return 0;
	return error_set_in(
		set->edit->error, "name",
		"%s has a record of type %s, and a name with a CNAME can have no other. %s",
		name_text(set->wanted.name).text, type_text(type_of(other)).text,
		type_replaces(set->wanted.type, type_of(other))
			? "Replace that record, or delete it first."
			: "Delete that record first.");
}

/* A CNAME that is there already may have come first, and so be served. */
static int check_hosts(const struct record_set *set)
{
	const struct vdns_object *host;

	if (set->wanted.type != DNS_CNAME ||
	    (set->present.count && type_of(set->present.items[0]) == DNS_CNAME) ||
	    !(host = vdns_host_named(set->server, set->wanted.name)))
		return 0;
	return error_set_in(set->edit->error, "name",
			    "%s is the name of %s %s, and a name with a CNAME can have no other "
			    "record. Rename or delete the %s first.",
			    name_text(set->wanted.name).text, vdns_kinds[host->kind].word,
			    vdns_short_name_of(host), vdns_kinds[host->kind].word);
}

/* Stores the item that was read last in place of `old`, with the settings of `like`. */
static int put(const struct record_set *set, struct vdns_object *old,
	       const struct vdns_object *like)
{
	struct edit *edit = set->edit;
	struct vdns_object *target = NULL;
	AUTO_FREE char *name =
		old ? xstrdup(vdns_text(old, FIELD_NAME))
		    : xformat("%s-%08x", type_text(set->wanted.type).text, random_u32());

	if (set->wanted.is_to_server && find_server(edit, set->text, &target))
		return error_in_field(edit->error, "data");
	if (like)
		vdns_encode_spec(like, edit->spec);
	edit_apply_arguments(edit);
	json_set_text(edit->spec, "name", name);
	json_set_text(edit->spec, "vdns", vdns_key(set->server));
	json_set_text(edit->spec, "data", target ? vdns_key(target) : set->text);
	edit->old = old;
	return edit_replace(edit);
}

static int add_record(struct record_set *set)
{
	struct vdns_object *same = NULL;

	vector_for_each (object, &set->present) {
		if (is_wanted(set, *object))
			same = same ? same : *object;
		else if (check_beside(set, *object))
			return -EINVAL;
	}
	return check_hosts(set) ? -EINVAL : put(set, same, same);
}

static int find_replaced(const struct record_set *set, vdns_objects *replaced)
{
	struct edit *edit = set->edit;

	vector_for_each (object, &set->present) {
		struct vdns_storage *storage;

		if (!type_replaces(set->wanted.type, type_of(*object))) {
			if (check_beside(set, *object))
				return -EINVAL;
			continue;
		}
		if (!(storage = edit_storage_of(edit, *object)))
			return -EINVAL;
		edit->storage = edit->storage ? edit->storage : storage;
		vector_push(replaced, *object);
	}
	return 0;
}

/* Unless the command says otherwise, a set keeps its TTL and stays hidden from outside. */
static void keep_settings(const struct edit *edit, const vdns_objects *replaced)
{
	uint64_t lowest = UINT64_MAX;

	vector_for_each (old, replaced) {
		if ((*old)->is_staged)
			continue;
		if (vdns_has(*old, FIELD_TTL) && vdns_number(*old, FIELD_TTL) < lowest) {
			lowest = vdns_number(*old, FIELD_TTL);
			json_set_number(edit->spec, vdns_fields[FIELD_TTL].key, lowest);
		}
		if (!vdns_is_on(*old, FIELD_EXTERNAL))
			json_set_bool(edit->spec, vdns_fields[FIELD_EXTERNAL].key, false);
	}
}

/* Its data cannot be given, so a refused record goes only with its set. */
static int delete_refused(const struct record_set *set, bool is_replaced)
{
	AUTO_VECTOR vdns_objects refused = edit_find_refused(set->edit, set->server);
	uint16_t type = set->wanted.type;

	vector_for_each (object, &refused) {
		struct static_record record;

		if (static_record_head(&record, *object) &&
		    name_equal(record.name, set->wanted.name) &&
		    (is_replaced ? type_replaces(type, record.type)
				 : !type || type == record.type) &&
		    edit_delete(set->edit, *object))
			return -EINVAL;
	}
	return 0;
}

static int set_records(struct record_set *set)
{
	size_t count = json_text_count(set->data);
	AUTO_VECTOR vdns_objects replaced = { 0 };
	struct edit *edit = set->edit;

	if (count > 1 && set->wanted.type == DNS_CNAME)
		return error_set_in(edit->error, "data", "a name can have only one CNAME");
	if (count > FIELD_ITEMS_MAX)
		return error_set_in(edit->error, "data",
				    "in a vdns, one name and type can have at most %d records",
				    FIELD_ITEMS_MAX);
	if (find_replaced(set, &replaced) || check_hosts(set) || delete_refused(set, true))
		return -EINVAL;
	if (count == 1 && replaced.count == 1 && !replaced.items[0]->is_staged)
		return put(set, replaced.items[0], replaced.items[0]);
	keep_settings(edit, &replaced);
	for (size_t i = 0; i < count; i++) {
		if (read_item(set, i) || put(set, NULL, NULL))
			return -EINVAL;
	}
	vector_for_each (old, &replaced) {
		if (edit_delete(edit, *old))
			return -EINVAL;
	}
	return 0;
}

/* A zone file's records stay, and are an error only if there are no others. */
static int delete_records(struct record_set *set)
{
	const struct vdns_object *filed = NULL;
	struct edit *edit = set->edit;

	vector_for_each (object, &set->present) {
		if (!is_wanted(set, *object))
			continue;
		if ((*object)->is_from_zone_file)
			filed = *object;
		else if (edit_delete(edit, *object))
			return -EINVAL;
	}
	if (!set->text && delete_refused(set, false))
		return -EINVAL;
	if (filed && !edit->changes.count)
		return refuse_for_file(set, filed);
	return edit->changes.count ? 0
				   : error_set(edit->error, "%s has no such record",
					       name_text(set->wanted.name).text);
}

static bool matches(const struct edit *edit, const struct vdns_object *record,
		    enum vdns_field field)
{
	const char *given = edit_argument(edit, vdns_fields[field].keyword);

	return !given ||
	       !(field == FIELD_DATA ? strcmp : strcasecmp)(given, vdns_text(record, field));
}

/* With no server there is no domain, so a record is known only by the words that added it. */
static int delete_orphans(struct edit *edit, const char *vdns)
{
	AUTO_VECTOR vdns_objects orphans = edit_find_orphans(edit, vdns);

	vector_for_each (record, &orphans) {
		if (matches(edit, *record, FIELD_DNS_NAME) && matches(edit, *record, FIELD_TYPE) &&
		    matches(edit, *record, FIELD_DATA) && edit_delete(edit, *record))
			return -EINVAL;
	}
	if (edit->changes.count)
		return 0;
	return error_set_in(edit->error, "vdns", "there is no vdns %s%s", vdns,
			    orphans.count ? ", and none of its leftover records matches. "
					    "`wirednsctl problem show` lists them."
					  : "");
}

static int make_changes(struct record_set *set)
{
	enum vdns_verb verb = set->edit->request->verb;

	if (read_item(set, 0))
		return -EINVAL;
	find_present(set);
	if (verb == VERB_DEL)
		return delete_records(set);
	return verb == VERB_ADD ? add_record(set) : set_records(set);
}

int edit_records(struct edit *edit)
{
	struct record_set set = { edit, .data = json_get(edit->request->arguments, "data") };
	const char *vdns = edit_argument(edit, "vdns");
	enum vdns_verb verb = edit->request->verb;
	size_t count = json_text_count(set.data);
	struct vdns_object *server;
	int err;

	if ((set.data || verb != VERB_DEL) &&
	    (!edit_argument(edit, "type") || !count || (count > 1 && verb != VERB_SET)))
		return error_set(edit->error,
				 "a record needs a name, a type and data, as in: www A 192.0.2.1");
	if (find_server(edit, vdns, &server))
		return error_in_field(edit->error, "vdns");
	if (!server && verb == VERB_DEL)
		return edit_commit(edit, delete_orphans(edit, vdns));
	if (!server)
		return error_set_in(edit->error, "vdns", "there is no vdns %s", vdns);
	set.server = server;
	err = edit_commit(edit, make_changes(&set));
	vector_free(&set.wanted.rdata);
	vector_free(&set.present);
	return err;
}

static int replace_one(struct record_set *set, const struct vdns_object *record)
{
	struct edit *edit = set->edit;
	const char *data = vdns_text(record, FIELD_DATA);
	struct vdns_object *target = NULL;

	if (static_record_parse(&set->wanted, set->server, vdns_text(record, FIELD_DNS_NAME),
				vdns_text(record, FIELD_TYPE), data, edit->error))
		return -EINVAL;
	if (set->wanted.is_to_server && find_server(edit, data, &target))
		return error_in_field(edit->error, "data");
	if (target)
		json_set_text(edit->spec, "data", vdns_key(target));
	json_set_text(edit->spec, vdns_fields[FIELD_TYPE].key, type_text(set->wanted.type).text);
	find_present(set);
	vector_for_each (other, &set->present) {
		if (*other != edit->old && check_beside(set, *other))
			return -EINVAL;
	}
	return check_hosts(set) ? -EINVAL : edit_replace(edit);
}

int edit_one_record(struct edit *edit, const struct vdns_object *record)
{
	const char *vdns = vdns_text(record, FIELD_PARENT_KEY);
	struct record_set set = { edit, .server = vdns_find(edit->model, VDNS_SERVER, vdns) };
	int err = set.server ? edit_commit(edit, replace_one(&set, record))
			     : error_set_in(edit->error, "vdns", "there is no vdns %s", vdns);

	vector_free(&set.wanted.rdata);
	vector_free(&set.present);
	return err;
}
