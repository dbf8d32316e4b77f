#include "datapath/component.h"

#include "core/resolver/component.h"
#include "datapath/bypass.h"
#include "datapath/link_change.h"
#include "datapath/status.h"
#include "datapath/table/table.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/host/privileges.h"

#define INTERCEPTS_MAX (LINK_ADDRESSES_MAX / 2)
/* A client that has just connected is about to ask. */
#define FIRST_QUERY_MS 250
/* Links come and go, and `link attach` may come at any time. */
#define CAPABILITIES \
	(CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_NET_ADMIN) | \
	 CAPABILITY(CAP_NET_RAW) | CAPABILITY(CAP_SYS_ADMIN) | CAPABILITY(CAP_SYS_PTRACE))

static int configure(void *self, struct error *error)
{
	struct datapath *datapath = self;
	struct env *env = datapath->env;

	if (env->is_controller && datapath->attach.rules.configured.count)
		return error_set(
			error,
			"--attach cannot be used with --controller, which serves no queries");
	vector_for_each (address, &env->intercept)
		vector_push(&datapath->stated_intercept, *address);
	env->capabilities |= (env->is_controller ? 0 : CAPABILITIES) |
			     capabilities_to_write(datapath->attach.pin_dir, false);
	return 0;
}

/* The link says it best: the API may still show an address as an earlier pod's. */
static struct client_name name_client(void *self, uint32_t link, const struct ip *ip)
{
	const struct attach *attach = &((struct datapath *)self)->attach;
	struct link_client client = attach_find_client(attach, link);

	vector_for_each (provider, &attach->providers) {
		if (!client.name && (*provider)->client_at)
			client = (struct link_client){
				.provider = *provider, .name = (*provider)->client_at(*provider, ip)
			};
	}
	if (client.name && !strcmp(client.provider->key, "pod"))
		return (struct client_name){ .pod = client.name };
	return (struct client_name){ .vm = client.name };
}

static void start(void *self)
{
	struct datapath *datapath = self;
	struct env *env = datapath->env;

	forwarding_of(env)->query_log.name_client = name_client;
	forwarding_of(env)->query_log.context = datapath;
	datapath->may_intercept |= datapath->stated_intercept.count > 0;
	link_overrides_load(datapath);
	if (datapath->stated_intercept.count && !datapath->attach.rules.configured.count &&
	    !env->node_name && !rules_attach_any(&datapath->attach.rules.overrides))
		log_warning("--intercept has no effect until a link is attached: use --attach, or "
			    "`wirednsctl link attach`");
	datapath_start(datapath);
	if (!env->is_controller)
		bypass_load(datapath);
}

static void notify(void *self, enum env_event event)
{
	struct datapath *datapath = self;

	if (event == EVENT_STARTED && !datapath->is_held)
		datapath_release_when_loaded(datapath);
	else if (event == EVENT_READY)
		datapath_sync_links(datapath);
	else if (event == EVENT_HOST_CHANGED)
		datapath_reconcile(datapath);
	else if (event == EVENT_FALLING_BACK)
		datapath_fall_back(datapath);
	else if (event == EVENT_DRAINING)
		miss_handler_stop(datapath->misses);
}

static bool is_busy(void *self, uint64_t stage_ms)
{
	const struct datapath *datapath = self;

	if (datapath->env->stop_stage == EVENT_FALLING_BACK)
		return miss_handler_has_connection(datapath->misses, FIRST_QUERY_MS);
	return datapath->env->stop_stage == EVENT_CLOSING_CONNECTIONS &&
	       stage_ms < DRAIN_TIMEOUT_MS &&
	       miss_handler_has_connection(datapath->misses, UINT64_MAX);
}

/* It calls its providers and its waiters to the last, so it goes before any of them is closed. */
static void stop(void *self)
{
	struct datapath *datapath = self;

	worker_drain(datapath->env->disk);
	datapath_stop(datapath);
	forwarding_of(datapath->env)->query_log.name_client = NULL;
}

static void close_datapath(void *self)
{
	struct datapath *datapath = self;

	vector_free(&datapath->env->intercept);
	vector_free(&datapath->stated_intercept);
	vector_free(&datapath->attach.rules.configured);
	vector_free(&datapath->attach.providers);
	vector_free(&datapath->attach.rules.overrides);
	problems_clear(&datapath->attach.rules.absent);
	free(datapath->overrides_path);
	free(datapath->failure);
}

/* One odd link is in `link show`. It must not hold up a rollout. */
static bool find_failure(const struct datapath *datapath, struct error *why)
{
	const struct link_state *failed = NULL;

	if (datapath->failure)
		return error_set(why, "%s", datapath->failure);
	if (!datapath->publisher)
		return false;
	vector_for_each (state, &datapath->attach.links) {
		if (state->hook != HOOK_NONE)
			return false;
		failed = state->error ? state : failed;
	}
	return failed &&
	       error_set(why, "cannot attach to %s: %s", failed->link.name, failed->error);
}

static int check_ready(void *self, string_vector *notes UNUSED, struct error *why)
{
	const struct datapath *datapath = self;

	if (datapath->env->is_ready && datapath->env->intercept.count &&
	    find_failure(datapath, why))
		return error_wrap(why, NOT_INTERCEPTING);
	return 0;
}

static void list_problems(void *self, problem_lists *lists)
{
	struct datapath *datapath = self;
	const struct watcher *watcher = datapath->env->watcher; /* --check has none */

	if (watcher)
		vector_push(lists, rule_provider_find_absent(&datapath->attach.rules,
							     watcher_host(watcher)));
}

/* Into the env, since the sockets' default depends on it. */
static int add_intercept(void *self, const char *value, struct error *error)
{
	return setting_add_sockaddr(&((struct datapath *)self)->env->intercept, INTERCEPTS_MAX,
				    false, value, error);
}

static int add_attach(void *self, const char *value, struct error *error)
{
	struct link_rule rule;

	if (rule_parse(&rule, value, error))
		return -EINVAL;
	vector_push(&((struct datapath *)self)->attach.rules.configured, rule);
	return 0;
}

static int set_table_memory(void *self, const char *value, struct error *error)
{
	uint64_t *bytes = &((struct datapath *)self)->table.memory_max;

	if (text_to_size(value, bytes, error))
		return -EINVAL;
	if (*bytes < TABLE_MEMORY_MIN || *bytes > TABLE_MEMORY_MAX)
		return error_set(error, "%s is not a size from %lluK to %lluG", value,
				 TABLE_MEMORY_MIN >> 10, TABLE_MEMORY_MAX >> 30);
	return 0;
}

#define SETTINGS struct datapath
static const struct setting settings[] = {
	{ "attach", "IFACE[:HOOK]",
	  "Answer in the kernel on this link (a name or glob); HOOK is auto, native, generic or tc",
	  .repeats = true, .set = add_attach, .key_length = rule_pattern_length },
	{ "intercept", "ADDR[:PORT]",
	  "Also answer queries to this address, which the host need not own", .repeats = true,
	  .set = add_intercept },
	{ "hits-without-daemon", "SECONDS",
	  "How long the kernel goes on giving answers that the cluster's DNS has too, once the "
	  "daemon is down",
	  "60", SET_TTL(heartbeat.hits_seconds) },
	{ "table-memory", "SIZE", "The most memory that the kernel's table of answers may take",
	  "256M", .set = set_table_memory },
	{ "pin-dir", "DIR",
	  "The folder on a BPF filesystem where the programs are pinned (default " PIN_DIR_DEFAULT
	  ")",
	  SET_TEXT(attach.pin_dir) },
	{ 0 },
};

const struct component datapath_component = {
	.size = sizeof(struct datapath),
	.settings = settings,
	.commands = datapath_commands,
	.metrics = datapath_metrics,
	.public_keys = datapath_public_keys,
	.configure = configure,
	.start = start,
	.stop = stop,
	.close = close_datapath,
	.notify = notify,
	.is_busy = is_busy,
	.check_ready = check_ready,
	.status = datapath_describe,
	.problems = list_problems,
};
