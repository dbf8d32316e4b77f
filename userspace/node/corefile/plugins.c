#include "node/corefile/plugins.h"

#include <ctype.h>

struct plugin {
	const char *name;
	void (*review)(struct review *review);
	const char *remark;
	enum pass_manner manner;
};

#define SEES_ONLY_MISSES \
	"this plugin sees only the queries that wiredns forwards, with the node as their client"

/* They change no answer. */
static const char *const *const inert =
	TEXTS("bind", "bufsize", "cancel", "debug", "errors", "geoip", "grpc_server", "health",
	      "https", "https3", "loop", "metadata", "minimal", "multisocket", "nsid",
	      "ocp_dnsnameresolver", "on", "pprof", "prometheus", "proxyproto", "quic", "ready",
	      "reload", "root", "shed", "sign", "timeouts", "tls", "trace", "transfer", "chaos");

static void leave_from(struct review *review, size_t first, struct reach reach)
{
	AUTO_VECTOR zone_names zones = zones_from(review, review->directive, first);

	leave_zones(review, &zones, reach);
}

static void leave_stated_zones(struct review *review)
{
	leave_from(review, 1, ALL_QUERIES);
}

/* These come after the kubernetes plugin, and so see only what that does not answer. */
static void leave_outside_zones(struct review *review)
{
	leave_from(review, word_is(review->directive, 0, "file") ? 2 : 1, OUTSIDE_QUERIES);
}

static void review_external(struct review *review)
{
	leave_stated_zones(review);
	leave_zone(review, NAME_ROOT, (struct reach){ TYPE_BIT_PTR, PASS_OUTSIDE, 0 });
}

/* Its zones follow a resource group: GROUP:ZONE. */
static void review_azure(struct review *review)
{
	uint8_t zone[DNS_NAME_MAX];
	bool is_wider;

	for (size_t i = 1; i < review->directive->words.count; i++) {
		const char *colon = strchr(word_at(review->directive, i), ':');

		leave_zone(review,
			   colon && key_parse(colon + 1, zone, &is_wider) ? zone : NAME_ROOT,
			   ALL_QUERIES);
	}
}

char *forward_targets(const struct directive *forward)
{
	byte_vector text = { 0 };

	if (forward->words.count == 3 && (word_is(forward, 2, "/etc/resolv.conf") ||
					  word_is(forward, 2, "__PILLAR__UPSTREAM__SERVERS__")))
		return NULL;
	for (size_t i = 2; i < forward->words.count; i++) {
		vector_append(&text, word_at(forward, i), strlen(word_at(forward, i)));
		vector_push(&text, ' ');
	}
	vector_push(&text, '\0');
	return (char *)text.items;
}

static bool has_host_name(const struct directive *forward)
{
	for (size_t i = 2; i < forward->words.count; i++) {
		const char *word = word_at(forward, i), *last = strrchr(word, '.');

		if (last && isalpha((unsigned char)last[1]) && !strpbrk(word, "/{%"))
			return true;
	}
	return false;
}

/* A block's zones are left as a whole, so `forward .` adds nothing to that. */
static void review_forward(struct review *review)
{
	uint8_t zone[DNS_NAME_MAX];
	bool is_wider;

	if (review->layer == LAYER_COREDNS && has_host_name(review->directive))
		review_remark(review, "CoreDNS 1.13 refuses a host name here, and would keep "
				      "running its previous Corefile");
	if (!key_parse(word_at(review->directive, 1), zone, &is_wider)) {
		leave_zone(review, NAME_ROOT, OUTSIDE_QUERIES);
	} else if (*zone) {
		leave_zone(review, zone, OUTSIDE_QUERIES);
	} else if (review->layer == LAYER_COREDNS && block_serves(review, NAME_ROOT) &&
		   !review->upstreams && (review->upstreams = forward_targets(review->directive))) {
		review_rule(review)->is_upstream = true;
	}
}

static void review_any(struct review *review)
{
	leave_zone(review, NAME_ROOT, (struct reach){ TYPE_BIT_ANY, PASS_ANY_NAME, 0 });
}

static void review_dns64(struct review *review)
{
	leave_zone(review, NAME_ROOT, (struct reach){ TYPE_BIT_AAAA, PASS_ANY_NAME, 0 });
}

static void review_local(struct review *review)
{
	leave_glob(review, NAME_ROOT, "localhost.*", ALL_QUERIES);
}

/* Its other policies order addresses for a purpose. */
static void review_loadbalance(struct review *review)
{
	if (review->directive->words.count > 1 && !word_is(review->directive, 1, "round_robin"))
		leave_zone(
			review, NAME_ROOT,
			(struct reach){ TYPE_BIT_A | TYPE_BIT_AAAA, PASS_FOUND | PASS_OUTSIDE, 0 });
}

/* It is mostly there to set RA, which we do too. */
static void review_header(struct review *review)
{
	vector_for_each (line, &review->directive->block) {
		size_t at = word_is(line, 0, "response");

		if (!word_is(line, at, "set") || !word_is(line, at + 1, "ra") ||
		    line->words.count != at + 2)
			leave_zone(review, NAME_ROOT, ALL_QUERIES);
	}
}

static const struct plugin plugins[] = {
	{ "acl", review_acl, .manner = PASS_UNTOUCHED },
	{ "any", review_any, .manner = PASS_CACHED },
	{ "auto", leave_outside_zones, .manner = PASS_CACHED },
	{ "autopath", .remark = "wiredns does not need autopath: pods walk their search path, and "
				"find the same address" },
	{ "azure", review_azure, .manner = PASS_CACHED },
	{ "cache", review_cache, .manner = PASS_RELAYED },
	{ "clouddns", leave_stated_zones, .manner = PASS_CACHED },
	{ "dns64", review_dns64, .manner = PASS_UNTOUCHED },
	{ "dnssec", leave_stated_zones, .manner = PASS_CACHED },
	{ "dnstap", .remark = SEES_ONLY_MISSES ". To see them all, set config.dnstap" },
	{ "erratic", leave_outside_zones, .manner = PASS_UNTOUCHED },
	{ "etcd", leave_outside_zones, .manner = PASS_CACHED },
	{ "file", leave_outside_zones, .manner = PASS_CACHED },
	{ "forward", review_forward, .manner = PASS_CACHED },
	{ "grpc", review_forward, .manner = PASS_CACHED },
	{ "header", review_header, .manner = PASS_RELAYED },
	{ "hosts", review_hosts, .manner = PASS_CACHED },
	{ "k8s_external", review_external, .manner = PASS_CACHED },
	{ "kubernetes", review_kubernetes, .manner = PASS_CACHED },
	{ "loadbalance", review_loadbalance, .manner = PASS_RELAYED },
	{ "local", review_local, .manner = PASS_CACHED },
	{ "log", .remark = SEES_ONLY_MISSES ". For wiredns's own log, set config.log-queries" },
	{ "nomad", leave_outside_zones, .manner = PASS_CACHED },
	{ "rewrite", review_rewrite, .manner = PASS_RELAYED },
	{ "route53", leave_stated_zones, .manner = PASS_CACHED },
	{ "secondary", leave_outside_zones, .manner = PASS_CACHED },
	{ "template", review_template, .manner = PASS_CACHED },
	{ "tsig", leave_stated_zones, .manner = PASS_UNTOUCHED },
	{ "view", review_view, .manner = PASS_RELAYED },
	{ "whoami", leave_outside_zones, .manner = PASS_UNTOUCHED },
};

static const struct plugin *find_plugin(const char *name)
{
	static const struct plugin no_effect = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(plugins); i++) {
		if (!strcmp(plugins[i].name, name))
			return &plugins[i];
	}
	for (const char *const *each = inert; *each; each++) {
		if (!strcmp(*each, name))
			return &no_effect;
	}
	return NULL;
}

bool is_plugin(const char *name)
{
	return find_plugin(name);
}

/* The plugins beside a view are not read, so it is enough that one of them could. */
static bool may_tell_clients_apart(const struct server_block *block)
{
	vector_for_each (each, &block->plugins) {
		const struct plugin *plugin = find_plugin(word_at(each, 0));

		if (!plugin || plugin->manner == PASS_UNTOUCHED || looks_at_client(each) ||
		    directive_mentions(each, TEXTS("edns0")))
			return true;
	}
	return false;
}

static enum pass_manner manner_of(const struct review *review, const struct plugin *plugin)
{
	if (!plugin || (plugin->review == review_view && may_tell_clients_apart(review->block)))
		return PASS_UNTOUCHED;
	return plugin->manner;
}

static const char *find_unseen(const struct directive *directive)
{
	const char *why = directive->why_unseen;

	for (size_t i = 0; !why && i < directive->block.count; i++)
		why = find_unseen(&directive->block.items[i]);
	return why;
}

void review_plugin(struct review *review, const struct directive *directive)
{
	const struct plugin *plugin = find_plugin(word_at(directive, 0));
	const char *why_unseen = find_unseen(directive);

	review_begin(review, directive, manner_of(review, plugin));
	if ((word_is(directive, 0, "hosts") || word_is(directive, 0, "kubernetes")) &&
	    directives_find(&review->block->plugins, word_at(directive, 0)) != directive)
		review_refuse(review, "a server block can have this plugin only once");
	if (why_unseen) {
		leave_block(review, "%s", why_unseen);
		review->rule->is_unseen = true;
	} else if (!plugin) {
		leave_block(review, "wiredns does not know this plugin");
	} else if (plugin->review) {
		plugin->review(review);
	} else if (plugin->remark) {
		review_remark(review, "%s", plugin->remark);
	}
}
