#include "sources/ddns/host_zone.h"

#include "core/store/answer.h"
#include "sources/files/added_storage.h"
#include "sources/files/records_component.h"

/* With more than this below a new delegation, the loop does not look whose they are. */
#define HIDDEN_NODES_MAX 10000

struct job {
	struct transaction *transaction;
	struct draft *draft;
	struct added *added;
	struct added_turn turn;
	struct added_write write;
};

static bool is_ours(const struct job *job, const struct store_owner *owner)
{
	return !strcmp(owner->origin->name, job->write.storage->origin);
}

static void copy_rrset(struct job *job, struct draft_name *name, const struct rrset *rrset,
		       const struct store_owner *owner, bool is_served)
{
	struct draft_record copy = { .is_served = is_served };

	if (!is_ours(job, owner)) {
		AUTO_FREE char *source = store_owner_text(owner);

		copy.holder = owner->priority < PRIORITY_DEFAULT ? HELD_BY_OTHER : HELD_LOOSELY;
		copy.source = draft_keep_text(job->draft, source);
	}
	rrset_for_each (rdata, rrset) {
		copy.record = rrset_record(name->name, rrset, rdata);
		draft_put(job->draft, name, copy);
	}
}

static bool has_others_below(const struct job *job, const struct node *node, size_t *budget)
{
	if (node->has_hosts)
		return true;
	for (const struct node *child = node_first_child(node); child;
	     child = node_next_sibling(child)) {
		node_for_each_claim (claim, child) {
			if (!is_ours(job, claim_owner(claim)))
				return true;
		}
		if (!--*budget || has_others_below(job, child, budget))
			return true;
	}
	return false;
}

static int check_location(struct draft *draft, const struct location *at, const uint8_t *name)
{
	if (at->blocked || at->is_pass_through)
		return draft_fail(draft, DNS_REFUSED, "%s is %s, so it would not be served",
				  name_text(name).text,
				  at->blocked ? "blocked" : "left to the cluster's DNS");
	if (at->incomplete)
		return draft_fail(draft, DNS_SERVFAIL, "the zone has not been read yet");
	if (!at->zone || at->zone->name_length < name_length(draft->message->zone))
		return draft_fail(draft, DNS_NOTAUTH, "the zone is no longer served");
	if (at->zone->name_length > name_length(draft->message->zone))
		return draft_fail(draft, DNS_NOTZONE, "%s is in the zone %s", name_text(name).text,
				  name_text(node_name(at->zone).wire).text);
	return 0;
}

static int copy_name(struct job *job, struct draft_name *name)
{
	struct question question = { &job->transaction->env->store, .view = VIEW_HOST };
	struct location at = store_locate(&question, name->name);
	const struct node *node = at.is_exact ? at.node : NULL;
	size_t budget = HIDDEN_NODES_MAX;
	struct single_rrset room;

	if (check_location(job->draft, &at, name->name))
		return -EINVAL;
	if (at.host.list)
		copy_rrset(job, name, host_ref_rrset(&at.host, &room), at.host.list->owner, true);
	node_for_each_claim (claim, node) {
		claim_for_each (rrset, claim) {
			if (rrset->active || is_ours(job, claim_owner(claim)))
				copy_rrset(job, name, rrset, claim_owner(claim), rrset->active);
		}
	}
	name->has_others_below =
		name->may_hide_below && node && has_others_below(job, node, &budget);
	return 0;
}

static void copy_refused(struct job *job, struct draft_name *name)
{
	refused_records all = added_find_refused(job->write.storage, name_text(name->name).text);

	vector_for_each (each, &all)
		draft_put(
			job->draft, name,
			(struct draft_record){ { .ttl = each->ttl, .type = each->type },
					       HELD_REFUSED,
					       .source = draft_keep_text(job->draft, each->data) });
	refused_records_free(&all);
}

static int encode_name(struct job *job, const struct draft_name *name)
{
	struct changeset *changeset = changeset_new("", VIEW_HOST);
	struct problems problems = { .origin = "cannot store the update" };
	struct added_change change = { .name = xstrdup(name_text(name->name).text) };
	struct error *cause = &job->draft->cause;
	AUTO_VECTOR refused_records kept = { 0 };
	int err;

	vector_for_each (each, &name->records) {
		if (each->holder == HELD_REFUSED && !each->is_deleted)
			vector_push(&kept,
				    (struct refused_record){ each->record.type, each->record.ttl,
							     .data = (char *)each->source });
		if (each->holder == HELD_BY_US && !each->is_deleted)
			changeset_add(changeset, &each->record, 0);
	}
	changeset_finish(changeset, &problems);
	err = problems.count ? error_set(cause, "%s", problems.messages.items[0])
			     : added_encode(&change, changeset, &kept, cause);
	vector_push(&job->write.changes, change);
	problems_clear(&problems);
	changeset_free(changeset);
	return err;
}

static bool has_changed(const struct draft_name *name)
{
	vector_for_each (each, &name->records) {
		if (draft_record_has_changed(each))
			return true;
	}
	return false;
}

/* In the worker. */
static void make_changes(void *context)
{
	struct job *job = context;

	added_changes_free(&job->write.changes);
	vector_for_each (name, &job->draft->names) {
		if (name->is_updated)
			copy_refused(job, name);
	}
	if (draft_apply(job->draft))
		return;
	vector_for_each (name, &job->draft->names) {
		if (has_changed(name) && encode_name(job, name)) {
			job->draft->rcode = DNS_REFUSED;
			return;
		}
	}
	free(job->transaction->summary);
	job->transaction->summary = draft_describe(job->draft);
}

static void finish(struct job *job)
{
	struct transaction *transaction = job->transaction;

	if (job->write.err) {
		job->draft->rcode = DNS_SERVFAIL;
		job->draft->cause = job->write.error;
	}
	added_changes_free(&job->write.changes);
	added_end_turn(job->added);
	free(job);
	transaction->done(transaction);
}

static void begin(void *context);

static void on_committed(struct added_write *write)
{
	struct job *job = container_of(write, struct job, write);

	if (write->err == -EAGAIN)
		begin(job);
	else
		finish(job);
}

static void on_changes_made(void *context)
{
	struct job *job = context;

	job->write.done = on_committed;
	if (job->draft->rcode || !job->write.changes.count || job->transaction->env->is_closing)
		finish(job);
	else
		job->write.storage->commit(&job->write);
}

static void copy_names(void *context)
{
	struct job *job = context;

	vector_for_each (name, &job->draft->names) {
		if (job->transaction->env->is_closing || copy_name(job, name)) {
			finish(job);
			return;
		}
	}
	worker_submit(job->transaction->worker, make_changes, on_changes_made, job);
}

/* The names are copied between two of the store's updates, so they are of one version. */
static void on_begun(struct added_write *write)
{
	struct job *job = container_of(write, struct job, write);

	if (write->err)
		finish(job);
	else
		updater_submit(job->transaction->env->updater, update_new(), copy_names, job);
}

static int choose_storage(struct job *job)
{
	struct added_write *write = &job->write;

	write->storage = job->added->etcd ? job->added->etcd : job->added->folder;
	vector_for_each (name, &job->draft->names) {
		struct added_storage *storage = added_storage_for(job->added, name->name);

		if (!name->is_updated)
			continue;
		if (write->changes.count && storage != write->storage)
			return draft_fail(
				job->draft, DNS_REFUSED,
				"some of the update's names are stored in the state folder, and "
				"others in etcd: run `wirednsctl etcd import`");
		write->storage = storage;
		vector_push(&write->changes,
			    (struct added_change){ .name = xstrdup(name_text(name->name).text) });
	}
	return 0;
}

static void begin(void *context)
{
	struct job *job = context;

	added_changes_free(&job->write.changes);
	job->write.err = 0;
	job->write.done = on_begun;
	if (draft_start(job->draft, &job->transaction->message) || choose_storage(job))
		finish(job);
	else
		job->write.storage->begin(&job->write);
}

void host_zone_update(struct transaction *transaction)
{
	struct job *job = xzalloc(sizeof(*job));

	*job = (struct job){ transaction, &transaction->draft,
			     .added = added_of(transaction->env) };
	added_take_turn(job->added, &job->turn, begin, job);
}
