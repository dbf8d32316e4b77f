#include "core/resolver/shadow.h"

#include "core/store/render.h"
#include "lib/base/log.h"

/* A report shows this much of an answer. */
#define SUMMARY_SHOWN 1000

struct difference {
	uint8_t name[DNS_NAME_MAX];
	uint16_t type;
	uint64_t count;
	char *ours, *theirs;
};

struct comparison {
	struct list member;
	struct shadow *shadow;
	struct forward *forward;
	struct query query;
	uint32_t view;
};

struct shadow {
	const struct store *store;
	struct forwarder *cluster_dns;
	struct timers *timers;
	struct bucket rate;
	struct list comparisons;
	VECTOR(struct difference) differences;
	uint64_t same, different, not_ours, skipped, unanswered;
	uint8_t wire[DNS_MESSAGE_MAX];
};

static void ask_store(const struct shadow *shadow, uint32_t view, const struct query *query,
		      struct question *question, struct answer *answer)
{
	*question = (struct question){
		.store = shadow->store, .view = view, .name = query->name, .type = query->type
	};
	store_answer(question, answer);
}

static char *join(const char *rcode, string_vector *lines)
{
	byte_vector text = { 0 };

	vector_sort(lines, string_compare);
	vector_append(&text, rcode, strlen(rcode));
	vector_for_each (line, lines) {
		vector_append(&text, line == lines->items ? ": " : ", ", 2);
		vector_append(&text, *line, strlen(*line));
	}
	vector_push(&text, '\0');
	string_vector_free(lines);
	return (char *)text.items;
}

/*
 * The rcode and the answer section, less order and TTLs. Where our aliases lead outside, both
 * would ask the same servers for the rest, so with `alias_of` only that name's own record counts.
 */
static char *summarize(const struct response *response, const uint8_t *alias_of)
{
	string_vector lines = { 0 };

	vector_for_each (record, &response->sections[SECTION_ANSWER]) {
		AUTO_FREE char *data = rdata_text(record->type, record->rdata, record->length);

		/* Each server has a serial of its own. */
		if (record->type == DNS_SOA)
			*strchrnul(data, ' ') = '\0';
		if (!alias_of || name_equal(record->owner, alias_of))
			vector_push(&lines, xformat("%s %s", type_text(record->type).text, data));
	}
	return join(rcode_text(alias_of && lines.count ? DNS_NOERROR : response->rcode), &lines);
}

static void forget(struct shadow *shadow, struct difference *difference)
{
	free(difference->ours);
	free(difference->theirs);
	*difference = shadow->differences.items[--shadow->differences.count];
}

/* An agreement ends a difference, which may have come of the other's cache. */
static void note(struct shadow *shadow, const struct query *query, const char *ours,
		 const char *theirs)
{
	struct difference new = { .type = query->type, .count = 1 };
	bool is_same = !strcmp(ours, theirs);

	shadow->same += is_same;
	shadow->different += !is_same;
	vector_for_each (known, &shadow->differences) {
		if (known->type == query->type && name_equal(known->name, query->name)) {
			new.count += known->count;
			forget(shadow, known);
			break;
		}
	}
	if (is_same || shadow->differences.count == SHADOW_DIFFERENCES_MAX)
		return;
	name_copy(new.name, query->name);
	new.ours = xformat("%.*s", SUMMARY_SHOWN, ours);
	new.theirs = xformat("%.*s", SUMMARY_SHOWN, theirs);
	if (new.count == 1)
		log_warning("shadow: for %s %s wiredns would say %.200s, and the cluster's DNS "
			    "says %.200s",
			    name_text(new.name).text, type_text(new.type).text, ours, theirs);
	vector_push(&shadow->differences, new);
}

static void compare(const struct comparison *comparison, const struct response *response)
{
	const struct query *query = &comparison->query;
	struct shadow *shadow = comparison->shadow;
	struct rendering rendering = { 0 };
	struct question question;
	struct response own;
	struct answer answer;
	struct writer writer;
	AUTO_FREE char *ours = NULL, *theirs = NULL;

	ask_store(shadow, comparison->view, query, &question, &answer);
	writer_start(&writer, query, shadow->wire, sizeof(shadow->wire));
	render_answer(&writer, &question, &answer, &rendering);
	if (shadow->store->half_updated || (answer.forward_name && !answer.step_count) ||
	    response_parse(&own, shadow->wire, writer_finish(&writer, DNS_FLAG_QR, answer.rcode))) {
		shadow->skipped++;
		return;
	}
	ours = summarize(&own, answer.forward_name ? query->name : NULL);
	theirs = summarize(response, answer.forward_name ? query->name : NULL);
	note(shadow, query, ours, theirs);
	response_free(&own);
}

static void on_response(void *context, struct response *response, bool was_up UNUSED)
{
	struct comparison *comparison = context;

	if (response)
		compare(comparison, response);
	else
		comparison->shadow->unanswered++;
	list_remove(&comparison->member);
	free(comparison);
}

void shadow_compare(struct shadow *shadow, uint32_t view, const uint8_t *wire, size_t size)
{
	static const struct forward_handlers handlers = { .done = on_response };
	struct comparison *comparison;
	struct question question;
	struct answer answer;
	struct query query;

	if (query_parse(&query, wire, size) != DNS_NOERROR) {
		shadow->skipped++;
		return;
	}
	ask_store(shadow, view, &query, &question, &answer);
	if (answer.forward_name && !answer.step_count) {
		shadow->not_ours++;
		return;
	}
	if (!bucket_take(&shadow->rate, timers_now(shadow->timers), 0)) {
		shadow->skipped++;
		return;
	}
	name_copy(query.name_as_sent, query.name);
	comparison = xzalloc(sizeof(*comparison));
	*comparison = (struct comparison){ .shadow = shadow, .query = query, .view = view };
	list_append(&shadow->comparisons, &comparison->member);
	comparison->forward =
		forwarder_ask(shadow->cluster_dns, &comparison->query, &handlers, comparison);
	if (!comparison->forward)
		on_response(comparison, NULL, false);
}

json_object *shadow_report(const struct shadow *shadow)
{
	json_object *out = json_object_new_object(), *rows;

	json_set_number(out, "same", shadow->same);
	json_set_number(out, "different", shadow->different);
	json_set_number(out, "not_ours", shadow->not_ours);
	json_set_number(out, "skipped", shadow->skipped);
	json_set_number(out, "unanswered", shadow->unanswered);
	rows = json_set_array(out, "differences");
	vector_for_each (difference, &shadow->differences) {
		json_object *row = json_append_object(rows);

		json_set_text(row, "name", name_text(difference->name).text);
		json_set_text(row, "type", type_text(difference->type).text);
		json_set_number(row, "count", difference->count);
		json_set_text(row, "ours", difference->ours);
		json_set_text(row, "theirs", difference->theirs);
	}
	return out;
}

void shadow_sample(const struct shadow *shadow, struct samples *samples)
{
	sample(samples, "same", shadow ? shadow->same : 0);
	sample(samples, "different", shadow ? shadow->different : 0);
	sample(samples, "not_ours", shadow ? shadow->not_ours : 0);
	sample(samples, "skipped", shadow ? shadow->skipped : 0);
	sample(samples, "unanswered", shadow ? shadow->unanswered : 0);
	sample_row(samples, 1, NULL, shadow ? shadow->differences.count : 0);
}

struct shadow *shadow_new(const struct store *store, struct forwarder *cluster_dns,
			  struct timers *timers)
{
	struct shadow *shadow = xzalloc(sizeof(*shadow));

	shadow->store = store;
	shadow->cluster_dns = cluster_dns;
	shadow->timers = timers;
	shadow->rate.per_second = SHADOW_PER_SECOND;
	list_init(&shadow->comparisons);
	return shadow;
}

void shadow_free(struct shadow *shadow)
{
	struct list *member;

	if (!shadow)
		return;
	while ((member = list_shift(&shadow->comparisons))) {
		struct comparison *comparison = container_of(member, struct comparison, member);

		forward_cancel(comparison->forward);
		free(comparison);
	}
	vector_for_each (difference, &shadow->differences) {
		free(difference->ours);
		free(difference->theirs);
	}
	vector_free(&shadow->differences);
	free(shadow);
}
