#include "node/corefile/review.h"

#include "lib/base/text.h"
#include "lib/dns/address_name.h"
#include "lib/dns/rdata.h"
#include "node/corefile/regex.h"

#define DIRECTIVE_SHOWN 160
#define NAMES_SHOWN 3
#define SUFFIXES_SHOWN 16
/* Of a name with a zone of its block. So many take a few seconds. */
#define COMPARISONS_MAX (1 << 25)

const uint8_t *cluster_zone(const struct review *review, unsigned index)
{
	return !index       ? review->options->domain
	       : index == 1 ? REVERSE_ZONE_IPV4
			    : REVERSE_ZONE_IPV6;
}

bool zones_cover(const zone_names *zones, const uint8_t *name)
{
	vector_for_each (zone, zones) {
		if (name_is_within(name, zone->name))
			return true;
	}
	return false;
}

bool block_serves(const struct review *review, const uint8_t *name)
{
	for (;; name = name_parent(name)) {
		const struct pass_zone *found = pass_rules_find(&review->corefile->passed, name);

		vector_for_each (zone, &review->block->zones) {
			if (name_equal(zone->name, name))
				return true;
		}
		if (!*name || (found && (found->ends & review->layer)))
			return false;
	}
}

static void reverse_zone(const struct prefix *prefix, uint8_t zone[DNS_NAME_MAX], bool *is_wider)
{
	unsigned bits = prefix->ip.is_ipv6 ? 4 : 8;
	uint8_t name[DNS_NAME_MAX];
	const uint8_t *at = name;

	address_to_reverse_name(&prefix->ip, name);
	for (unsigned length = 8 * ip_size(&prefix->ip); length > prefix->length; length -= bits)
		at = name_parent(at);
	name_copy(zone, at);
	*is_wider = prefix->length % bits;
}

bool key_parse(const char *text, uint8_t zone[DNS_NAME_MAX], bool *is_wider)
{
	const char *start = strstr(text, "://") ? strstr(text, "://") + 3 : text;
	const char *mask = strchr(start, '/'), *from = mask ? mask : start;
	AUTO_FREE char *host = xformat("%.*s", (int)(from + strcspn(from, ":,") - start), start);
	struct prefix prefix;
	struct error ignored;

	*is_wider = false;
	if (mask && !prefix_parse(host, &prefix, &ignored)) {
		reverse_zone(&prefix, zone, is_wider);
		return true;
	}
	return !strpbrk(host, "{@") && !name_parse(*host ? host : ".", NAME_ROOT, zone, &ignored);
}

zone_names zones_from(const struct review *review, const struct directive *directive, size_t first)
{
	zone_names zones = { 0 };
	struct zone_name zone;
	bool is_wider;

	for (size_t i = first; i < directive->words.count; i++) {
		if (!key_parse(word_at(directive, i), zone.name, &is_wider))
			*zone.name = 0;
		vector_push(&zones, zone);
	}
	if (!zones.count)
		vector_append(&zones, review->block->zones.items, review->block->zones.count);
	return zones;
}

uint8_t type_bits(const char *text)
{
	struct error ignored;
	uint16_t type;

	return type_parse(text, &type, &ignored) || type == DNS_ANY ? ALL_TYPE_BITS
								    : type_bit(type);
}

void review_begin(struct review *review, const struct directive *directive, enum pass_manner manner)
{
	review->directive = directive;
	review->rule = NULL;
	review->has_left_all = false;
	review->manner = review->layer == LAYER_NODE_LOCAL ? PASS_UNTOUCHED : manner;
}

static void add_words(byte_vector *text, const struct directive *directive)
{
	for (size_t i = 0; i < directive->words.count && text->count <= DIRECTIVE_SHOWN; i++) {
		vector_push(text, ' ');
		vector_append(text, word_at(directive, i),
			      strnlen(word_at(directive, i), DIRECTIVE_SHOWN));
	}
}

static char *describe(const struct directive *directive)
{
	AUTO_VECTOR byte_vector text = { 0 };
	AUTO_FREE char *whole = NULL;

	add_words(&text, directive);
	/* A rewrite may have its rule in a block. */
	if (word_is(directive, 0, "rewrite") && directive->block.count)
		add_words(&text, directive->block.items);
	whole = xformat("%s:%u:%.*s", directive->part->label, directive->line,
			(int)(text.count < DIRECTIVE_SHOWN ? text.count : DIRECTIVE_SHOWN),
			(char *)text.items);
	return text_printable(whole);
}

struct corefile_rule *review_rule(struct review *review)
{
	if (!review->rule) {
		review->rule = xzalloc(sizeof(*review->rule));
		review->rule->cause = (struct pass_cause){ describe(review->directive),
							   review->manner, ALL_TYPE_BITS };
		vector_push(&review->corefile->rules, review->rule);
	}
	return review->rule;
}

void review_begin_file(struct review *review, const char *label, const char *what)
{
	struct corefile_part part = { .label = (char *)label };
	struct directive place = { .part = &part,
				   .line = 1,
				   .words = { &(char *){ (char *)what }, 1, 1 } };

	review_begin(review, &place, PASS_UNTOUCHED);
	review_rule(review);
	review->directive = NULL;
}

static void set_remark(struct review *review, const char *format, va_list arguments)
{
	struct corefile_rule *rule = review_rule(review);

	free(rule->remark);
	rule->remark = xvformat(format, arguments);
}

void review_remark(struct review *review, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set_remark(review, format, arguments);
	va_end(arguments);
}

void review_refuse(struct review *review, const char *why)
{
	AUTO_FREE char *place = describe(review->directive);

	if (!review->refusal)
		review->refusal = xformat("%s: %s", place, why);
}

static bool may_match_in(const uint8_t *zone, const struct pass_rule *rule, const uint8_t *ours)
{
	return name_is_within(zone, ours) ||
	       (!rule->is_exact && name_is_within(ours, zone) &&
		(!rule->glob || glob_may_match_below(rule->glob, ours)));
}

static void note_suffix(struct corefile_rule *noted, const uint8_t *zone)
{
	struct error ignored;

	if (setting_add_text(&noted->suffixes, SUFFIXES_SHOWN, name_text(zone).text, &ignored))
		return;
}

static void note_names(struct review *review, const uint8_t *zone, const struct pass_rule *rule)
{
	struct corefile_rule *noted = review->rule;
	const uint8_t *domain = review->options->domain;

	noted->types |= rule->types;
	noted->has_outside_names |= (rule->scope & PASS_OUTSIDE) && !name_is_within(zone, domain);
	if (noted->name_count++ < NAMES_SHOWN)
		vector_push(&noted->names,
			    rule->glob       ? xformat("names like %s", rule->glob)
			    : rule->is_exact ? xstrdup(name_text(zone).text)
					     : xformat("%s names in %s",
						       rule->scope == PASS_MISSING   ? "missing"
						       : rule->scope == PASS_OUTSIDE ? "outside"
										     : "all",
						       name_text(zone).text));
	/* A hosts file's addresses are seldom the cluster's, and we deny no reverse name. */
	for (unsigned i = 0; i < (rule->is_exact || rule->glob ? 1 : CLUSTER_ZONES); i++) {
		const uint8_t *ours = cluster_zone(review, i);

		if (!(rule->scope & (i ? PASS_FOUND : PASS_FOUND | PASS_MISSING)) ||
		    !may_match_in(zone, rule, ours) ||
		    (review->block && !name_is_within(zone, ours) && !block_serves(review, ours)))
			continue;
		note_suffix(noted, name_is_within(zone, ours) ? zone : ours);
		noted->takes_domain |= !i && name_is_within(ours, zone) && !rule->is_exact &&
				       !rule->glob && rule->types == ALL_TYPE_BITS &&
				       (rule->scope & PASS_FOUND);
	}
}

static void add_rule(struct review *review, const uint8_t *zone, struct pass_rule rule)
{
	bool is_inside = name_is_within(zone, review->options->domain);
	struct pass_cause *cause;

	if (is_inside && rule.scope == PASS_OUTSIDE)
		return;
	cause = &review_rule(review)->cause;
	if (review->is_bypassed && !is_inside && (rule.scope & PASS_OUTSIDE) &&
	    !name_is_within(zone, REVERSE_ZONE_IPV4) && !name_is_within(zone, REVERSE_ZONE_IPV6))
		cause->manner = PASS_UNTOUCHED;
	rule.cause = cause;
	rule.layer = review->layer;
	/* The kernel goes by a name's closest ancestor in the table, so the zone must be there. */
	if (is_inside || cause->manner == PASS_UNTOUCHED)
		changeset_mark(review->corefile->anchors, zone, CLAIM_PASS_ANCHOR);
	if (!pass_rules_add(&review->corefile->passed, zone, &rule))
		return;
	review->name_count++;
	review->glob_count += rule.glob != NULL;
	note_names(review, zone, &rule);
}

static struct pass_rule rule_with(struct reach reach)
{
	return (struct pass_rule){ .types = reach.types,
				   .scope = reach.scope,
				   .depth = reach.depth };
}

bool review_is_exhausted(const struct review *review)
{
	return review->name_count >= COREFILE_NAMES_MAX || review->comparisons >= COMPARISONS_MAX;
}

/* Past a limit, all that the block serves is left instead. */
static void leave(struct review *review, const uint8_t *zone, struct pass_rule rule)
{
	if (review->has_left_all)
		return;
	review->comparisons += review->block ? review->block->zones.count : 0;
	if (review_is_exhausted(review) ||
	    (rule.glob && review->glob_count >= COREFILE_GLOBS_MAX)) {
		review_remark(
			review,
			"there are too many names or patterns for wiredns to follow one by one");
		review->has_left_all = true;
		zone = NAME_ROOT;
		rule = rule_with(ALL_QUERIES);
	}
	if (!review->block || block_serves(review, zone))
		add_rule(review, zone, rule);
	for (size_t i = 0; review->block && !rule.is_exact && i < review->block->zones.count; i++) {
		const uint8_t *served = review->block->zones.items[i].name;

		if (name_is_within(served, zone) && !name_equal(served, zone))
			add_rule(review, served, rule);
	}
}

void leave_name(struct review *review, const uint8_t *name, struct reach reach)
{
	struct pass_rule rule = rule_with(reach);

	rule.is_exact = true;
	leave(review, name, rule);
}

void leave_zone(struct review *review, const uint8_t *zone, struct reach reach)
{
	leave(review, zone, rule_with(reach));
}

void leave_zones(struct review *review, const zone_names *zones, struct reach reach)
{
	vector_for_each (zone, zones)
		leave_zone(review, zone->name, reach);
}

void leave_glob(struct review *review, const uint8_t *zone, const char *glob, struct reach reach)
{
	size_t length = strlen(glob), fixed_at = length;
	struct pass_rule rule = rule_with(reach);
	uint8_t end[DNS_NAME_MAX];
	struct error ignored;
	const char *dot;

	/* Every name's text ends in a dot. */
	if (!length || !strchr("*?.", glob[length - 1]))
		return;
	while (fixed_at && !strchr("*?", glob[fixed_at - 1]))
		fixed_at--;
	dot = strchr(glob + fixed_at, '.');
	if (name_parse(!fixed_at ? glob : dot && dot[1] ? dot + 1 : ".", NAME_ROOT, end, &ignored))
		return;
	if (!fixed_at) {
		if (name_is_within(end, zone))
			leave_name(review, end, reach);
		return;
	}
	/* With nothing but wildcards before its zone, the kernel can match it. */
	if (glob + strspn(glob, "*?") != (dot ? dot : glob + length))
		rule.glob = (char *)glob;
	if (name_is_within(end, zone) || name_is_within(zone, end))
		leave(review, name_is_within(end, zone) ? end : zone, rule);
}

void leave_regex(struct review *review, const uint8_t *zone, const char *regex, struct reach reach)
{
	AUTO_STRINGS string_vector globs = { 0 };

	regex_to_globs(regex, &globs);
	vector_for_each (glob, &globs)
		leave_glob(review, zone, *glob, reach);
}

void leave_block(struct review *review, const char *format, ...)
{
	va_list arguments;

	review_rule(review)->cause.manner = PASS_UNTOUCHED;
	vector_free(&review->rule->clients);
	leave_zone(review, NAME_ROOT, ALL_QUERIES);
	va_start(arguments, format);
	set_remark(review, format, arguments);
	va_end(arguments);
}
