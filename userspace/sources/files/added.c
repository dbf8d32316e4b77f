#include "sources/files/added.h"

#include "core/store/answer.h"
#include "sources/files/added_copy.h"
#include "sources/files/added_etcd.h"
#include "sources/files/added_folder.h"
#include "sources/files/unserved.h"

/* One edit, from its arguments to its storage. */
struct job {
	struct added *added;
	added_done_fn *done;
	void *context;
	struct error error;
	struct record_edit edit;
	struct added_turn turn;
	struct added_write write;

	uint8_t name[DNS_NAME_MAX];
	struct record record; /* `type` and `rdata` are 0 where the command gave none */
	byte_vector rdata;
	struct changeset *changeset;
	refused_records refused; /* that stay */
};

struct added *added_open(struct env *env, const zone_names *zones)
{
	struct added *added = xzalloc(sizeof(*added));

	*added = (struct added){ env, .folder = added_folder_open(env) };
	list_init(&added->turns);
	if (etcd_of(env))
		added->etcd = added_etcd_open(env, etcd_of(env), zones);
	else if (!env->report)
		added_copy_remove(env);
	return added;
}

void added_close(struct added *added)
{
	if (!added)
		return;
	if (added->etcd)
		added->etcd->close(added->etcd);
	added->folder->close(added->folder);
	free(added);
}

const struct problems *added_problems(const struct added *added)
{
	return &added->folder->problems;
}

static void start_first_turn(struct added *added)
{
	struct added_turn *turn = container_of(added->turns.next, struct added_turn, member);

	turn->start(turn->context);
}

void added_take_turn(struct added *added, struct added_turn *turn, callback_fn *start,
		     void *context)
{
	*turn = (struct added_turn){ .start = start, .context = context };
	list_append(&added->turns, &turn->member);
	if (added->turns.next == &turn->member)
		start_first_turn(added);
}

void added_end_turn(struct added *added)
{
	list_shift(&added->turns);
	if (!list_is_empty(&added->turns) && !added->env->is_closing)
		start_first_turn(added);
}

static int parse_data(struct job *job, size_t index)
{
	const char *data = json_text_item(job->edit.data, index);

	job->rdata.count = 0;
	if (rdata_parse_target(job->record.type, data, strlen(data), &job->rdata, &job->error))
		return error_in_field(&job->error, "data");
	job->record.rdata = job->rdata.items;
	job->record.length = (uint16_t)job->rdata.count;
	return 0;
}

static int parse_edit(struct job *job, const struct record_edit *edit)
{
	size_t count = json_text_count(edit->data);
	struct record *record = &job->record;

	record->owner = job->name;
	if (!edit->name || (count ? !edit->type : edit->verb != RECORD_DEL) ||
	    (count > 1 && edit->verb != RECORD_SET))
		return error_set(&job->error, "a record needs a name, a type and data, as in: "
					      "www.example.test A 192.0.2.1");
	if (name_parse(edit->name, NULL, job->name, &job->error))
		return error_in_field(&job->error, "name");
	if (edit->type && type_parse(edit->type, &record->type, &job->error))
		return error_in_field(&job->error, "type");
	if (edit->ttl && ttl_parse(edit->ttl, &record->ttl, &job->error))
		return error_in_field(&job->error, "ttl");
	if (edit->ttl && !record->ttl)
		record->ttl = job->added->env->default_ttl;
	return count ? parse_data(job, 0) : 0;
}

static bool is_added(const struct job *job, const struct claim *claim)
{
	return !strcmp(claim_owner(claim)->origin->name, job->write.storage->origin);
}

static int refuse_for(struct job *job, const struct store_owner *other, uint16_t type)
{
	AUTO_FREE char *owner = store_owner_text(other);

	return error_set(&job->error, "%s %s comes from %s; change it there",
			 name_text(job->name).text, type_text(type).text, owner);
}

/* A record that would not be served is refused, not stored. */
static int check_conflicts(struct job *job, const struct node *node)
{
	uint16_t type = job->record.type;

	if (type == DNS_CNAME && node && (node->flags & CLAIM_APEX))
		return error_set(&job->error,
				 "%s is the top of a zone, where there can be no CNAME",
				 name_text(job->name).text);
	node_for_each_claim (claim, node) {
		claim_for_each (rrset, claim) {
			if (rrset->active && !is_added(job, claim) &&
			    claim_owner(claim)->priority == PRIORITY_ORDINARY &&
			    types_conflict(rrset->type, type))
				return refuse_for(job, claim_owner(claim), rrset->type);
		}
	}
	return 0;
}

static int explain_nothing_removed(struct job *job, const struct node *node)
{
	struct host_ref host = store_find_host(&job->added->env->store, VIEW_HOST, job->name);

	if (host.list && (!job->record.type || host_ref_type(&host) == job->record.type))
		return refuse_for(job, host.list->owner, host_ref_type(&host));
	node_for_each_claim (claim, node) {
		claim_for_each (rrset, claim) {
			if (!is_added(job, claim) &&
			    (!job->record.type || rrset->type == job->record.type))
				return refuse_for(job, claim_owner(claim), rrset->type);
		}
	}
	return error_set(&job->error, "%s has no such record", name_text(job->name).text);
}

static bool is_removed(const struct job *job, const struct record *record)
{
	const struct record *pattern = &job->record;

	if (job->edit.verb != RECORD_DEL)
		return job->edit.verb == RECORD_SET && type_replaces(pattern->type, record->type);
	if (pattern->type && pattern->type != record->type)
		return false;
	return !pattern->rdata || (pattern->length == record->length &&
				   !memcmp(pattern->rdata, record->rdata, record->length));
}

/* Copies the records that were added for the name into the changeset. Returns how many were left
 * out. */
static size_t copy_records(struct job *job, const struct claim *claim)
{
	size_t removed = 0;

	claim_for_each (rrset, claim) {
		/* A set has one TTL: the newest given, or else the one that it had. */
		if (!job->record.ttl && type_replaces(job->record.type, rrset->type) &&
		    job->edit.verb != RECORD_DEL)
			job->record.ttl = rrset->ttl;
		rrset_for_each (rdata, rrset) {
			struct record record = rrset_record(job->name, rrset, rdata);

			if (record.type == job->record.type && job->record.ttl)
				record.ttl = job->record.ttl;
			if (is_removed(job, &record))
				removed++;
			else
				changeset_add(job->changeset, &record, 0);
		}
	}
	return removed;
}

/* Its data cannot be given, so a refused record goes only with its set. Returns how many do. */
static size_t find_refused(struct job *job)
{
	refused_records all =
		added_find_refused(job->write.storage, job->write.changes.items->name);
	refused_records removed = { 0 };
	size_t count;

	vector_for_each (each, &all) {
		if ((job->edit.verb == RECORD_SET || !job->record.rdata) &&
		    is_removed(job, &(struct record){ .type = each->type }))
			vector_push(&removed, *each);
		else
			vector_push(&job->refused, *each);
	}
	count = removed.count;
	refused_records_free(&removed);
	vector_free(&all);
	return count;
}

static int add_records(struct job *job, const struct node *node)
{
	if (check_conflicts(job, node))
		return error_in_field(&job->error, "name");
	if (!job->record.ttl)
		job->record.ttl = job->added->env->default_ttl;
	for (size_t i = 0; i < json_text_count(job->edit.data); i++) {
		if (parse_data(job, i))
			return -EINVAL;
		changeset_add(job->changeset, &job->record, 0);
	}
	return 0;
}

static int build_changeset(struct job *job)
{
	const struct node *node = store_find(&job->added->env->store, VIEW_HOST, job->name);
	struct problems problems = { .origin = job->edit.verb == RECORD_SET
						       ? "cannot set the records"
						       : "cannot add the record" };
	size_t removed = find_refused(job);
	int err = 0;

	job->changeset = changeset_new("", VIEW_HOST);
	node_for_each_claim (claim, node)
		removed += is_added(job, claim) ? copy_records(job, claim) : 0;
	if (job->edit.verb == RECORD_DEL && !removed)
		return explain_nothing_removed(job, node);
	if (job->edit.verb != RECORD_DEL && add_records(job, node))
		return -EINVAL;
	changeset_finish(job->changeset, &problems);
	if (problems.count)
		err = error_set(&job->error, "%s", problems.messages.items[0]);
	problems_clear(&problems);
	return err;
}

/* Leaves the job as it was before its first try. */
static void reset(struct job *job)
{
	changeset_free(job->changeset);
	job->changeset = NULL;
	job->record = (struct record){ 0 };
	vector_free(&job->rdata);
	refused_records_free(&job->refused);
	added_changes_free(&job->write.changes);
}

static void finish(struct job *job, const struct error *error)
{
	AUTO_FREE char *warning = NULL;

	if (!error && job->edit.verb != RECORD_DEL)
		warning = why_unserved(job->added->env, job->write.storage->origin, &job->record,
				       job->edit.is_for_host);
	job->done(job->context, error, warning);
	added_end_turn(job->added);
	reset(job);
	free(job);
}

static void begin(void *context);

static void on_committed(struct added_write *write)
{
	struct job *job = container_of(write, struct job, write);

	if (write->err == -EAGAIN)
		begin(job);
	else
		finish(job, write->err ? &write->error : NULL);
}

static void on_begun(struct added_write *write)
{
	struct job *job = container_of(write, struct job, write);

	write->done = on_committed;
	if (write->err)
		finish(job, &write->error);
	else if (build_changeset(job) ||
		 added_encode(write->changes.items, job->changeset, &job->refused, &job->error))
		finish(job, &job->error);
	else
		write->storage->commit(write);
}

struct added_storage *added_storage_for(const struct added *added, const uint8_t *name)
{
	const struct node *node = store_find(&added->env->store, VIEW_HOST, name);
	AUTO_FREE char *with_refused = added->folder->get(added->folder, name_text(name).text);

	if (with_refused)
		return added->folder;
	node_for_each_claim (claim, node) {
		if (!strcmp(claim_owner(claim)->origin->name, added->folder->origin))
			return added->folder;
	}
	return added->etcd ? added->etcd : added->folder;
}

static void begin(void *context)
{
	struct job *job = context;
	struct added_write *write = &job->write;

	reset(job);
	if (parse_edit(job, &job->edit)) {
		finish(job, &job->error);
		return;
	}
	vector_push(&write->changes,
		    (struct added_change){ .name = xstrdup(name_text(job->name).text) });
	write->storage = added_storage_for(job->added, job->name);
	write->done = on_begun;
	write->storage->begin(write);
}

void added_edit(struct added *added, const struct record_edit *edit, added_done_fn *done,
		void *context)
{
	struct job *job = xzalloc(sizeof(*job));

	*job = (struct job){ added, done, context, .edit = *edit };
	added_take_turn(added, &job->turn, begin, job);
}
