#include "datapath/table/former.h"

#include "core/store/location.h"
#include "datapath/table/describe.h"
#include "lib/base/log.h"
#include "lib/base/slice.h"

/* A name with CLAIM_INCOMPLETE, and what the former table has at and below it. */
struct subtree {
	uint8_t name[DNS_NAME_MAX];
	char *origin;
	VECTOR(uint32_t) refs; /* the records that are still to be copied */
	changeset_vector copies;
};

struct former_table {
	const struct store *store;
	struct updater *updater;
	struct callback replaceable;
	struct event *timer;
	struct table table;
	VECTOR(struct subtree) subtrees;
	size_t next_slot;
	bool is_wanted, is_closed;
	enum {
		CHOOSING, /* at once, or a record that is deleted later would be copied back */
		WAITING,  /* most restarts end here, with the first sync */
		COPYING,
		APPLYING,
		REPLACED
	} phase;
};

static struct subtree *get_subtree(struct former_table *former, const struct node *top)
{
	struct node_name name = node_name(top);
	struct subtree made = { 0 };

	vector_for_each (subtree, &former->subtrees) {
		if (name_equal(subtree->name, name.wire))
			return subtree;
	}
	name_copy(made.name, name.wire);
	made.origin = xformat("the former daemon's %s", name_text(name.wire).text);
	vector_push(&former->subtrees, made);
	return &former->subtrees.items[former->subtrees.count - 1];
}

/* Each step returns false when its phase is over. */
static bool choose_next(struct former_table *former)
{
	const struct table *table = &former->table;
	const uint64_t *slots = table_at(table, table->shape.heap_pages * TABLE_PAGE_GRANULES);
	const struct table_name *record;
	struct subtree *subtree;
	struct location at;
	uint64_t slot;

	if (former->next_slot == (size_t)table->shape.index_pages * TABLE_PAGE_SLOTS)
		return false;
	slot = slots[former->next_slot++];
	if (!slot || (slot & SLOT_WITHDRAWN))
		return true;
	record = table_at(table, (uint32_t)slot);
	/* A record does not say which other tenants may see it. */
	if (record->view != VIEW_HOST)
		return true;
	/* A copy would make the name exist, and so hide a wildcard from the names below it. */
	if (record->flags & (NAME_MISSING | NAME_MATCHED))
		return true;
	at = store_locate(&(struct question){ .store = former->store, .view = VIEW_HOST },
			  (const uint8_t *)(record + 1));
	if (!at.incomplete || (at.is_exact && node_rrset(at.node, DNS_ANY)))
		return true;
	subtree = get_subtree(former, at.incomplete);
	vector_push(&subtree->refs, (uint32_t)slot);
	return true;
}

static void copy_answer(struct changeset *changeset, const struct table_name *record,
			const struct table_choice *choice)
{
	const struct table_answer *answer = table_answer_of(record, choice);
	const record_vector *records;
	struct response response;

	if (!choice->answer || choice->type == DNS_ANY || (answer->flags & ANSWER_EXPIRES) ||
	    answer_parse(&response, record, answer))
		return;
	records = &response.sections[SECTION_ANSWER];
	changeset->is_authoritative |= answer->flags & ANSWER_AUTHORITATIVE;
	for (size_t i = 0; i < answer->answer_count && i < records->count; i++) {
		if (name_equal(records->items[i].owner, (const uint8_t *)(record + 1)))
			changeset_add(changeset, &records->items[i], 0);
	}
	response_free(&response);
}

static struct changeset *copy_name(const struct table_name *record)
{
	const uint8_t *name = (const uint8_t *)(record + 1);
	struct changeset *changeset = changeset_new(name_text(name).text, VIEW_HOST);
	bool has_all_types = record->flags & NAME_TYPES_COMPLETE;

	changeset->priority = PRIORITY_LAST_RESORT;
	changeset->is_in_cluster_dns = !(record->flags & NAME_ONLY_OURS);
	for (size_t i = 0; i < record->choice_count; i++) {
		const struct table_choice *choice = &table_choices(record)[i];

		copy_answer(changeset, record, choice);
		has_all_types &= choice->answer != 0;
	}
	if (has_all_types)
		changeset_mark(changeset, name, CLAIM_ALL_TYPES);
	changeset_finish(changeset, &(struct problems){ .origin = "" });
	return changeset;
}

static bool copy_next(struct former_table *former)
{
	vector_for_each (subtree, &former->subtrees) {
		if (subtree->refs.count) {
			uint32_t ref = subtree->refs.items[--subtree->refs.count];

			vector_push(&subtree->copies, copy_name(table_at(&former->table, ref)));
			return true;
		}
	}
	return false;
}

static bool is_incomplete(const struct former_table *former, const struct subtree *subtree)
{
	const struct node *node = store_find(former->store, VIEW_HOST, subtree->name);

	return node && (node->flags & CLAIM_INCOMPLETE);
}

static void drop_complete_subtrees(struct former_table *former)
{
	size_t kept = 0;

	vector_for_each (subtree, &former->subtrees) {
		if (!former->is_closed && is_incomplete(former, subtree)) {
			former->subtrees.items[kept++] = *subtree;
			continue;
		}
		if (former->phase >= APPLYING) {
			struct update *update = update_new();

			update_replace_origin(update, subtree->origin, &(changeset_vector){ 0 });
			updater_submit(former->updater, update, NULL, NULL);
		}
		changeset_vector_free(&subtree->copies);
		vector_free(&subtree->refs);
		free(subtree->origin);
	}
	former->subtrees.count = kept;
}

static void on_applied(void *context)
{
	struct former_table *former = context;

	former->phase = REPLACED;
	if (former->is_closed)
		free(former);
	else
		former->replaceable.call(former->replaceable.context);
}

static void submit_copies(struct former_table *former)
{
	struct update *update = update_new();

	vector_for_each (subtree, &former->subtrees) {
		log_info("the previous daemon's answers for %s are served until their source has "
			 "been read",
			 name_text(subtree->name).text);
		update_replace_origin(update, subtree->origin, &subtree->copies);
	}
	table_destroy(&former->table);
	former->phase = APPLYING;
	updater_submit(former->updater, update, on_applied, former);
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct former_table *former = context;
	struct slice slice = slice_start(SLICE_MS);

	while (former->phase == CHOOSING ? choose_next(former) : copy_next(former)) {
		if (slice_is_over(&slice)) {
			evtimer_add(former->timer, AFTER_MS(0));
			return;
		}
	}
	if (former->phase == COPYING) {
		submit_copies(former);
		return;
	}
	former->phase = WAITING;
	if (former->is_wanted)
		former->replaceable.call(former->replaceable.context);
}

bool former_table_give_way(struct former_table *former)
{
	bool knows_more;

	former->is_wanted = true;
	drop_complete_subtrees(former);
	knows_more = former->phase == CHOOSING ? former->store->incomplete_count
					       : former->subtrees.count;
	if (former->phase < APPLYING && !knows_more) {
		evtimer_del(former->timer);
		table_destroy(&former->table);
		former->phase = REPLACED;
	} else if (former->phase == WAITING) {
		former->phase = COPYING;
		evtimer_add(former->timer, AFTER_MS(0));
	}
	return former->phase == REPLACED;
}

struct former_table *former_table_open(struct event_base *loop, const struct store *store,
				       struct updater *updater, int tables_fd,
				       struct callback replaceable)
{
	struct former_table *former;
	struct table table;

	if (!store->incomplete_count || !table_open_installed(&table, tables_fd))
		return NULL;
	table_pause_negative_answers(&table, true);
	former = xzalloc(sizeof(*former));
	*former = (struct former_table){ store, updater, replaceable, .table = table };
	former->timer = must(evtimer_new(loop, on_timer, former));
	evtimer_add(former->timer, AFTER_MS(0));
	return former;
}

void former_table_close(struct former_table *former)
{
	if (!former)
		return;
	former->is_closed = true;
	drop_complete_subtrees(former);
	vector_free(&former->subtrees);
	event_free(former->timer);
	if (former->phase < APPLYING)
		table_destroy(&former->table);
	if (former->phase != APPLYING)
		free(former);
}
