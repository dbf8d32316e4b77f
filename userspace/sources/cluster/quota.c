#include "sources/cluster/quota.h"

#include <sys/param.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time_text.h"
#include "sources/cluster/reread.h"

static const char *const consequences[] = {
	[QUOTA_SOURCE] = "objects are refused",
	[QUOTA_RELATED] = "pods, EndpointSlices and Gateways give no targets",
	[QUOTA_POLICY] = "policies are taken to forbid DNS",
	[QUOTA_VM] = "VMs get no names",
};

/* Those that fit, and have one `shared_key`. */
struct sharers {
	struct hash_member member;
	size_t count;
};

struct account {
	struct hash_member member;
	struct quota *quota;
	VECTOR(struct quota_ticket *) tickets; /* in order, without those that could never fit */
	size_t fitting;                        /* so many of the first */
	struct hashmap sharers;
	uint64_t limit, used;
	uint64_t staged; /* bytes of the values that wait for the end of a list */
	struct reread_queue rereads;
	size_t references;
	enum quota_rank last_rank;
	bool was_full;
	char namespace[];
};

struct quota_ticket {
	const struct quota_watch *watch;
	struct account *account;
	void *value;
	struct reread reread;
	time_t created;
	size_t cost, shared, staged;
	uint64_t shared_key;
	bool keeps_former;
	bool is_current;  /* the listener has its value */
	bool fits;        /* by the account */
	bool is_stand_in; /* its value is */
	bool is_outdated; /* its cost is, and only the object itself can tell the new one */
	char name[];      /* and then its version */
};

struct quota_watch {
	struct quota *quota;
	const struct quota_kind *kind;
	struct reflector_reader reader;
	struct watch_listener listener;
	const char *current_path; /* in the version that the server has */
	char path[];
};

struct quota {
	const namespace_limits *limits;
	struct hashmap accounts;
	struct rereader *rereader;
};

static struct account *hold_account(struct quota *quota, const char *namespace,
				    enum quota_rank rank)
{
	enum quota_rank last_rank = MAX(rank, QUOTA_SOURCE);
	uint64_t hash = hash_text(namespace, last_rank);
	struct account *account;

	hashmap_for_each_match (struct account, known, &quota->accounts, hash) {
		if (known->last_rank == last_rank && !strcmp(known->namespace, namespace)) {
			known->references++;
			return known;
		}
	}
	account = xzalloc(sizeof(*account) + strlen(namespace) + 1);
	memcpy(account->namespace, namespace, strlen(namespace) + 1);
	account->quota = quota;
	account->last_rank = last_rank;
	account->limit = *namespace ? namespace_limit(quota->limits, namespace) : UINT64_MAX;
	account->references = 1;
	reread_queue_init(&account->rereads, quota->rereader, account->namespace);
	hashmap_insert(&quota->accounts, &account->member, hash);
	return account;
}

static void release_account(struct account *account)
{
	if (--account->references)
		return;
	hashmap_remove(&account->quota->accounts, &account->member);
	reread_queue_clear(&account->rereads);
	hashmap_free(&account->sharers);
	vector_free(&account->tickets);
	free(account);
}

static bool precedes(const struct quota_ticket *a, const struct quota_ticket *b)
{
	int order = (int)a->watch->kind->rank - (int)b->watch->kind->rank;

	if (!order)
		order = (a->created > b->created) - (a->created < b->created);
	if (!order)
		order = strcmp(a->name, b->name);
	if (!order)
		order = strcmp(a->watch->path, b->watch->path);
	/* A slice that moves between two watches is in both for a moment. */
	return order ? order < 0 : (uintptr_t)a < (uintptr_t)b;
}

static size_t place_of(const struct quota_ticket *ticket)
{
	size_t low = 0, high = ticket->account->tickets.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (precedes(ticket->account->tickets.items[middle], ticket))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct sharers *sharers_of(const struct quota_ticket *ticket)
{
	return hashmap_entry(struct sharers,
			     hashmap_find(&ticket->account->sharers, ticket->shared_key));
}

/* What it would add to those that fit. */
static size_t added_cost(const struct quota_ticket *ticket)
{
	return ticket->cost + (sharers_of(ticket) ? 0 : ticket->shared);
}

static bool could_fit(const struct quota_ticket *ticket)
{
	return ticket->cost + ticket->shared <= ticket->account->limit;
}

static void count_in(struct quota_ticket *ticket)
{
	struct account *account = ticket->account;
	struct sharers *sharers = sharers_of(ticket);

	ticket->fits = true;
	account->fitting++;
	account->used += added_cost(ticket);
	if (!sharers) {
		sharers = xzalloc(sizeof(*sharers));
		hashmap_insert(&account->sharers, &sharers->member, ticket->shared_key);
	}
	sharers->count++;
}

static void count_out(struct quota_ticket *ticket)
{
	struct account *account = ticket->account;
	struct sharers *sharers = sharers_of(ticket);

	if (!--sharers->count) {
		hashmap_remove(&account->sharers, &sharers->member);
		free(sharers);
	}
	ticket->fits = false;
	account->fitting--;
	account->used -= added_cost(ticket);
}

static void enter(struct quota_ticket *ticket)
{
	struct account *account = ticket->account;
	size_t place = place_of(ticket);

	if (!could_fit(ticket))
		return;
	vector_push(&account->tickets, ticket);
	memmove(account->tickets.items + place + 1, account->tickets.items + place,
		(account->tickets.count - 1 - place) * sizeof(struct quota_ticket *));
	account->tickets.items[place] = ticket;
	if (place < account->fitting)
		count_in(ticket);
}

static void leave(struct quota_ticket *ticket)
{
	struct account *account = ticket->account;
	size_t place = place_of(ticket);

	if (place == account->tickets.count || account->tickets.items[place] != ticket)
		return;
	memmove(account->tickets.items + place, account->tickets.items + place + 1,
		(--account->tickets.count - place) * sizeof(struct quota_ticket *));
	if (ticket->fits)
		count_out(ticket);
}

static void tell(const struct quota_watch *watch, void *former, void *value)
{
	if (former || value)
		watch->listener.object_changed(watch->listener.context, former, value);
}

static void set_value(struct quota_ticket *ticket, void *value, bool is_stand_in)
{
	void *former = ticket->value;

	ticket->value = value;
	ticket->is_stand_in = is_stand_in;
	if (ticket->is_current)
		tell(ticket->watch, former, value);
	if (former)
		ticket->watch->reader.release(former);
}

static void refuse(struct quota_ticket *ticket)
{
	const struct quota_watch *watch = ticket->watch;
	struct account *account = ticket->account;
	AUTO_FREE char *why = NULL;

	reread_cancel(&ticket->reread);
	if (ticket->is_stand_in)
		return;
	if (!account->was_full)
		log_warning("namespace %s needs more than %llu KiB of memory, so its newest %s. "
			    "Remove objects from it, or raise --namespace-memory",
			    account->namespace, (unsigned long long)account->limit >> 10,
			    consequences[account->last_rank]);
	account->was_full = true;
	why = xformat("it is not served: it needs %zu KiB of memory, and namespace %s has no room "
		      "for that in its %llu KiB. Remove other objects, or raise --namespace-memory",
		      (ticket->cost + ticket->shared + 1023) >> 10, account->namespace,
		      (unsigned long long)account->limit >> 10);
	set_value(ticket,
		  watch->kind->stand_in ? watch->kind->stand_in(&watch->reader, ticket->value, why)
					: NULL,
		  true);
}

/* Behind the first that does not fit, no cost makes a difference. */
static bool cost_decides(const struct quota_ticket *ticket)
{
	return !could_fit(ticket) || place_of(ticket) == ticket->account->fitting;
}

static void want(struct quota_ticket *ticket)
{
	if (ticket->is_stand_in && (ticket->fits || (ticket->is_outdated && cost_decides(ticket))))
		reread_want(&ticket->reread);
}

/* Moves the end of those that fit. */
static void balance(struct account *account)
{
	while (account->used > account->limit) {
		struct quota_ticket *last = account->tickets.items[account->fitting - 1];

		count_out(last);
		refuse(last);
	}
	while (account->fitting < account->tickets.count) {
		struct quota_ticket *next = account->tickets.items[account->fitting];

		if (added_cost(next) <= account->limit - account->used)
			count_in(next);
		want(next);
		if (!next->fits)
			break;
	}
}

static void admit(struct quota_ticket *ticket)
{
	enter(ticket);
	balance(ticket->account);
	if (ticket->fits)
		want(ticket);
	else
		refuse(ticket);
}

bool quota_reweigh(struct quota_ticket *ticket, struct weight weight)
{
	size_t least = weight.keeps_former && ticket->fits ? ticket->cost : 0;

	leave(ticket);
	ticket->cost = MAX(weight.kept + weight.served, least);
	admit(ticket);
	return !ticket->is_stand_in;
}

void quota_note_outdated(struct quota_ticket *ticket)
{
	ticket->is_outdated = true;
	want(ticket);
}

static const char *metadata_text(json_object *object, const char *key)
{
	const char *text = json_text_at(object, "metadata", key);

	return text ? text : "";
}

static int decode(const struct reflector_reader *reader, json_object *json, void **out,
		  struct error *problem)
{
	const struct quota_watch *watch = reader->context;
	const char *name = metadata_text(json, "name");
	const char *version = metadata_text(json, "resourceVersion");
	struct quota_ticket *ticket;
	struct weight weight;
	char *own_version;
	void *value = NULL;
	int err = watch->reader.decode(&watch->reader, json, &value, problem);

	if (err || !value)
		return err;
	ticket = *out = xzalloc(sizeof(*ticket) + strlen(name) + strlen(version) + 2);
	own_version = stpcpy(ticket->name, name) + 1;
	memcpy(own_version, version, strlen(version) + 1);
	ticket->watch = watch;
	ticket->account =
		hold_account(watch->quota, metadata_text(json, "namespace"), watch->kind->rank);
	ticket->reread = (struct reread){ .queue = &ticket->account->rereads,
					  .path = &watch->current_path,
					  .name = ticket->name,
					  .version = own_version };
	ticket->created = time_parse(metadata_text(json, "creationTimestamp"));
	ticket->value = value;
	weight = watch->kind->weigh(value, ticket);
	ticket->cost = weight.kept + weight.served;
	ticket->shared = weight.shared;
	ticket->shared_key = weight.shared_key;
	ticket->keeps_former = weight.keeps_former;
	/* A list takes effect at its end, and must not pass the limit on the way there. */
	if (ticket->account->staged + weight.kept > ticket->account->limit)
		refuse(ticket);
	else
		ticket->account->staged += ticket->staged = weight.kept;
	return 0;
}

static void on_changed(void *watch, void *former_ticket, void *new_ticket)
{
	struct quota_ticket *former = former_ticket, *ticket = new_ticket;
	bool was_served = former && former->fits && !former->is_stand_in;

	if (former)
		leave(former);
	if (ticket) {
		ticket->account->staged -= ticket->staged;
		ticket->staged = 0;
		if (ticket->keeps_former && was_served)
			ticket->cost = MAX(ticket->cost, former->cost);
		admit(ticket);
		ticket->is_current = true;
	}
	tell(watch, former ? former->value : NULL, ticket ? ticket->value : NULL);
}

static void on_state_changed(void *context)
{
	const struct watch_listener *listener = &((struct quota_watch *)context)->listener;

	if (listener->state_changed)
		listener->state_changed(listener->context);
}

static void release(void *context)
{
	struct quota_ticket *ticket = context;
	struct account *account = ticket->account;

	leave(ticket);
	reread_cancel(&ticket->reread);
	if (ticket->value)
		ticket->watch->reader.release(ticket->value);
	account->staged -= ticket->staged;
	free(ticket);
	balance(account);
	account->was_full &= account->fitting < account->tickets.count;
	release_account(account);
}

struct quota_watch *quota_apply(struct quota *quota, const struct quota_kind *kind,
				struct watch_options *options)
{
	struct quota_watch *watch = xzalloc(sizeof(*watch) + strlen(options->path) + 1);

	watch->quota = quota;
	watch->kind = kind;
	watch->reader = options->reader;
	watch->listener = options->listener;
	watch->current_path = memcpy(watch->path, options->path, strlen(options->path) + 1);
	options->reader = (struct reflector_reader){ decode, release, .context = watch };
	options->listener = (struct watch_listener){ on_changed, on_state_changed, watch };
	return watch;
}

void quota_follow_path(struct quota_watch *watch, const char *path)
{
	watch->current_path = path;
}

/* One that was read only to be weighed keeps its cost and its place until quota_reweigh(). */
static void restore(struct reread *reread, json_object *object)
{
	struct quota_ticket *ticket = container_of(reread, struct quota_ticket, reread);
	const struct quota_watch *watch = ticket->watch;
	struct error ignored = { .text = "" };
	void *value = NULL;

	if (watch->reader.decode(&watch->reader, object, &value, &ignored) || !value)
		return;
	ticket->is_outdated = false;
	watch->kind->weigh(value, ticket);
	set_value(ticket, value, false);
}

struct quota *quota_new(struct kube_client *client, const namespace_limits *limits)
{
	struct quota *quota = xzalloc(sizeof(*quota));

	quota->limits = limits;
	quota->rereader = rereader_new(client, restore);
	return quota;
}

void quota_free(struct quota *quota)
{
	rereader_free(quota->rereader);
	hashmap_free(&quota->accounts);
	free(quota);
}

/* json-c starts each mapping with a table of 16 entries, and each list with 32 places. */
size_t json_footprint(json_object *json)
{
	size_t bytes = 96;

	if (json_object_is_type(json, json_type_object)) {
		bytes += 768;
		json_object_object_foreach (json, key, value)
			bytes += 128 + strlen(key) + json_footprint(value);
	} else if (json_object_is_type(json, json_type_array)) {
		bytes += 288;
		json_for_each (item, json)
			bytes += json_footprint(item);
	} else {
		bytes += (size_t)json_object_get_string_len(json);
	}
	return bytes;
}
