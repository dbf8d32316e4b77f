#include "sources/ddns/tenant_zone.h"

#include "lib/base/random.h"
#include "sources/ddns/tenant_copy.h"
#include "sources/vdns/component.h"
#include "sources/vdns/model/registered.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/model/view.h"

#define REGISTERED_MAX 16

struct job {
	struct vdns_request request;
	struct transaction *transaction;
};

static int find_server(struct tenant_copy *copy, const struct transaction *transaction)
{
	if (!vdns_model_has_synced(copy->edit->model))
		return draft_fail(copy->draft, DNS_SERVFAIL, "the zone has not been read yet");
	vdns_for_each (server, copy->edit->model, VDNS_SERVER) {
		if (server->view == transaction->view)
			copy->server = server;
	}
	if (!copy->server)
		return draft_fail(copy->draft, DNS_NOTAUTH, "the zone is no longer served");
	if (!transaction->vm_link)
		return 0;
	if (!vdns_is_on(copy->server, FIELD_DYNAMIC))
		return draft_fail(copy->draft, DNS_REFUSED,
				  "the update is not signed, and the vdns has dynamic off");
	vdns_for_each_in (member, &copy->server->members, of_view) {
		if (member->kind == VDNS_VM && member->ifindex == transaction->vm_link)
			copy->vm = member;
	}
	return copy->vm ? 0
			: draft_fail(copy->draft, DNS_REFUSED,
				     "the update is not signed, and did not come from a VM of this "
				     "vdns");
}

static int check_registration(const struct tenant_copy *copy, const struct draft_name *name,
			      const struct record *record)
{
	uint8_t domain[DNS_NAME_MAX], server[DNS_NAME_MAX];
	struct name_text text = name_text(name->name);
	struct draft *draft = copy->draft;

	vdns_domain(copy->server, domain);
	if (!type_is_address(record->type) && record->type != DNS_DHCID)
		return draft_fail(draft, DNS_REFUSED,
				  "%s %s: a VM may add only A, AAAA and DHCID records", text.text,
				  type_text(record->type).text);
	if (!name_equal(name_parent(name->name), domain) || !label_is_host_name(name->name) ||
	    (name_make_child(server, SERVER_LABEL, domain) && name_equal(name->name, server)))
		return draft_fail(draft, DNS_REFUSED,
				  "%s: a VM may add only a host name right below %s", text.text,
				  name_text(domain).text);
	if (type_is_address(record->type) && !vm_has_address(copy->vm, record->type, record->rdata))
		return draft_fail(draft, DNS_REFUSED, "%s %s: a VM may add only its own addresses",
				  text.text, type_text(record->type).text);
	vector_for_each (other, &name->records) {
		if (other->holder != HELD_BY_US)
			return draft_fail(draft, DNS_REFUSED, "%s is taken by another VM or record",
					  text.text);
	}
	return 0;
}

static int check_registrations(const struct tenant_copy *copy)
{
	size_t count = copy->registered;
	bool has_new = false;

	vector_for_each (name, &copy->draft->names) {
		vector_for_each (each, &name->records) {
			if (each->holder != HELD_BY_US || each->is_deleted)
				continue;
			count++;
			has_new |= each->is_new;
			if (each->is_added && check_registration(copy, name, &each->record))
				return -EINVAL;
		}
	}
	if (has_new && count > REGISTERED_MAX)
		return draft_fail(copy->draft, DNS_REFUSED, "a VM may register only %d records",
				  REGISTERED_MAX);
	return 0;
}

/* All that it writes must be in one storage, or it could be made in part. */
static int delete_object(struct edit *edit, struct vdns_object *object)
{
	struct vdns_storage *storage = edit_storage_of(edit, object);

	if (edit->storage && storage != edit->storage)
		return error_set(edit->error,
				 "the update's records are stored in two places: run `wirednsctl "
				 "etcd import`, or send a separate update for each");
	edit->storage = storage;
	return edit_delete(edit, object);
}

/* An update cannot say `external off`, so a record takes that from the set it joins or replaces. */
static bool is_hidden(const struct draft_name *name, const struct draft_record *added)
{
	if (added->object)
		return !vdns_is_on(added->object, FIELD_EXTERNAL);
	vector_for_each (old, &name->records) {
		if (old->object && !vdns_is_on(old->object, FIELD_EXTERNAL) &&
		    type_replaces(added->record.type, old->record.type))
			return true;
	}
	return false;
}

/* A record that only gets another TTL is made anew. */
static int add_object(struct edit *edit, const struct tenant_copy *copy, bool is_external,
		      const struct draft_record *each)
{
	const struct record *record = &each->record;
	AUTO_FREE char *data = rdata_text(record->type, record->rdata, record->length);
	AUTO_FREE char *name = xformat("%s-%08x", type_text(record->type).text, random_u32());
	json_object *spec = edit->spec;

	json_set_text(spec, vdns_fields[FIELD_NAME].key, name);
	json_set_text(spec, vdns_fields[FIELD_VDNS].key, vdns_key(copy->server));
	json_set_text(spec, vdns_fields[FIELD_DNS_NAME].key, name_text(record->owner).text);
	json_set_text(spec, vdns_fields[FIELD_TYPE].key, type_text(record->type).text);
	json_set_text(spec, vdns_fields[FIELD_DATA].key, data);
	json_set_number(spec, vdns_fields[FIELD_TTL].key, record->ttl);
	json_set_bool(spec, vdns_fields[FIELD_EXTERNAL].key, is_external);
	if (copy->vm)
		json_set_text(spec, vdns_fields[FIELD_VM].key, vdns_key(copy->vm));
	if (edit_replace(edit))
		return error_wrap(edit->error, "%s %s", name_text(record->owner).text,
				  type_text(record->type).text);
	return 0;
}

static int make_changes(struct edit *edit, const struct tenant_copy *copy)
{
	vector_for_each (name, &copy->draft->names) {
		vector_for_each (each, &name->records) {
			if (draft_record_has_changed(each) && each->object &&
			    delete_object(edit, each->object))
				return -EINVAL;
		}
	}
	/* No other host knows such a VM, so they would take its records for abandoned. */
	if (!edit->storage && copy->vm && !copy->vm->origin->is_remote &&
	    !vdns_is_libvirts(copy->vm))
		edit->storage = vdns_folder_of(edit->storages);
	vector_for_each (name, &copy->draft->names) {
		vector_for_each (each, &name->records) {
			if (draft_record_has_changed(each) && !each->is_deleted &&
			    add_object(edit, copy, !is_hidden(name, each), each))
				return -EINVAL;
		}
	}
	vector_for_each (leftover, &copy->leftovers) {
		if (edit->storage && (*leftover)->origin == edit->storage->origin &&
		    edit_delete(edit, *leftover))
			return -EINVAL;
	}
	return 0;
}

/* In the model's thread, and again if another host has written first. */
static int run(struct edit *edit)
{
	struct transaction *transaction =
		container_of(edit->request, struct job, request)->transaction;
	struct tenant_copy copy = { edit, .draft = &transaction->draft };
	int err = 0;

	if (draft_start(copy.draft, &transaction->message) || find_server(&copy, transaction) ||
	    tenant_copy_fill(&copy) || draft_apply(copy.draft) ||
	    (copy.vm && check_registrations(&copy))) {
		*edit->error = copy.draft->cause;
		err = -EINVAL;
	} else {
		free(transaction->summary);
		transaction->summary = draft_describe(copy.draft);
		edit->is_all_or_nothing = true;
		if (transaction->summary)
			err = edit_commit(edit, make_changes(edit, &copy));
		else if (edit->request->is_behind)
			err = -EINVAL; /* another host may have left it something to do */
	}
	/* Nobody would read the warnings about each of them. */
	string_vector_free(&edit->request->stored);
	vector_free(&copy.leftovers);
	return err;
}

static void on_done(struct vdns_request *request)
{
	struct job *job = container_of(request, struct job, request);
	struct transaction *transaction = job->transaction;

	if (request->err && (request->is_storage_at_fault || !transaction->draft.rcode)) {
		transaction->draft.rcode =
			request->is_storage_at_fault ? DNS_SERVFAIL : DNS_REFUSED;
		transaction->draft.cause = request->error;
	}
	free(job);
	transaction->done(transaction);
}

void tenant_zone_update(struct transaction *transaction)
{
	struct job *job = xzalloc(sizeof(*job));

	*job = (struct job){ { .kind = VDNS_RECORD,
			       .verb = VERB_SET,
			       .done = on_done,
			       .caller = "UPDATE",
			       .run = run },
			     transaction };
	vdns_submit(transaction->env, &job->request);
}
