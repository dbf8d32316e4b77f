#include "sources/ddns/tenant_copy.h"

#include "core/store/answer.h"
#include "core/store/next_server.h"
#include "sources/vdns/model/name_set.h"
#include "sources/vdns/model/registered.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/model/view.h"

#define ABANDONED_MAX 32

static bool is_stored(const struct tenant_copy *copy, const struct vdns_object *record)
{
	vector_for_each (storage, copy->edit->storages) {
		if (storage->origin == record->origin)
			return true;
	}
	return false;
}

static bool is_senders(const struct tenant_copy *copy, const struct vdns_object *record)
{
	return copy->vm && !strcmp(vdns_text(record, FIELD_VM), vdns_key(copy->vm));
}

static enum record_holder holder_of(const struct tenant_copy *copy,
				    const struct vdns_object *record)
{
	if (copy->vm)
		return is_stored(copy, record) && is_senders(copy, record) ? HELD_BY_US
									   : HELD_BY_OTHER;
	if (vdns_is_guests_name(record))
		return HELD_LOOSELY;
	return is_stored(copy, record) ? HELD_BY_US : HELD_BY_OTHER;
}

static bool is_leftover(const struct tenant_copy *copy, const struct vdns_object *record,
			bool is_updated)
{
	const struct vdns_model *model = copy->edit->model;

	if (!is_stored(copy, record))
		return false;
	if (!vdns_is_registered(record))
		return !copy->vm && is_updated;
	if (is_updated || is_senders(copy, record))
		return true;
	return copy->leftovers.count < ABANDONED_MAX &&
	       !vdns_find(model, VDNS_VM, vdns_text(record, FIELD_VM));
}

static void copy_object(struct tenant_copy *copy, struct vdns_object *object,
			struct hashmap *stored_names)
{
	AUTO_VECTOR struct static_record parsed = { 0 };
	struct draft_record record = { .holder = holder_of(copy, object) };
	struct draft_name *name;
	struct error ignored;

	if (static_record_of(&parsed, object, &ignored))
		return;
	name = draft_find(copy->draft, parsed.name);
	if (object->is_staged ||
	    (vdns_is_registered(object) && !registered_is_current(copy->edit->model, object))) {
		if (is_leftover(copy, object, name && name->is_updated))
			vector_push(&copy->leftovers, object);
		return;
	}
	copy->registered += !name && is_senders(copy, object);
	if (record.holder == HELD_BY_US && !name_set_has(stored_names, parsed.name))
		name_set_add(stored_names, parsed.name);
	/* A delegation to an address or to a server has no data of its own: see copy_served(). */
	if (!name || parsed.is_to_address || parsed.is_to_server)
		return;
	record.record = (struct record){
		.rdata = parsed.rdata.items,
		.ttl = (uint32_t)vdns_number(vdns_has(object, FIELD_TTL) ? object : copy->server,
					     FIELD_TTL),
		.type = parsed.type,
		.length = (uint16_t)parsed.rdata.count
	};
	if (!vdns_has(object, FIELD_TTL) && !vdns_has(copy->server, FIELD_TTL))
		record.record.ttl = copy->edit->model->settings->default_ttl;
	record.object = is_stored(copy, object) ? object : NULL;
	record.source = copy->vm ? "elsewhere" : draft_keep_text(copy->draft, object->origin->name);
	draft_put(copy->draft, name, record);
}

/* What no record object explains is made by the server itself. */
static void copy_served(const struct tenant_copy *copy, struct draft_name *name,
			const struct claim *claim, enum record_holder holder)
{
	size_t objects = name->records.count;

	claim_for_each (rrset, claim) {
		rrset_for_each (rdata, rrset) {
			struct draft_record record = { rrset_record(name->name, rrset, rdata),
						       holder, true,
						       .source = "a VM or another object" };
			bool is_known = is_next_server(claim, rrset);

			for (size_t i = 0; i < objects; i++) {
				struct draft_record *known = &name->records.items[i];

				if (holder == HELD_LOOSELY
					    ? known->record.type == rrset->type
					    : records_equal(&known->record, &record.record))
					is_known = known->is_served = true;
			}
			if (!is_known)
				draft_put(copy->draft, name, record);
		}
	}
}

static void note_others_below(const struct draft *draft, const uint8_t *name)
{
	while (*name) {
		struct draft_name *above = draft_find(draft, name = name_parent(name));

		if (above)
			above->has_others_below = true;
	}
}

static void copy_view(const struct tenant_copy *copy, const struct view_job *view,
		      const struct hashmap *stored_names)
{
	vector_for_each (each, &view->records->names) {
		struct draft_name *name = draft_find(copy->draft, each->name);

		if (name)
			copy_served(copy, name, each->claim, HELD_BY_OTHER);
		if (!name_set_has(stored_names, each->name))
			note_others_below(copy->draft, each->name);
	}
	vector_for_each (each, &view->zones->names) {
		struct draft_name *name = draft_find(copy->draft, each->name);

		if (name)
			copy_served(copy, name, each->claim, HELD_LOOSELY);
	}
}

static void copy_refused(const struct tenant_copy *copy)
{
	AUTO_VECTOR vdns_objects refused = edit_find_refused(copy->edit, copy->server);

	vector_for_each (object, &refused) {
		struct static_record head;
		struct draft_name *name = static_record_head(&head, *object)
						  ? draft_find(copy->draft, head.name)
						  : NULL;

		if (name)
			draft_put(copy->draft, name,
				  (struct draft_record){ { .type = head.type },
							 HELD_REFUSED,
							 .source = vdns_text(*object, FIELD_DATA),
							 .object = *object });
	}
}

static bool has_zone(const struct view_job *view, const uint8_t *apex)
{
	vector_for_each (each, &view->zones->names) {
		if (name_equal(each->name, apex) && claim_find(each->claim, DNS_SOA))
			return true;
	}
	return false;
}

int tenant_copy_fill(struct tenant_copy *copy)
{
	const struct vdns_model *model = copy->edit->model;
	AUTO_VECTOR vdns_objects link_local = { 0 };
	struct view_job view = { model, copy->server, &link_local, (char[]){ "" },
				 .is_complete = true };
	struct hashmap stored_names = { 0 };
	bool is_there;

	vdns_for_each (service, model, VDNS_LINK_LOCAL) {
		if (service->is_active)
			vector_push(&link_local, service);
	}
	view_build(&view);
	is_there = has_zone(&view, copy->draft->message->zone);
	vdns_for_each_in (member, &copy->server->members, of_view) {
		if (member->kind == VDNS_RECORD)
			copy_object(copy, member, &stored_names);
	}
	copy_view(copy, &view, &stored_names);
	if (!copy->vm)
		copy_refused(copy);
	name_set_free(&stored_names);
	changeset_free(view.records);
	changeset_free(view.zones);
	return is_there ? 0 : draft_fail(copy->draft, DNS_NOTAUTH, "the zone is no longer served");
}
