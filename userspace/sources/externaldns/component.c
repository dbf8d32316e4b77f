#include "sources/externaldns/component.h"

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "sources/cluster/component.h"
#include "sources/externaldns/informer.h"
#include "sources/externaldns/owners.h"
#include "sources/externaldns/plan.h"
#include "sources/externaldns/refused_flags.h"
#include "sources/externaldns/status_writer.h"

#define ORIGIN "externaldns"
#define GENERATED_ORIGIN "externaldns, made up"
#define UNSYNCED_ORIGIN "externaldns, not synced"
#define PLAN_POLL_MS 10

struct externaldns {
	struct externaldns_settings settings;
	bool is_on;      /* there is a --source, and a cluster to ask */
	bool has_synced; /* the first sync is in the store */

	/* The API thread's. From a flush until it is applied, the loop may use the last two. */
	struct registry *registry;
	struct informers informers;
	struct owners *owners;
	struct watch_set owner_watches;
	struct status_writer *writer;
	struct update **update;
	bool is_complete, has_written;
	bool has_flushed;
	VECTOR(struct object_status *) statuses;
};

/* A source that is refused must not keep the cluster's own names waiting. */
static bool prepare(void *context)
{
	struct externaldns *source = context;

	source->is_complete =
		informers_review(&source->informers) && !owners_are_loading(source->owners);
	return source->is_complete || watch_set_is_refused(&source->informers.watches);
}

static struct update *get_update(struct externaldns *source)
{
	if (!*source->update)
		*source->update = update_new();
	return *source->update;
}

static void on_result(void *context, const struct resource *resource, struct changeset *own,
		      struct changeset *generated)
{
	struct externaldns *source = context;

	if (source->writer) {
		struct object_status *status = object_status_new(resource, &own->diagnostics);

		vector_push(&source->statuses, status);
		/* Only the store knows of a Service's PTR, or a file's record, that is in the way.
		 */
		own->conflicts = &status->diagnostics;
	}
	update_replace_object(get_update(source), ORIGIN, own);
	update_replace_object(get_update(source), GENERATED_ORIGIN, generated);
}

static void flush(void *context, const uint8_t *cluster_domain, struct update **update)
{
	struct externaldns *source = context;

	if (!source->is_complete && !source->has_flushed)
		return;
	source->update = update;
	if (!source->has_flushed)
		update_replace_origin(get_update(source), UNSYNCED_ORIGIN,
				      &(changeset_vector){ 0 });
	source->has_flushed = true;
	registry_set_cluster_domain(source->registry, cluster_domain);
	owners_apply(source->owners);
	registry_flush(source->registry, on_result, source);
	source->informers.is_live = true;
	owners_save(source->owners);
}

static void write_statuses(void *context)
{
	struct externaldns *source = context;

	vector_for_each (status, &source->statuses)
		status_writer_add(source->writer, *status, !source->has_written);
	vector_free(&source->statuses);
	source->has_written = true;
}

static void on_applied(void *context)
{
	struct externaldns *source = context;

	if (!source->has_flushed)
		return;
	if (!source->has_synced)
		log_info("the --source objects are loaded");
	source->has_synced = true;
	if (source->writer)
		mailbox_post(cluster_of(source->settings.env)->kube->inbox, write_statuses, source);
}

static bool may_have_names(const domain_rules *included, const uint8_t *zone)
{
	vector_for_each (rule, included) {
		if (name_is_within(zone, rule->name))
			return true;
	}
	return !included->count;
}

typedef VECTOR(struct node_name) node_names;

static void collect_zone(struct node *node, void *zones)
{
	if ((node->flags & CLAIM_APEX) && node_view(node) == VIEW_HOST)
		vector_push((node_names *)zones, node_name(node));
}

/*
 * Until the first sync nothing is denied where a source may have names. With no --domain-filter
 * only our zones are marked, or no outside name could be denied.
 */
static void submit_unsynced(struct env *env, const domain_rules *included)
{
	struct question question = { .store = &env->store };
	struct update *update = update_new();
	AUTO_VECTOR node_names zones = { 0 };
	changeset_vector marks = { 0 };

	node_map_visit_all(&env->store.nodes, collect_zone, &zones);
	vector_for_each (zone, &zones) {
		if (may_have_names(included, zone->wire))
			vector_push(&marks, cluster_flag_changeset(zone->wire, CLAIM_INCOMPLETE));
	}
	vector_for_each (rule, included) {
		const struct node *zone = store_locate(&question, rule->name).zone;
		uint16_t flags = CLAIM_INCOMPLETE | (zone ? 0 : CLAIM_CLUSTER_DNS_FIRST);

		if (!zone || !name_equal(node_name(zone).wire, rule->name))
			vector_push(&marks, cluster_flag_changeset(rule->name, flags));
	}
	update_replace_origin(update, UNSYNCED_ORIGIN, &marks);
	updater_submit(env->updater, update, NULL, NULL);
	updater_drain(env->updater);
}

static int report_plan(struct env *env)
{
	struct externaldns *source = env_find(env, &externaldns_component);
	const struct cluster *cluster = cluster_of(env);
	struct error error;

	kube_thread_start(cluster->kube);
	while (!source->has_synced) {
		if (api_source_failure(cluster->api, &error) ||
		    watch_set_failure(&source->informers.watches, &error)) {
			log_error("%s", error.text);
			return EXIT_FAILURE;
		}
		event_base_loopexit(env->loop, AFTER_MS(PLAN_POLL_MS));
		event_base_dispatch(env->loop);
	}
	plan_print(&env->store, TEXTS(ORIGIN, GENERATED_ORIGIN));
	return EXIT_SUCCESS;
}

static int configure(void *self, struct error *error)
{
	struct externaldns_settings *settings = self;
	struct externaldns_options *options = &settings->options;
	struct env *env = settings->env;

	options->default_ttl = settings->min_ttl ? settings->min_ttl : env->default_ttl;
	options->lease = cluster_of(env)->lease_name;
	if (settings->prints_plan && !env->report)
		env->report = report_plan;
	if (settings->has_txt_registry && !options->txt_owner_id)
		options->txt_owner_id = xstrdup("default");
	if (settings->has_no_registry) {
		free(options->txt_owner_id);
		options->txt_owner_id = NULL;
	}
	settings->has_unused_domain_filter = options->name_regex && options->included.count;
	if (settings->has_unused_domain_filter)
		vector_free(&options->included);
	if (options->sources && !cluster_of(env)->is_watched)
		return error_set(
			error,
			"--source needs a cluster: run wirednsd in a pod, or give --kubeconfig");
	if (settings->prints_plan && !options->sources)
		return error_set(error, "--once and --dry-run need a --source");
	if (options->forces_default_targets && !options->default_targets.count)
		return error_set(error, "--force-default-targets needs --default-targets");
	if (options->txt_prefix && options->txt_suffix)
		return error_set(
			error,
			"--txt-prefix and --txt-suffix exclude each other: remove one of them");
	return 0;
}

static int open_sources(void *self, struct error *error UNUSED)
{
	struct externaldns *source = self;
	const struct externaldns_options *options = &source->settings.options;
	struct env *env = source->settings.env;
	const struct cluster *cluster = cluster_of(env);
	struct callback changed = { api_source_request_flush, cluster->api };

	if (source->settings.has_unused_domain_filter)
		log_warning(
			"--domain-filter is ignored, since --regex-domain-filter takes its place: "
			"remove one of them");
	source->is_on = cluster->api && options->sources;
	if (!source->is_on)
		return 0;
	source->registry = registry_new(options, NAME_ROOT);
	source->informers = (struct informers){ options, source->registry, cluster->api->quota,
						.changed = changed };
	informers_start(&source->informers, cluster->kube->client);
	watch_set_init(&source->owner_watches, cluster->kube->client);
	source->owners = owners_new(env, source->registry, &source->owner_watches, changed);
	if (cluster->lease)
		source->writer = status_writer_new(options, cluster->kube->client, cluster->lease);
	api_source_extend(cluster->api,
			  &(struct api_extension){ prepare, flush, on_applied, source });
	submit_unsynced(env, &options->included);
	return 0;
}

static void close_sources(void *self)
{
	struct externaldns *source = self;

	if (source->is_on) {
		status_writer_free(source->writer);
		owners_free(source->owners);
		watch_set_free(&source->owner_watches);
		informers_free(&source->informers);
		registry_free(source->registry);
	}
	externaldns_options_free(&source->settings.options);
}

static int check_ready(void *self, string_vector *notes UNUSED, struct error *why)
{
	struct externaldns *source = self;

	if (source->is_on && !source->has_synced)
		return not_ready(why, "the --source objects are not loaded yet",
				 watch_set_failure(&source->informers.watches, why));
	return 0;
}

static void add_watches(void *self, watch_statuses *statuses)
{
	struct externaldns *source = self;

	if (!source->is_on)
		return;
	watch_set_add_status(&source->informers.watches, statuses);
	watch_set_add_status(&source->owner_watches, statuses);
}

static void describe(void *self, json_object *status)
{
	const struct externaldns *source = self;
	json_object *out = json_set_object(status, "externaldns");

	json_set_text(out, "state",
		      !source->is_on       ? "off"
		      : source->has_synced ? "synced"
					   : "syncing");
	status_set_watches(out, add_watches, self);
}

static const struct public_keys public_keys[] = {
	{ "status.externaldns", "state webhook" },
	{ "status.externaldns.watches", WATCH_PUBLIC_KEYS },
	{ 0 },
};

const struct component externaldns_component = {
	.size = sizeof(struct externaldns),
	.is_source = true,
	.settings = externaldns_settings,
	.refused_flags = externaldns_refused_flags,
	.public_keys = public_keys,
	.configure = configure,
	.open = open_sources,
	.close = close_sources,
	.check_ready = check_ready,
	.status = describe,
	.watches = add_watches,
};
