#include "core/transfer/notify.h"

#include <sys/param.h>

#include "core/transfer/snapshot.h"
#include "lib/base/file.h"
#include "lib/base/random.h"
#include "lib/base/socket.h"
#include "lib/dns/response.h"

#define OPCODE_NOTIFY (4 << 11)
/* Changes that come faster than this share a message. */
#define PAUSE_MS 100
#define FIRST_WAIT_MS 1000
#define DOUBLINGS_MAX 5
#define REPLIES_AT_ONCE 64
#define MESSAGE_ROOM 2048

const char *const notify_result_names[] = { "answered", "rejected", "unanswered" };

struct notify_socket {
	struct notifier *notifier;
	union sockaddr_any address;
	struct event *readable;
};

typedef VECTOR(const struct tsig_key *) signers;

static void wait_until(struct secondary *secondary, uint64_t due_ms)
{
	timer_set(secondary->notifier->env->timers, &secondary->timer, due_ms);
}

static void set_result(struct secondary *secondary, enum notify_result result)
{
	struct notifier *notifier = secondary->notifier;

	secondary->has_result = true;
	secondary->result = result;
	notifier->results[result]++;
	notifier->changed(notifier->context);
}

const struct node *secondary_find_zone(const struct secondary *secondary)
{
	const struct store *store = &secondary->notifier->env->store;
	const struct zone_rule *rule = secondary->rule;
	const struct node *copy = zone_outside_copy(store, rule->home, rule->apex);

	if (!rule->has_zone)
		return NULL;
	return copy ? copy : store_find_zone(store, rule->home, rule->apex);
}

/*
 * No flag says which key a secondary has, so those that may transfer the zone are tried in turn.
 * NULL stands for no signature, which comes first for one that may transfer without.
 */
static signers signers_of(const struct secondary *secondary, const struct node *apex)
{
	const struct notifier *notifier = secondary->notifier;
	struct ip ip = sockaddr_ip(&secondary->address);
	bool needs_none = acl_allows(notifier->acl, notifier->env, apex, &ip, NULL);
	signers keys = { 0 };

	if (needs_none)
		vector_push(&keys, NULL);
	vector_for_each (entry, notifier->acl) {
		if (entry->key &&
		    zone_rule_has(entry->rule, secondary->rule->home, secondary->rule->apex))
			vector_push(&keys, entry->key);
	}
	if (!needs_none)
		vector_push(&keys, NULL);
	return keys;
}

static struct query question_for(const struct secondary *secondary)
{
	struct query query = query_make(secondary->rule->apex, DNS_SOA, OPCODE_NOTIFY);

	query.id = secondary->id;
	return query;
}

static void take_rejection(struct secondary *secondary, unsigned rcode)
{
	const struct node *apex = secondary_find_zone(secondary);
	AUTO_VECTOR signers keys = apex ? signers_of(secondary, apex) : (signers){ 0 };

	secondary->signer++;
	if (++secondary->rejections < keys.count) {
		secondary->has_news = true;
		return;
	}
	secondary->rejections = 0;
	error_format(&secondary->cause, 0,
		     "it replied %s: configure the zone on that secondary, and let it accept "
		     "NOTIFY from this host's address",
		     rcode_text(rcode));
	set_result(secondary, NOTIFY_REJECTED);
}

/* A rejection of our key cannot be signed, so only a success must be. */
static bool is_authentic(const struct secondary *secondary, const uint8_t *wire, size_t size)
{
	struct tsig tsig = secondary->tsig;
	uint8_t as_request[MESSAGE_ROOM];
	struct tsig_record record;
	struct query parsed;

	if (!tsig.key || (wire[3] & DNS_RCODE_MASK))
		return true;
	memcpy(as_request, wire, size);
	wire_set_u16(as_request + 2, 0);
	return query_parse(&parsed, as_request, size) != QUERY_IGNORE && parsed.tsig_at &&
	       tsig_read(&record, wire, size, parsed.tsig_at) &&
	       !tsig_verify(&tsig, &record, clock_unix_seconds());
}

static void take_reply(struct secondary *secondary, const uint8_t *wire, size_t size)
{
	struct query query = question_for(secondary);
	unsigned rcode = wire[3] & DNS_RCODE_MASK;

	if (!response_matches(wire, size, &query))
		return;
	if (!is_authentic(secondary, wire, size)) {
		error_format(&secondary->if_unanswered, 0,
			     "its reply is not signed with the key %s",
			     name_text(secondary->tsig.key->name).text);
		return;
	}
	secondary->state = SECONDARY_IDLE;
	secondary->tries = 0;
	if (rcode) {
		take_rejection(secondary, rcode);
	} else {
		secondary->rejections = 0;
		secondary->last_answer_ms = clock_now_ms();
		if (!secondary->first_answer_ms)
			secondary->first_answer_ms = secondary->last_answer_ms;
		set_result(secondary, NOTIFY_ANSWERED);
	}
	wait_until(secondary, secondary->sent_ms + PAUSE_MS);
}

static void on_readable(evutil_socket_t fd, short events UNUSED, void *context)
{
	const struct notify_socket *own = context;
	uint8_t wire[MESSAGE_ROOM];

	for (int i = 0; i < REPLIES_AT_ONCE; i++) {
		union sockaddr_any from;
		ssize_t size = recvfrom(fd, wire, sizeof(wire), 0, &from.any,
					&(socklen_t){ sizeof(from) });

		if (size < DNS_HEADER_SIZE)
			return;
		vector_for_each (secondary, &own->notifier->secondaries) {
			if (secondary->state == SECONDARY_AWAITS_REPLY &&
			    secondary->id == wire_get_u16(wire) &&
			    sockaddr_equal(&secondary->address, &from))
				take_reply(secondary, wire, (size_t)size);
		}
	}
}

static struct ip routed_source(const union sockaddr_any *to)
{
	AUTO_CLOSE int fd = socket(to->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	union sockaddr_any own;

	if (fd < 0 || connect(fd, &to->any, sockaddr_size(to)))
		return (struct ip){ 0 };
	own = socket_address(fd, NULL);
	return sockaddr_ip(&own);
}

/* A secondary takes NOTIFY only from the address at which it knows its primary. */
static union sockaddr_any choose_source(const struct env *env, uint32_t view,
					const union sockaddr_any *to)
{
	const sockaddr_vector *served = view == VIEW_HOST ? &env->listen : &env->external_listen;
	struct ip target = sockaddr_ip(to), routed = routed_source(to);
	struct ip any = { .is_ipv6 = target.is_ipv6 }, best = any;

	vector_for_each (address, served) {
		struct ip ip = sockaddr_ip(address);

		if (view > VIEW_EXTERNAL || ip_equal(&ip, &any) || ip_equal(&ip, &routed))
			return sockaddr_make(&any, 0);
		if (ip.is_ipv6 == target.is_ipv6 && ip_equal(&best, &any) &&
		    !ip_is_link_local(&ip) && (!ip_is_loopback(&ip) || ip_is_loopback(&target)))
			best = ip;
	}
	return sockaddr_make(&best, 0);
}

static int get_socket(struct notifier *notifier, union sockaddr_any address, struct error *error)
{
	struct notify_socket *own;
	int fd;

	vector_for_each (known, &notifier->sockets) {
		if (sockaddr_equal(&(*known)->address, &address))
			return event_get_fd((*known)->readable);
	}
	fd = server_socket(&address, SOCK_DGRAM, false, error);
	if (fd < 0)
		return fd;
	own = xzalloc(sizeof(*own));
	own->notifier = notifier;
	own->address = address;
	own->readable =
		must(event_new(notifier->env->loop, fd, EV_READ | EV_PERSIST, on_readable, own));
	event_add(own->readable, NULL);
	vector_push(&notifier->sockets, own);
	return fd;
}

/* It has no SOA, since a server's zone has one serial inside and another outside. */
static void send_message(struct secondary *secondary, const struct node *apex)
{
	struct notifier *notifier = secondary->notifier;
	const union sockaddr_any *to = &secondary->address;
	AUTO_VECTOR signers keys = signers_of(secondary, apex);
	struct query query = question_for(secondary);
	uint8_t wire[MESSAGE_ROOM];
	struct writer writer;
	size_t size;
	int fd = get_socket(notifier, choose_source(notifier->env, node_view(apex), to),
			    &secondary->if_unanswered);

	writer_start(&writer, &query, wire, DNS_PLAIN_UDP_MAX);
	size = writer_finish(&writer, OPCODE_NOTIFY | DNS_FLAG_AA, DNS_NOERROR);
	secondary->tsig = (struct tsig){ .key = keys.items[secondary->signer % keys.count] };
	if (secondary->tsig.key)
		size = tsig_sign(&secondary->tsig, wire, size, clock_unix_seconds());
	if (fd >= 0 && sendto(fd, wire, size, 0, &to->any, sockaddr_size(to)) < 0)
		error_format(&secondary->if_unanswered, errno, "cannot send to it");
	else if (fd >= 0)
		error_format(&secondary->if_unanswered, 0, "it does not answer");
}

/* A zone that cannot be transferred yet gets a new serial once it can, and so is told of then. */
static void on_kernel_ready(void *context)
{
	struct secondary *secondary = context;
	struct notifier *notifier = secondary->notifier;
	const struct node *apex = notifier->is_running ? secondary_find_zone(secondary) : NULL;

	secondary->state = SECONDARY_IDLE;
	if (!apex || zone_state(&notifier->env->store, apex) != ZONE_WHOLE) {
		secondary->tries = 0;
		return;
	}
	/* The end of this need not bring a new serial, since the file may just be removed. */
	if (keeper_unread_file(notifier->keeper, zone_home(apex), secondary->rule->apex)) {
		secondary->has_news = true;
		wait_until(secondary, timers_now(notifier->env->timers) + FIRST_WAIT_MS);
		return;
	}
	secondary->id = (uint16_t)random_u32();
	send_message(secondary, apex);
	secondary->state = SECONDARY_AWAITS_REPLY;
	secondary->sent_ms = timers_now(notifier->env->timers);
	wait_until(secondary,
		   secondary->sent_ms +
			   (FIRST_WAIT_MS
			    << (secondary->has_news ? 0 : MIN(secondary->tries, DOUBLINGS_MAX))));
	secondary->tries++;
}

/* The secondary asks for the SOA at once, and must not get the former one from the kernel. */
static void on_timer(struct timer *timer)
{
	struct secondary *secondary = container_of(timer, struct secondary, timer);

	if (secondary->state == SECONDARY_AWAITS_REPLY) {
		secondary->cause = secondary->if_unanswered;
		set_result(secondary, NOTIFY_UNANSWERED);
	} else if (!secondary->has_news) {
		return;
	}
	secondary->has_news = false;
	secondary->state = SECONDARY_AWAITS_KERNEL;
	env_await_kernel(secondary->notifier->env, on_kernel_ready, secondary);
}

static void tell(struct secondary *secondary)
{
	secondary->has_news = true;
	if (secondary->state != SECONDARY_AWAITS_KERNEL)
		wait_until(secondary,
			   secondary->sent_ms +
				   (secondary->state == SECONDARY_IDLE ? PAUSE_MS : FIRST_WAIT_MS));
}

int notifier_add(struct notifier *notifier, const zone_rules *rules, struct error *error)
{
	vector_for_each (rule, rules) {
		struct secondary secondary = { notifier, rule, .timer.fire = on_timer };
		struct ip ip;

		if (sockaddr_parse(rule->value, DNS_PORT, &secondary.address, error))
			return error_wrap(error, "--notify %s", rule->zone);
		ip = sockaddr_ip(&secondary.address);
		if (ip_is_unspecified(&ip))
			return error_set(error, "--notify %s: %s is not one host's address",
					 rule->zone, rule->value);
		vector_push(&notifier->secondaries, secondary);
	}
	return 0;
}

void notifier_start(struct notifier *notifier)
{
	notifier->is_running = true;
	notifier_find_zones(notifier);
}

void notifier_tell(struct notifier *notifier, const struct zone_serial *zone)
{
	uint32_t home = zone->copy_of ? zone->copy_of : zone->view;

	vector_for_each (secondary, &notifier->secondaries) {
		if (notifier->is_running && zone_rule_has(secondary->rule, home, zone->apex))
			tell(secondary);
	}
}

void notifier_find_zones(struct notifier *notifier)
{
	vector_for_each (secondary, &notifier->secondaries) {
		const struct zone_rule *rule = secondary->rule;
		bool is_same = secondary->has_zone && secondary->home == rule->home;

		secondary->has_zone = notifier->is_running && rule->has_zone;
		secondary->home = rule->home;
		if (secondary->has_zone && !is_same)
			tell(secondary);
	}
}

void notifier_stop(struct notifier *notifier)
{
	notifier->is_running = false;
	vector_for_each (secondary, &notifier->secondaries)
		timer_cancel(notifier->env->timers, &secondary->timer);
	vector_for_each (own, &notifier->sockets) {
		int fd = event_get_fd((*own)->readable);

		event_free((*own)->readable);
		close(fd);
		free(*own);
	}
	vector_free(&notifier->sockets);
}

void notifier_free(struct notifier *notifier)
{
	vector_free(&notifier->secondaries);
}
