#include "datapath/table/record.h"

#include "core/resolver/relay.h"
#include "core/store/footprint.h"
#include "datapath/table/expiry.h"
#include "headers/frame.h"

/* One answer in the table's layout. With no size, the daemon must be asked. */
struct rendered {
	size_t size;
	struct table_answer header;
	/* And then perhaps a table_expiry, with two bytes for each record of at least eleven. */
	uint8_t records[MESSAGE_MAX + MESSAGE_MAX / 4];
};

/* A record under way. */
struct building {
	struct record_builder *builder;
	const struct node *node;
	uint32_t view;
	uint64_t key;
	struct trace trace;
	struct query query; /* has the node's name */
	struct answer answer;

	uint16_t types[TABLE_CHOICES_MAX - 1]; /* those that may not get what all others get */
	size_t type_count;
	bool has_more_types;
	struct table_choice choices[TABLE_CHOICES_MAX];
	size_t choice_count;
	bool is_alias;     /* so it gets less room: thousands may lead to one large name */
	size_t answers_at; /* where the answers start, were every type to need a choice */
};

uint64_t record_key(const struct node *node)
{
	return node->is_cache_node ? cache_name_hash(node->view, node->label) : node_key(node);
}

static void note_dependency(void *context, uint64_t key)
{
	struct building *building = context;

	if (key == building->key)
		return;
	vector_for_each (known, &building->builder->keys) {
		if (*known == key)
			return;
	}
	vector_push(&building->builder->keys, key);
}

static struct question question_for(const struct building *building, uint16_t type)
{
	return (struct question){ .store = building->builder->store,
				  .trace = &building->trace,
				  .view = building->view,
				  .name = building->query.name,
				  .node = building->node->is_cache_node ? NULL : building->node,
				  .type = type };
}

static uint32_t zone_ref(struct record_builder *builder, const struct node *apex)
{
	uint32_t ref = apex ? builder->zone_ref(builder->context, apex) : 0;

	builder->lacks_zone |= apex && !ref;
	return ref;
}

/* Fills `out` from what was written after the question, which ends at `start`. */
static void rendered_fill(struct rendered *out, const struct building *building,
			  const struct writer *writer, size_t start,
			  const struct rendering *rendering)
{
	enum address_order order =
		rendering->address_count > 1
			? answer_order(&building->answer, building->builder->order)
			: ORDER_FIXED;
	size_t length = writer->at.length - start;

	out->header = (struct table_answer){
		.length = (uint16_t)length,
		.addresses_at =
			(uint16_t)(rendering->address_count ? rendering->addresses_at - start : 0),
		.address_count = (uint8_t)rendering->address_count,
		.answer_count = (uint8_t)writer->at.counts[SECTION_ANSWER],
		.authority_count = (uint8_t)writer->at.counts[SECTION_AUTHORITY],
		.additional_count = (uint8_t)writer->at.counts[SECTION_ADDITIONAL],
		.flags = (building->answer.authoritative ? ANSWER_AUTHORITATIVE : 0) |
			 (order == ORDER_ROUND_ROBIN ? ANSWER_ROTATE : 0) |
			 (order == ORDER_RANDOM ? ANSWER_SHUFFLE : 0) |
			 (rendering->address_type == DNS_AAAA ? ANSWER_IPV6_ADDRESSES : 0),
	};
	memcpy(out->records, writer->wire + start, length);
	memset(out->records + length, 0, 8);
	out->size = sizeof(out->header) + TABLE_ALIGN(length);
}

static bool is_watched(struct building *building, uint16_t type)
{
	const struct name_filter *watched = &building->builder->watched;
	const uint8_t *name = building->query.name;

	if ((type != DNS_A && type != DNS_AAAA) || !watched->matches || building->view != VIEW_HOST)
		return false;
	/* For publisher_reconsider(), of the name or of a wildcard beside it. */
	if (building->node->is_cache_node && *name)
		note_dependency(building, watch_key(name_parent(name)));
	return watched->matches(watched->context, name);
}

static void render(struct building *building, uint16_t type, struct rendered *out)
{
	const struct answer *answer = &building->answer;
	struct question question = question_for(building, type);
	struct rendering rendering = { .without_soa = true };
	uint8_t wire[MESSAGE_MAX];
	struct writer writer;
	const struct node *zone;
	size_t start, apex_at;

	out->size = 0;
	store_answer(&question, &building->answer);
	if (answer->forward_name || is_watched(building, type) ||
	    (answer->blocked && question.view != VIEW_HOST))
		return;
	writer_start(&writer, &building->query, wire, sizeof(wire));
	start = writer.at.length;
	render_answer(&writer, &question, answer, &rendering);
	zone = answer->negative_zone;
	apex_at = zone ? writer_find_name(&writer, node_name(zone).wire) : 0;
	/* A single label's reply lacks the zone's name, which the shared SOA would point at. */
	if (zone && !apex_at) {
		struct node_name apex = node_name(zone);
		struct record soa = zone_soa(zone, apex.wire);

		note_dependency(building, node_key(zone));
		note_dependency(building, serial_key(zone));
		rendering.incomplete |= !writer_add_negative_soa(&writer, &soa);
		zone = NULL;
	}
	if (rendering.incomplete)
		return;

	rendered_fill(out, building, &writer, start, &rendering);
	out->header.zone = zone_ref(building->builder, zone);
	out->header.apex_at = (uint16_t)apex_at;
	out->header.rcode = answer->rcode;
}

_Static_assert(offsetof(struct rendered, records) ==
		       offsetof(struct rendered, header) + sizeof(struct table_answer),
	       "an answer is compared and copied as one run of bytes");

static const uint8_t *bytes_of(const struct rendered *rendered)
{
	return (const uint8_t *)rendered + offsetof(struct rendered, header);
}

static void consider_type(void *context, uint16_t type)
{
	struct building *building = context;

	for (size_t i = 0; i < building->type_count; i++) {
		if (building->types[i] == type)
			return;
	}
	if (building->type_count < ARRAY_SIZE(building->types))
		building->types[building->type_count++] = type;
	else
		building->has_more_types = true;
}

/* One for each TYPE_BIT_. */
static const uint16_t rule_types[] = { DNS_A,   DNS_AAAA,  DNS_SRV, DNS_PTR,
				       DNS_TXT, DNS_HTTPS, DNS_ANY, CHOICE_OTHER_TYPES };

/* From the answer for a type that nobody has, tells which types may get another. */
static void collect_types(struct building *building, const struct location *at)
{
	const struct answer *answer = &building->answer;
	const struct node *last =
		answer->step_count || answer->is_elsewhere ? answer->last : at->node;
	uint16_t served[TABLE_CHOICES_MAX];
	size_t count = last ? node_served_types(last, served, ARRAY_SIZE(served)) : 0;

	consider_type(building, DNS_ANY);
	if (answer->step_count || answer->rcode == DNS_SERVFAIL)
		consider_type(building, DNS_CNAME);
	/* A rule may pass some of the target's types. */
	if (answer->step_count && building->builder->store->rules) {
		for (size_t i = 0; rule_types[i] != CHOICE_OTHER_TYPES; i++)
			consider_type(building, rule_types[i]);
	}
	if (answer->referral)
		consider_type(building, DNS_DS);
	if (answer->forward_name || answer->is_synthesized || answer->rcode == DNS_SERVFAIL) {
		consider_type(building, DNS_A);
		consider_type(building, DNS_AAAA);
	}
	if (answer->rcode == DNS_SERVFAIL ||
	    (answer->forward_name &&
	     overlay_is_nodata(&(struct location){ .node = last }, DNS_HTTPS)))
		consider_type(building, DNS_HTTPS);
	if (answer->is_synthesized)
		consider_type(building, DNS_PTR);
	if (answer->rcode == DNS_SERVFAIL)
		consider_type(building, DNS_SVCB);
	for (size_t i = 0; i < count; i++)
		consider_type(building, served[i]);
}

/* Returns the answer's place in 8-byte words, or 0. Types with the same answer share it. */
static uint16_t place_answer(struct building *building, const struct rendered *rendered)
{
	struct record_builder *builder = building->builder;
	size_t at = builder->size;

	if (!rendered->size)
		return 0;
	for (size_t i = 0; i < building->choice_count; i++) {
		size_t earlier = (size_t)building->choices[i].answer * 8;

		if (earlier && earlier + rendered->size <= at &&
		    !memcmp(builder->bytes + earlier, bytes_of(rendered), rendered->size))
			return building->choices[i].answer;
	}
	if (at + rendered->size > (building->is_alias ? ALIAS_RECORD_MAX : TABLE_RECORD_MAX))
		return 0;
	memcpy(builder->bytes + at, bytes_of(rendered), rendered->size);
	builder->size += rendered->size;
	return (uint16_t)(at / 8);
}

static void add_choice(struct building *building, uint16_t type, unsigned variants,
		       const struct rendered *rendered)
{
	uint16_t answer = place_answer(building, rendered);

	building->choices[building->choice_count++] =
		(struct table_choice){ .type = type, .answer = answer, .variants = variants };
}

/* Returns false if the kernel is not to give it. */
static bool render_cached(struct building *building, const struct cached *entry,
			  struct rendered *out)
{
	struct question question = question_for(building, entry->key.type);
	const struct answer *answer = &building->answer;
	struct rendering rendering = { 0 };
	struct relay relay = { 0 };
	uint8_t wire[MESSAGE_MAX];
	struct writer writer;
	unsigned flags, rcode;
	size_t start;

	store_answer(&question, &building->answer);
	if (!answer_is_cacheable(answer) || !name_equal(answer->forward_name, entry->key.name) ||
	    (answer->step_count && is_watched(building, entry->key.type)))
		return false;
	relay_start(&relay, answer, false);
	writer_start(&writer, &building->query, wire, sizeof(wire));
	start = writer.at.length;
	flags = relay_write(&relay, &writer, &(struct fetched){ .response = &entry->response },
			    &rendering);
	rcode = relay_rcode(&relay, &entry->response);
	relay_free(&relay);
	if (rendering.incomplete || !cached_is_replayable(entry, &question))
		return false;
	rendered_fill(out, building, &writer, start, &rendering);
	out->header.rcode = (uint8_t)rcode;
	out->header.flags |= ANSWER_NEEDS_RECURSION | ANSWER_EXPIRES |
			     (flags & DNS_FLAG_AD ? ANSWER_AUTHENTIC : 0);
	out->size +=
		expiry_append(&out->header, out->records, entry->expires_ms, answer->step_count);
	return true;
}

/* Adds up to `room` choices from the cache's entries for `forward_name`. */
static void add_cached_choices(struct building *building, const uint8_t *forward_name, size_t room)
{
	const struct cached *entry = NULL;
	struct rendered rendered;

	while (room && (entry = cache_next_of_name(building->builder->cache, building->view,
						   forward_name, entry))) {
		if (!entry->is_for_kernel || !render_cached(building, entry, &rendered))
			continue;
		add_choice(building, entry->key.type,
			   CHOICE_VARIANT(entry->key.dnssec_ok, entry->key.checking_disabled),
			   &rendered);
		room--;
	}
}

/* After the answer for a type that nobody has. The first fit counts, so cached ones lead. */
static void start_choices(struct building *building, size_t choices_at)
{
	struct record_builder *builder = building->builder;
	uint8_t forward_name[DNS_NAME_MAX];
	size_t room = builder->cache && building->answer.forward_name
			      ? TABLE_CHOICES_MAX - 1 - building->type_count
			      : 0;

	building->answers_at = choices_at + TABLE_ALIGN((building->type_count + 1 + room) *
							sizeof(struct table_choice));
	builder->size = building->answers_at;
	if (!room)
		return;
	name_copy(forward_name, building->answer.forward_name);
	if (building->answer.step_count)
		note_dependency(building, cache_name_hash(building->view, forward_name));
	add_cached_choices(building, forward_name, room);
}

/* Returns the record's NAME_ flags. */
static uint8_t add_choices(struct building *building, const struct location *at, size_t choices_at)
{
	struct rendered others, rendered;
	bool is_plain, is_overlay, is_missing;

	building->trace.differs_for = consider_type;
	render(building, CHOICE_OTHER_TYPES, &others);
	building->trace.differs_for = NULL;
	is_missing = building->answer.rcode == DNS_NXDOMAIN && !building->answer.step_count;
	is_overlay = building->answer.forward_name && !building->answer.step_count;
	is_plain = building->answer.is_negative && !building->answer.rcode &&
		   !building->answer.step_count && !building->answer.is_elsewhere &&
		   !building->answer.blocked;
	building->is_alias = building->answer.step_count;
	collect_types(building, at);
	start_choices(building, choices_at);

	for (size_t i = 0; i < building->type_count; i++) {
		size_t known = building->builder->keys.count;

		render(building, building->types[i], &rendered);
		if (building->is_alias && building->builder->keys.count > known &&
		    building->builder->keys.count > ALIAS_DEPENDENCIES_MAX) {
			building->builder->keys.count = known;
			rendered.size = 0;
		}
		if (is_overlay ? !building->answer.forward_name
			       : rendered.size != others.size ||
					 memcmp(bytes_of(&rendered), bytes_of(&others),
						others.size) != 0)
			add_choice(building, building->types[i], CHOICE_ALL_VARIANTS, &rendered);
	}
	if (building->has_more_types)
		others.size = 0;
	else if (is_plain || is_overlay)
		return is_plain ? NAME_TYPES_COMPLETE : 0;
	add_choice(building, CHOICE_OTHER_TYPES, CHOICE_ALL_VARIANTS, &others);
	return is_missing ? NAME_MISSING : 0;
}

/* Writes the choices, and closes the gap between them and the answers. */
static void pack_choices(struct building *building, size_t choices_at)
{
	struct record_builder *builder = building->builder;
	size_t size = building->choice_count * sizeof(struct table_choice);
	size_t gap = building->answers_at - choices_at - TABLE_ALIGN(size);

	for (size_t i = 0; i < building->choice_count; i++)
		building->choices[i].answer -= building->choices[i].answer ? gap / 8 : 0;
	memset(builder->bytes + choices_at, 0, TABLE_ALIGN(size));
	memcpy(builder->bytes + choices_at, building->choices, size);
	memmove(builder->bytes + building->answers_at - gap, builder->bytes + building->answers_at,
		builder->size - building->answers_at);
	builder->size -= gap;
}

static void start_building(struct building *building, struct record_builder *builder,
			   const struct node *node)
{
	building->builder = builder;
	building->node = node;
	building->view = node_view(node);
	building->key = record_key(node);
	building->trace = (struct trace){ .depends_on = note_dependency, .context = building };
	building->query = (struct query){ .class = DNS_CLASS_IN, .name_length = node->name_length };
	memcpy(building->query.name, node_name(node).wire, node->name_length);
	building->type_count = building->choice_count = 0;
	building->has_more_types = building->is_alias = false;
	builder->keys.count = 0;
	builder->lacks_zone = false;
}

static uint8_t priority_flags(const struct node *node, const struct location *at, bool is_missing)
{
	if (at->blocked)
		return NAME_BLOCKED | NAME_ONLY_OURS | NAME_OURS_BELOW;
	if (at->is_pass_through)
		return 0;
	if (at->host.list)
		return (at->host.list->owner->is_in_cluster_dns ? 0 : NAME_ONLY_OURS) |
		       (node_is_only_ours(at->zone, NULL) ? NAME_OURS_BELOW : 0);
	/* It hides its ancestor. With no daemon an NXDOMAIN falls back, as any other does. */
	if (node->is_cache_node && (at->node || node_is_only_ours(at->zone, NULL)))
		return NAME_OURS_BELOW | (is_missing ? 0 : NAME_ONLY_OURS);
	if ((node->flags & CLAIM_DNAME) && view_is_tenant(node_view(node)))
		return NAME_ONLY_OURS | NAME_OURS_BELOW;
	return (node_is_only_ours(at->node, at->zone) ? NAME_ONLY_OURS : 0) |
	       (node->has_wildcard || node_is_only_ours(at->zone, NULL) ? NAME_OURS_BELOW : 0);
}

/* An alias is passed in the types in which its target is. */
static uint8_t passed_types(struct building *building, const struct location *at)
{
	struct question question = question_for(building, CHOICE_OTHER_TYPES);
	uint8_t passed = 0;

	if (building->node->is_cache_node && at->redirect)
		return 0;
	if (!question.store->rules || !at->node || !node_rrset(at->node, DNS_CNAME))
		return location_match(&question, question.name, at, false).passed;
	for (size_t i = 0; i < ARRAY_SIZE(rule_types); i++) {
		question.type = rule_types[i];
		store_answer(&question, &building->answer);
		if (building->answer.is_pass_through && !building->answer.step_count)
			passed |= type_bit(rule_types[i]);
	}
	return passed;
}

static bool has_more_labels_than(const struct node *node, unsigned labels)
{
	return node->name_length > 2 * labels && name_label_count(node_name(node).wire) > labels;
}

/* Such names are left out of the table, so those that they may lie below are never closed. */
static bool is_deep_and_empty(const struct node *node)
{
	return has_more_labels_than(node, EMPTY_NAME_LABELS_MAX) && !node_first_claim(node) &&
	       !node->has_wildcard && !node->has_hosts;
}

/* Whether the missing names below a node do not exist. `at` is its location, or one of theirs. */
static bool denies_below(const struct node *node, const struct location *at)
{
	return at->zone && !at->redirect && !at->incomplete && !node->has_wildcard &&
	       !node->has_hosts && !has_more_labels_than(node, EMPTY_NAME_LABELS_MAX - 1) &&
	       !(node->flags & (CLAIM_DNAME | CLAIM_CLUSTER_DNS_HOSTS | CLAIM_ADDRESS_NAMES));
}

/* An anchor has a record of its own, with the cached answers too. */
static bool needs_cache_node(const struct question *question, const struct location *at)
{
	const struct node *own;

	if (at->is_exact || at->blocked || denies_below(at->closest, at))
		return false;
	own = store_find(question->store, question->view, question->name);
	return !own || !(own->flags & CLAIM_PASS_ANCHOR);
}

bool record_needs_cache_node(const struct store *store, uint32_t view, const uint8_t *name)
{
	struct question question = { .store = store, .view = view, .name = name };
	struct location at = store_locate(&question, name);

	return needs_cache_node(&question, &at);
}

static bool needs_record(const struct node *node)
{
	return (node->exists || (node->flags & (CLAIM_BLOCKED | CLAIM_PASS_ANCHOR))) &&
	       !is_deep_and_empty(node);
}

static bool has_answers(const struct building *building, uint8_t flags)
{
	return building->builder->size > building->answers_at || (flags & NAME_TYPES_COMPLETE);
}

/* At a view's root, tells the programs where outside names go: see bpf/outage.h. */
static void add_next_view(struct table_name *header, const struct node *node)
{
	struct next_server next;

	if (node->name_length > 1 || !node_next_server(node, &next, NULL, NULL))
		return;
	header->flags |= next.is_public ? NAME_PUBLIC_VIEW : 0;
	if (next.kind == NEXT_IS_VIEW || next.kind == NEXT_IS_UPSTREAM) {
		header->flags |= NAME_LEADS_ON;
		header->next_view = next.kind == NEXT_IS_VIEW ? next.view : NEXT_VIEW_UPSTREAM;
	}
}

void record_build(struct record_builder *builder, const struct node *node)
{
	size_t choices_at = sizeof(struct table_name) + TABLE_ALIGN(node->name_length);
	struct table_name header = { .view = node_view(node), .name_length = node->name_length };
	struct building building;
	struct question question;
	struct pass_match below;
	struct location at;

	start_building(&building, builder, node);
	question = question_for(&building, CHOICE_OTHER_TYPES);
	at = store_locate(&question, question.name);
	below = location_match(&question, question.name, &at, true);
	header.passed = at.is_pass_through ? ALL_TYPE_BITS : passed_types(&building, &at);
	header.passed_below = at.is_pass_through ? ALL_TYPE_BITS : below.passed;
	builder->closed = !node->is_cache_node && denies_below(node, &at) &&
			  header.passed_below != ALL_TYPE_BITS && !below.needs_daemon &&
			  at.node == (node->exists ? node : NULL);

	if (node->is_cache_node ? !needs_cache_node(&question, &at) : !needs_record(node)) {
		builder->closed = false;
		builder->size = 0;
		return;
	}
	/* Under a wildcard an anchor only says what is passed. */
	if (at.blocked || (!node->is_cache_node && at.node && !at.is_exact))
		building.answers_at = builder->size = choices_at;
	else
		header.flags = add_choices(&building, &at, choices_at);
	header.flags |= priority_flags(node, &at, header.flags & NAME_MISSING);
	if (node->is_cache_node && (at.node || at.redirect))
		header.flags |= NAME_MATCHED;
	if (node->is_cache_node ? !has_answers(&building, header.flags)
				: !(building.choice_count || at.zone || at.blocked ||
				    header.passed || header.passed_below || node->has_wildcard ||
				    node->has_hosts || (node->flags & CLAIM_NEXT_SERVER))) {
		builder->size = 0;
		return;
	}
	pack_choices(&building, choices_at);
	header.zone = zone_ref(builder, at.zone);
	if (!at.zone)
		add_next_view(&header, node);
	header.size = (uint16_t)builder->size;
	header.choice_count = (uint8_t)building.choice_count;
	memset(builder->bytes, 0, choices_at);
	memcpy(builder->bytes, &header, sizeof(header));
	memcpy(builder->bytes + sizeof(header), question.name, node->name_length);
}

size_t record_build_soa(struct record_builder *builder, const struct node *apex)
{
	struct table_soa header = { .apex_length = apex->name_length };
	struct node_name name = node_name(apex);
	struct record soa = zone_soa(apex, name.wire);
	struct negative_soa negative;

	negative_soa_make(&negative, &soa);
	header.length = negative.length;
	memcpy(header.pointers_at, negative.pointers_at, sizeof(header.pointers_at));
	memcpy(builder->bytes, &header, sizeof(header));
	memcpy(builder->bytes + sizeof(header), negative.wire, negative.length);
	return sizeof(header) + negative.length;
}
