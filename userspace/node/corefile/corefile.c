#include "node/corefile/corefile.h"

#include "node/corefile/node_local.h"

/* Each is what CoreDNS does elsewhere than in the block with the cluster's names. */
static void review_zones(struct review *review, void *unused UNUSED)
{
	bool has_kubernetes = directives_find(&review->block->plugins, "kubernetes");

	vector_for_each (zone, &review->block->zones) {
		bool is_inside = false;

		for (unsigned i = 0; i < (has_kubernetes ? 1 : CLUSTER_ZONES); i++)
			is_inside |= name_is_within(zone->name, cluster_zone(review, i)) &&
				     !name_equal(zone->name, cluster_zone(review, i));
		if (is_inside)
			leave_zone(review, zone->name, ALL_QUERIES);
		else if (*zone->name && !has_kubernetes)
			leave_zone(review, zone->name, OUTSIDE_QUERIES);
	}
}

static void leave_unserved_zones(struct review *review, const struct servers *servers)
{
	for (unsigned i = 0; i < CLUSTER_ZONES && !servers->is_fragment; i++) {
		const uint8_t *zone = cluster_zone(review, i);
		const struct directive *place =
			review->options->file ? NULL : servers->text.top.items;

		vector_for_each (block, &servers->blocks) {
			const struct directive *plugin =
				directives_find(&block->plugins, "kubernetes");

			review->block = block;
			if (block_serves(review, zone))
				place = plugin ? plugin : block->head;
		}
		review->block = NULL;
		if (review->is_served[i] || !place)
			continue;
		review_begin(review, place, PASS_CACHED);
		leave_zone(review, zone, OUR_QUERIES);
		review_remark(review, "no kubernetes plugin in the Corefile serves all of %s%s",
			      name_text(zone).text,
			      i ? ""
				: ": check that the chart's config.cluster-domain is the cluster's "
				  "domain");
	}
}

/* CoreDNS goes on with what it had before, which we cannot know. */
static void leave_everything(struct review *review, const struct pod_file *file, const char *why)
{
	review_begin_file(review, file->label, "the whole file");
	leave_block(review, "it cannot be read");
	for (unsigned i = 0; i < CLUSTER_ZONES; i++)
		leave_zone(review, cluster_zone(review, i), ALL_QUERIES);
	review->rule->is_whole_file = true;
	free(review->corefile->error);
	review->corefile->error = xstrdup(why);
	review->corefile->is_invalid = true;
}

static void review_file(struct review *review, const struct pod_file *file)
{
	struct corefile *corefile = review->corefile;
	struct servers servers = { 0 };
	struct error error;

	corefile->label = xstrdup(file->label);
	if (servers_read(&servers, review->files, file, &error)) {
		leave_everything(review, file, error.text);
	} else {
		servers_review(review, &servers, review_zones, NULL);
		leave_unserved_zones(review, &servers);
	}
	if (review->refusal)
		leave_everything(review, file, review->refusal);
	if (corefile->ttl > review->cluster_ttl_max)
		corefile->ttl = review->cluster_ttl_max;
	servers_free(&servers);
}

/* A server that takes no -conf, and has no Corefile where it runs, is not CoreDNS. */
static void review_pod(struct review *review)
{
	const char *stated = pod_flag(review->files->pod, "conf");
	AUTO_FREE char *path = pod_path(review->files, NULL, stated ? stated : "Corefile");
	pod_file_vector found = { 0 };
	struct error error;
	int err = pod_files_find(review->files, path, &found, &error);

	if (!err && !found.count && stated)
		err = error_set(&error, "no ConfigMap of the DNS pods has %s", path);
	if (err) {
		free(review->corefile->error);
		review->corefile->error = xformat("cannot read the Corefile: %s", error.text);
	} else if (found.count) {
		review_file(review, found.items);
	}
	pod_file_vector_free(&found);
}

static struct corefile *corefile_new(const struct corefile_options *options)
{
	struct corefile *corefile = xzalloc(sizeof(*corefile));

	corefile->ttl = corefile->pod_names = NOT_STATED;
	corefile->cache_ttl = corefile->cache_negative_ttl = corefile->stale_seconds = NOT_STATED;
	corefile->anchors = changeset_new("", VIEW_HOST);
	corefile->anchors->priority = PRIORITY_DEFAULT;
	corefile->anchors->is_in_cluster_dns = true;
	for (size_t i = 0; options->own_zones && i < options->own_zones->count; i++)
		pass_rules_zone(&corefile->passed, options->own_zones->items[i].zone)
			->is_forwarded = true;
	return corefile;
}

struct corefile *corefile_read(const struct corefile_options *options)
{
	struct corefile *corefile = corefile_new(options);
	struct review local = { corefile, options, &options->node_local,
				.layer = LAYER_NODE_LOCAL };
	struct review review = { corefile, options, &options->coredns, .layer = LAYER_COREDNS,
				 .cluster_ttl_max = INT64_MAX };
	struct servers local_servers = { 0 };

	if (options->node_local.pod)
		node_local_review(&local, &local_servers);
	review.is_bypassed = local.is_bypassed;
	if (options->file)
		review_file(&review, options->file);
	else if (options->coredns.pod)
		review_pod(&review);
	node_local_compare_upstreams(&local, review.upstreams);
	changeset_finish(corefile->anchors, &(struct problems){ .origin = "" });
	servers_free(&local_servers);
	free(local.refusal);
	free(review.refusal);
	free(local.upstreams);
	free(review.upstreams);
	return corefile;
}

void corefile_free(struct corefile *corefile)
{
	if (!corefile)
		return;
	vector_for_each (each, &corefile->rules) {
		struct corefile_rule *rule = *each;

		free(rule->cause.text);
		free(rule->remark);
		string_vector_free(&rule->names);
		string_vector_free(&rule->suffixes);
		vector_free(&rule->clients);
		free(rule);
	}
	vector_free(&corefile->rules);
	pass_rules_free(&corefile->passed);
	if (corefile->anchors)
		changeset_free(corefile->anchors);
	vector_free(&corefile->node_local_addresses);
	free(corefile->label);
	free(corefile->node_local_label);
	free(corefile->error);
	free(corefile);
}

static void add_text(byte_vector *text, const char *separator, const char *more)
{
	if (text->count)
		vector_append(text, separator, strlen(separator));
	vector_append(text, more, strlen(more));
}

char *corefile_rule_names(const struct corefile_rule *rule)
{
	static const char *const type_names[] = { "A",   "AAAA",  "SRV", "PTR",
						  "TXT", "HTTPS", "ANY", "rare" };
	uint8_t types = rule->types & (rule->cause.types ? rule->cause.types : ALL_TYPE_BITS);
	AUTO_VECTOR byte_vector kinds = { 0 }, names = { 0 };
	AUTO_FREE char *more = xformat("and %zu more", rule->name_count - rule->names.count);

	for (size_t i = 0; types != ALL_TYPE_BITS && i < ARRAY_SIZE(type_names); i++) {
		if (types & 1U << i)
			add_text(&kinds, ", ", type_names[i]);
	}
	if (kinds.count)
		add_text(&kinds, " ", "queries for ");
	vector_for_each (name, &rule->names)
		add_text(&names, ", ", *name);
	if (rule->name_count > rule->names.count)
		add_text(&names, " ", more);
	vector_push(&kinds, '\0');
	vector_push(&names, '\0');
	return xformat("%s%s", (char *)kinds.items, (char *)names.items);
}
