#include "node/following.h"

#include "core/resolver/component.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "node/node.h"

#define ORIGIN "--follow-corefile"
#define RULES_LOGGED 32
/* The kubelet and CoreDNS's reload may take two minutes, and until then CoreDNS answers as before.
 */
#define RELOAD_MS 180000
#define RELOAD_TTL 10

/* Connecting a datagram socket sends nothing. */
static void add_source_address(ip_vector *addresses, const union sockaddr_any *server)
{
	AUTO_CLOSE int fd = socket(server->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	union sockaddr_any own;
	socklen_t size = sizeof(own);

	if (fd >= 0 && !connect(fd, &server->any, sockaddr_size(server)) &&
	    !getsockname(fd, &own.any, &size))
		vector_push(addresses, sockaddr_ip(&own));
}

/* As whom CoreDNS would see our pods: themselves, or the node, which forwards and masquerades. */
static ip_vector find_clients(const struct env *env)
{
	const struct node_snapshot *snapshot = node_of(env)->pods.snapshot;
	bool has_family[2] = { false, false };
	ip_vector clients = { 0 };

	vector_for_each (server, &forwarding_of(env)->cluster_dns)
		add_source_address(&clients, server);
	vector_for_each (address, &env->intercept)
		has_family[sockaddr_ip(address).is_ipv6] = true;
	for (size_t i = 0; snapshot && i < snapshot->pod_addresses.count; i++) {
		const struct ip *ip = &snapshot->pod_addresses.items[i].ip;

		if (has_family[ip->is_ipv6])
			vector_push(&clients, *ip);
	}
	return clients;
}

static bool has_client_rules(const struct corefile *corefile)
{
	vector_for_each (rule, &corefile->rules) {
		if ((*rule)->clients.count && (*rule)->cause.manner == PASS_UNTOUCHED)
			return true;
	}
	return false;
}

/* Returns whether any rule's types changed. */
static bool choose_types(const struct env *env, struct corefile *corefile)
{
	AUTO_VECTOR ip_vector clients = { 0 };
	bool has_changed = false;

	if (!has_client_rules(corefile))
		return false;
	clients = find_clients(env);
	vector_for_each (each, &corefile->rules) {
		struct corefile_rule *rule = *each;
		uint8_t types = corefile_rule_types_for(rule, &clients);

		if (rule->cause.manner != PASS_UNTOUCHED)
			continue;
		has_changed |= types != rule->cause.types;
		rule->cause.types = types;
	}
	return has_changed;
}

/* A connection is taken before its queries' names are known. */
static void limit_pods(const struct following *following)
{
	AUTO_FREE char *why = NULL;

	vector_for_each (rule, &following->corefile->rules) {
		if (!why && corefile_rule_applies(*rule) && (*rule)->cause.manner == PASS_UNTOUCHED)
			why = xformat("its TCP is not intercepted, since CoreDNS must see the "
				      "pod's own address for the rule %s",
				      (*rule)->cause.text);
	}
	pod_provider_set_limits(&node_of(following->env)->pods, why,
				has_client_rules(following->corefile));
}

static void log_rules(const struct corefile *corefile)
{
	size_t count = 0;

	vector_for_each (each, &corefile->rules) {
		const struct corefile_rule *rule = *each;
		AUTO_FREE char *names = NULL;

		if (!corefile_rule_applies(rule) || count++ >= RULES_LOGGED)
			continue;
		names = corefile_rule_names(rule);
		log_write(rule->takes_domain ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
			  "%s: left to the cluster's DNS: %s%s%s", rule->cause.text, names,
			  rule->remark ? ", since " : "", rule->remark ? rule->remark : "");
	}
	if (corefile->label)
		log_info("following %s, in which %zu %s queries to the cluster's DNS",
			 corefile->label, count, count == 1 ? "rule leaves" : "rules leave");
}

static void render_again(struct env *env, const uint8_t *const *zones, size_t count)
{
	for (size_t i = 0; i < count; i++)
		store_note_rules(&env->store, zones[i]);
	store_commit(&env->store);
}

void following_review_clients(struct following *following)
{
	if (!following->corefile || !choose_types(following->env, following->corefile))
		return;
	render_again(following->env, &(const uint8_t *){ NAME_ROOT }, 1);
	limit_pods(following);
	log_rules(following->corefile);
}

static uint32_t stated_or(int64_t stated, uint32_t otherwise)
{
	return stated == NOT_STATED ? otherwise : (uint32_t)stated;
}

static void take_settings(struct following *following, const struct corefile *corefile)
{
	struct forwarding *forwarding = forwarding_of(following->env);

	following->limits = (struct cache_limits){
		.ttl = stated_or(corefile->cache_ttl, forwarding->limits.ttl),
		.negative_ttl =
			stated_or(corefile->cache_negative_ttl, forwarding->limits.negative_ttl),
		.stale_seconds =
			stated_or(corefile->stale_seconds, forwarding->limits.stale_seconds),
	};
	forwarding_suggest_limits(forwarding, &following->limits);
	if (corefile->node_local_addresses.count)
		node_set_cache_addresses(node_of(following->env), &corefile->node_local_addresses);
}

static void take_rules(struct following *following, struct corefile *corefile)
{
	static const struct pass_rules none;
	struct corefile *former = following->corefile;
	struct env *env = following->env;
	AUTO_VECTOR pass_zone_names changed = { 0 };
	bool has_rules = false;
	struct update *update = update_new();

	choose_types(env, corefile);
	pass_rules_compare(former ? &former->passed : &none, &corefile->passed, &changed);
	vector_for_each (rule, &corefile->rules)
		has_rules |= (*rule)->name_count > 0;
	following->corefile = corefile;
	env->store.rules = has_rules ? &corefile->passed : NULL;
	update_replace_object(update, ORIGIN, corefile->anchors);
	corefile->anchors = NULL;
	updater_submit(env->updater, update, NULL, NULL);
	if (changed.count)
		render_again(env, changed.items, changed.count);
	limit_pods(following);
	if (changed.count)
		log_rules(corefile);
	corefile_free(former);
}

static void on_reloaded(struct timer *timer)
{
	forwarding_cap_ttls(forwarding_of(container_of(timer, struct following, reload)->env), 0);
}

/* Any outside name may get another answer, from a moment that we cannot see. */
static void await_reload(struct following *following)
{
	struct timers *timers = following->env->timers;

	forwarding_forget(forwarding_of(following->env), NAME_ROOT);
	forwarding_cap_ttls(forwarding_of(following->env), RELOAD_TTL);
	following->reload.fire = on_reloaded;
	timer_set(timers, &following->reload, timers_now(timers) + RELOAD_MS);
}

void following_take(void *context, struct corefile *corefile, bool keeps_former)
{
	struct following *following = context;
	struct corefile *former = following->corefile;

	if (following->env->is_closing) {
		corefile_free(corefile);
		return;
	}
	if (corefile->error && !(former && text_equal(former->error, corefile->error)))
		log_warning("%s; %s", corefile->error,
			    keeps_former ? "wiredns goes on following the last good Corefile"
			    : corefile->is_invalid ? "all names are left to the cluster's DNS"
						   : "the Corefile is not followed, so answers may "
						     "differ from CoreDNS's");
	if (keeps_former && former) {
		setting_replace(&former->error, corefile->error);
		corefile_free(corefile);
		return;
	}
	if (former && former->digest != corefile->digest)
		await_reload(following);
	take_settings(following, corefile);
	take_rules(following, corefile);
}
