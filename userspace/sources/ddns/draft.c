#include "sources/ddns/draft.h"

#include "core/store/claim.h"

#define DESCRIBED_MAX 4

static int by_name(const void *a, const void *b)
{
	const uint8_t *left = ((const struct draft_name *)a)->name;
	const uint8_t *right = ((const struct draft_name *)b)->name;
	int order = (int)name_length(left) - (int)name_length(right);

	return order ? order : memcmp(left, right, name_length(left));
}

struct draft_name *draft_find(const struct draft *draft, const uint8_t *name)
{
	return vector_find(&draft->names, &(struct draft_name){ .name = name }, by_name);
}

static bool is_apex(const struct draft *draft, const uint8_t *name)
{
	return name_equal(name, draft->message->zone);
}

static bool hides_below(const struct draft *draft, const struct record *record)
{
	return record->type == DNS_DNAME ||
	       (record->type == DNS_NS && !is_apex(draft, record->owner));
}

int draft_start(struct draft *draft, const struct update_message *message)
{
	size_t count = 0;

	draft_free(draft);
	draft->message = message;
	vector_for_each (each, &message->prerequisites)
		vector_push(&draft->names, (struct draft_name){ .name = each->record.owner });
	vector_for_each (each, &message->updates)
		vector_push(&draft->names, (struct draft_name){ .name = each->record.owner });
	vector_sort(&draft->names, by_name);
	vector_for_each (name, &draft->names) {
		if (!count || by_name(&draft->names.items[count - 1], name))
			draft->names.items[count++] = *name;
	}
	draft->names.count = count;
	if (count > DRAFT_NAMES_MAX)
		return draft_fail(draft, DNS_REFUSED, "the update has more than %d names: split it",
				  DRAFT_NAMES_MAX);
	vector_for_each (each, &message->updates) {
		struct draft_name *name = draft_find(draft, each->record.owner);

		name->is_updated = true;
		name->may_hide_below |=
			each->class == DNS_CLASS_IN && hides_below(draft, &each->record);
	}
	return 0;
}

void draft_free(struct draft *draft)
{
	vector_for_each (name, &draft->names)
		vector_free(&name->records);
	vector_for_each (copy, &draft->copies)
		free(*copy);
	vector_free(&draft->names);
	vector_free(&draft->copies);
	draft->rcode = DNS_NOERROR;
	draft->ignored = NULL;
}

static const void *keep(struct draft *draft, const void *data, size_t size)
{
	void *copy = xzalloc(size + 1);

	vector_push(&draft->copies, copy);
	return size ? memcpy(copy, data, size) : copy;
}

const char *draft_keep_text(struct draft *draft, const char *text)
{
	return keep(draft, text, strlen(text));
}

void draft_put(struct draft *draft, struct draft_name *name, struct draft_record record)
{
	record.record.owner = name->name;
	record.record.rdata = keep(draft, record.record.rdata, record.record.length);
	record.former_ttl = record.record.ttl;
	vector_push(&name->records, record);
}

bool records_equal(const struct record *a, const struct record *b)
{
	return a->type == b->type && a->length == b->length &&
	       !memcmp(a->rdata, b->rdata, a->length);
}

static bool has_type(const struct draft_record *each, uint16_t type)
{
	return type == DNS_ANY || each->record.type == type;
}

static bool serves(const struct draft_name *name, const struct record *record, bool by_data)
{
	vector_for_each (each, &name->records) {
		if (each->is_served &&
		    (by_data ? records_equal(&each->record, record) : has_type(each, record->type)))
			return true;
	}
	return false;
}

static bool is_of_set(const struct update_record *given, const struct record *set)
{
	return given->class == DNS_CLASS_IN && given->record.type == set->type &&
	       name_equal(given->record.owner, set->owner);
}

static bool is_given(const update_records *prerequisites, const struct record *record)
{
	vector_for_each (given, prerequisites) {
		if (is_of_set(given, record) && records_equal(&given->record, record))
			return true;
	}
	return false;
}

/* The first prerequisite for a set also checks that the others leave none of it out. */
static bool set_matches(const struct draft *draft, const struct update_record *given)
{
	const struct draft_name *name = draft_find(draft, given->record.owner);
	const update_records *all = &draft->message->prerequisites;

	if (!serves(name, &given->record, true))
		return false;
	for (const struct update_record *earlier = given; earlier-- > all->items;) {
		if (is_of_set(earlier, &given->record))
			return true;
	}
	vector_for_each (each, &name->records) {
		if (each->is_served && has_type(each, given->record.type) &&
		    !is_given(all, &each->record))
			return false;
	}
	return true;
}

static int check_existence(struct draft *draft, const struct update_record *given)
{
	const struct record *record = &given->record;
	bool exists = serves(draft_find(draft, record->owner), record, false);

	if (exists == (given->class == DNS_CLASS_ANY))
		return 0;
	if (record->type == DNS_ANY)
		return draft_fail(draft, exists ? DNS_YXDOMAIN : DNS_NXDOMAIN, "%s has %srecords",
				  name_text(record->owner).text, exists ? "" : "no ");
	return draft_fail(draft, exists ? DNS_YXRRSET : DNS_NXRRSET, "%s has %s%s records",
			  name_text(record->owner).text, exists ? "" : "no ",
			  type_text(record->type).text);
}

static int check_prerequisites(struct draft *draft)
{
	vector_for_each (given, &draft->message->prerequisites) {
		if (given->class != DNS_CLASS_IN && check_existence(draft, given))
			return -EINVAL;
	}
	vector_for_each (given, &draft->message->prerequisites) {
		if (given->class == DNS_CLASS_IN && !set_matches(draft, given))
			return draft_fail(draft, DNS_NXRRSET,
					  "the %s records of %s are not those given",
					  type_text(given->record.type).text,
					  name_text(given->record.owner).text);
	}
	return 0;
}

/* RFC 2136 ignores a CNAME beside other data, and the reverse. */
static bool is_ignored(const struct draft *draft, const struct draft_name *name, uint16_t type)
{
	if (type == (is_apex(draft, name->name) ? DNS_CNAME : DNS_SOA))
		return true;
	vector_for_each (each, &name->records) {
		if (each->holder == HELD_BY_US && !each->is_deleted &&
		    (type == DNS_CNAME) != (each->record.type == DNS_CNAME))
			return true;
	}
	return false;
}

static void add_record(struct draft_name *name, const struct record *record)
{
	bool is_there = false;

	vector_for_each (each, &name->records) {
		if (each->holder == HELD_LOOSELY || each->holder == HELD_REFUSED ||
		    each->record.type != record->type)
			continue;
		if (records_equal(&each->record, record)) {
			each->is_deleted = false;
			each->is_added = is_there = true;
		} else if (type_is_single(record->type)) {
			each->is_deleted = true;
		}
		if (each->holder == HELD_BY_US)
			each->record.ttl = record->ttl;
	}
	if (!is_there)
		vector_push(&name->records,
			    (struct draft_record){ *record, .is_new = true, .is_added = true });
}

static size_t count_left(const struct draft_name *name, uint16_t type)
{
	size_t count = 0;

	vector_for_each (each, &name->records)
		count += !each->is_deleted && (each->is_served || each->is_new) &&
			 has_type(each, type);
	return count;
}

/* A zone keeps its SOA and its last NS, and its other NS records go only one by one. */
static void delete_records(const struct draft *draft, struct draft_name *name,
			   const struct update_record *update)
{
	bool is_one = update->class == DNS_CLASS_NONE, is_top = is_apex(draft, name->name);

	vector_for_each (each, &name->records) {
		uint16_t type = each->record.type;

		if (is_one ? each->holder == HELD_REFUSED ||
				     !records_equal(&each->record, &update->record)
			   : !has_type(each, update->record.type))
			continue;
		if (!is_top ||
		    (type == DNS_NS ? is_one && count_left(name, DNS_NS) > 1 : type != DNS_SOA))
			each->is_deleted = true;
	}
}

/* An IPv6 address beside another's IPv4 address would take its clients too. */
static bool conflicts(const struct draft *draft, const struct record *added, uint16_t type)
{
	return types_conflict(added->type, type) ||
	       (type_is_address(added->type) && type_is_address(type)) ||
	       (added->type == DNS_NS && hides_below(draft, added));
}

static int refuse_for(struct draft *draft, const struct draft_record *other)
{
	return draft_fail(draft, DNS_REFUSED, "%s %s comes from %s; change it there",
			  name_text(other->record.owner).text, type_text(other->record.type).text,
			  other->source);
}

static int check_addition(struct draft *draft, const struct draft_name *name,
			  const struct record *added)
{
	if (added->type == DNS_SOA)
		return draft_fail(draft, DNS_REFUSED, "an update cannot set the zone's SOA");
	vector_for_each (other, &name->records) {
		if (other->holder == HELD_BY_OTHER && conflicts(draft, added, other->record.type))
			return refuse_for(draft, other);
	}
	if (name->has_others_below && hides_below(draft, added))
		return draft_fail(draft, DNS_REFUSED,
				  "%s %s would hide names that come from another source",
				  name_text(name->name).text, type_text(added->type).text);
	return 0;
}

/* Only the outcome counts, so another source's record may be deleted and added again. */
static int check_outcome(struct draft *draft, const struct draft_name *name)
{
	bool has_addition = false;
	size_t count = 0;

	vector_for_each (each, &name->records) {
		if (each->holder != HELD_BY_US || each->is_deleted)
			continue;
		count++;
		has_addition |= each->is_new;
		if (each->is_added && !each->is_served &&
		    check_addition(draft, name, &each->record))
			return -EINVAL;
	}
	if (has_addition && count > DRAFT_RECORDS_MAX)
		return draft_fail(draft, DNS_REFUSED, "%s would have more than %d records",
				  name_text(name->name).text, DRAFT_RECORDS_MAX);
	vector_for_each (each, &name->records) {
		if (each->is_deleted &&
		    (each->holder == HELD_BY_OTHER ||
		     (each->holder == HELD_LOOSELY && !each->object && !has_addition)))
			return refuse_for(draft, each);
	}
	return 0;
}

int draft_apply(struct draft *draft)
{
	if (check_prerequisites(draft))
		return -EINVAL;
	vector_for_each (update, &draft->message->updates) {
		struct draft_name *name = draft_find(draft, update->record.owner);

		if (update->class != DNS_CLASS_IN)
			delete_records(draft, name, update);
		else if (!is_ignored(draft, name, update->record.type))
			add_record(name, &update->record);
		else if (!draft->ignored)
			draft->ignored = &update->record;
	}
	vector_for_each (name, &draft->names) {
		if (check_outcome(draft, name))
			return -EINVAL;
	}
	return 0;
}

static const char *verb_for(const struct draft_record *each)
{
	return each->is_new ? "added" : each->is_deleted ? "deleted" : "set the TTL of";
}

char *draft_describe(const struct draft *draft)
{
	char *text = NULL;
	size_t count = 0;

	vector_for_each (name, &draft->names) {
		vector_for_each (each, &name->records) {
			AUTO_FREE char *former = NULL, *data = NULL;

			if (!draft_record_has_changed(each) || ++count > DESCRIBED_MAX)
				continue;
			data = each->holder == HELD_REFUSED
				       ? xstrdup(each->source)
				       : rdata_text(each->record.type, each->record.rdata,
						    each->record.length);
			former = text;
			text = xformat("%s%s%s %s %s %.80s", former ? former : "",
				       former ? ", " : "", verb_for(each),
				       name_text(name->name).text,
				       type_text(each->record.type).text, data);
		}
	}
	if (count > DESCRIBED_MAX) {
		AUTO_FREE char *former = text;

		text = xformat("%s, and %zu more", former, count - DESCRIBED_MAX);
	}
	return text;
}

char *draft_describe_ignored(const struct draft *draft)
{
	const struct record *record = draft->ignored;

	if (!record)
		return xstrdup("");
	return xformat("; %s %s is ignored, since %s", name_text(record->owner).text,
		       type_text(record->type).text,
		       record->type == DNS_SOA     ? "the name is not the zone's apex"
		       : record->type == DNS_CNAME ? "the name has other records"
						   : "the name has a CNAME");
}
