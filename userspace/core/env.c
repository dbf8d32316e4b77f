#include "core/env.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/http/server.h"

#define SPARE_DESCRIPTORS (80 + HTTP_CONNECTIONS_MAX)

void env_init(struct env *env, const struct component *const *components, size_t count)
{
	env->started_ms = clock_now_ms();
	for (size_t i = 0; i < count; i++) {
		struct instance instance = { components[i], env };

		if (components[i]->size)
			*(struct env **)(instance.self = xzalloc(components[i]->size)) = env;
		vector_push(&env->instances, instance);
	}
}

int env_configure(struct env *env, struct error *error)
{
	vector_for_each (each, &env->instances) {
		if (each->component->configure && each->component->configure(each->self, error))
			return -EINVAL;
	}
	return 0;
}

/* No connection, forward or probe may take the descriptors that files and commands need. */
static void divide_descriptors(struct env *env)
{
	struct rlimit limit = { 1024, 1024 };
	size_t all;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	all = limit.rlim_max - MIN(SPARE_DESCRIPTORS, limit.rlim_max / 2);
	env->descriptors.connections = MIN(all / 4 + 1, env->descriptors.connections);
	env->descriptors.probes = MIN(all / 4, env->descriptors.probes);
	env->descriptors.upstreams = all - env->descriptors.connections - env->descriptors.probes;
}

static void on_host_changed(void *env)
{
	env_notify(env, EVENT_HOST_CHANGED);
}

int env_open(struct env *env, struct error *error)
{
	divide_descriptors(env);
	env->loop = must(event_base_new());
	env->timers = timers_new(env->loop);
	env->disk = worker_new(env->loop, "disk");
	env->updater = updater_new(env->loop, &env->store);
	if (!env->report && watcher_open(&env->watcher, env->loop, on_host_changed, env, error))
		return -EINVAL;
	vector_for_each (each, &env->instances) {
		const struct component *component = each->component;

		env->opened++;
		if (component->open && (component->is_source || !env->report) &&
		    component->open(each->self, error))
			return -EINVAL;
	}
	return 0;
}

void env_start(struct env *env)
{
	env_for_each (env, start)
		;
	env_notify(env, EVENT_STARTED);
}

void env_close(struct env *env)
{
	const struct instance *all = env->instances.items;

	env->is_closing = true;
	for (size_t i = env->opened; i--;) {
		if (all[i].component->stop)
			all[i].component->stop(all[i].self);
	}
	env->opened = 0;
	worker_free(env->disk);
	for (size_t i = env->instances.count; i--;) {
		if (all[i].component->close)
			all[i].component->close(all[i].self);
	}
	if (!env->loop)
		return;
	watcher_close(env->watcher);
	updater_free(env->updater);
	store_clear(&env->store);
	timers_free(env->timers);
	event_base_free(env->loop);
}

void env_free(struct env *env)
{
	vector_for_each (each, &env->instances) {
		if (each->component->size)
			free(each->self);
	}
	vector_free(&env->instances);
}

void *env_find(const struct env *env, const struct component *component)
{
	const struct instance *each = env->instances.items;

	while (each->component != component)
		each++;
	return each->self;
}

struct bound_command env_find_command(void *env, const char *name)
{
	vector_for_each (each, &((struct env *)env)->instances) {
		for (const struct command *row = each->component->commands; row && row->name;
		     row++) {
			if (text_equal(row->name, name))
				return (struct bound_command){ row, each->self };
		}
	}
	return (struct bound_command){ 0 };
}

void env_notify(struct env *env, enum env_event event)
{
	for (const struct instance *each = env->instances.items;
	     each < env->instances.items + env->opened; each++) {
		if (each->component->notify && (each->component->is_source || !env->report))
			each->component->notify(each->self, event);
	}
}

void env_start_serving(struct env *env)
{
	if (env->is_serving || env->stop_stage)
		return;
	env->is_serving = true;
	env_notify(env, EVENT_SERVING);
}

void env_set_ready(void *context)
{
	struct env *env = context;

	if (env->stop_stage)
		return;
	env_start_serving(env);
	env->is_ready = true;
	env_notify(env, EVENT_READY);
	log_info("ready: %zu record%s, %zu zone%s", env->store.record_count,
		 env->store.record_count == 1 ? "" : "s", env->store.zone_count,
		 env->store.zone_count == 1 ? "" : "s");
}

int env_check_ready(const struct env *env, string_vector *notes, struct error *why)
{
	if (env->stop_stage)
		return error_set(why, "stopping");
	vector_for_each (each, &env->instances) {
		if (each->component->check_ready &&
		    each->component->check_ready(each->self, notes, why))
			return -EAGAIN;
	}
	return env->is_ready ? 0 : error_set(why, "starting");
}

bool env_is_busy(const struct env *env, uint64_t stage_ms)
{
	vector_for_each (each, &env->instances) {
		if (each->component->is_busy && each->component->is_busy(each->self, stage_ms))
			return true;
	}
	return false;
}

void env_await_kernel(void *env, callback_fn *done, void *context)
{
	const struct kernel_waiter *kernel = &((struct env *)env)->kernel;

	if (kernel->wait)
		kernel->wait(kernel->context, done, context);
	else
		done(context);
}

bool env_listens_on(const struct env *env, const union sockaddr_any *address)
{
	struct ip ip = sockaddr_ip(address);
	bool is_local = ip_is_loopback(&ip) || host_owns(watcher_host(env->watcher), &ip);

	vector_for_each (listen, &env->listen) {
		struct ip bound = sockaddr_ip(listen);

		if (sockaddr_port(listen) == sockaddr_port(address) &&
		    bound.is_ipv6 == ip.is_ipv6 &&
		    (ip_is_unspecified(&bound) ? is_local : ip_equal(&bound, &ip)))
			return true;
	}
	return false;
}

void status_set_watches(json_object *section, watches_fn *watches, void *self)
{
	watch_statuses statuses = { 0 };

	watches(self, &statuses);
	watch_statuses_describe(&statuses, section);
	watch_statuses_free(&statuses);
}

void status_set_sockaddrs(json_object *section, const char *key, const sockaddr_vector *addresses)
{
	json_object *list = json_set_array(section, key);

	vector_for_each (address, addresses)
		json_append_text(list, sockaddr_text(address).text);
}
