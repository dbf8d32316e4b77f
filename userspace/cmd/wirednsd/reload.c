#include "cmd/wirednsd/reload.h"

struct reload {
	struct daemon *daemon, fresh;
	struct call *call;
	int status;
	struct error error;
	char *applied, *refused; /* settings' names; NULL: none */
};

static void read_settings(void *context)
{
	struct reload *reload = context;

	reload->status = daemon_configure(&reload->fresh, &reload->error);
}

static bool apply_own(const struct daemon *fresh, const char *setting)
{
	if (!strcmp(setting, "log-level"))
		log_set_level(fresh->log_level);
	else if (!strcmp(setting, "log-format"))
		log_set_json(fresh->logs_json);
	else
		return false;
	return true;
}

static bool apply(struct reload *reload, size_t group, const char *setting)
{
	void *owner = reload->daemon->config.groups.items[group].owner;
	void *fresh = reload->fresh.config.groups.items[group].owner;

	vector_for_each (each, &reload->daemon->env.instances) {
		if (each->self == owner && each->component->reload)
			return each->component->reload(owner, fresh, setting);
	}
	return apply_own(&reload->fresh, setting);
}

static void add_name(char **list, const char *name)
{
	AUTO_FREE char *former = *list;

	*list = former ? xformat("%s, %s", former, name) : xstrdup(name);
}

static void apply_changes(struct reload *reload)
{
	struct config *config = &reload->daemon->config;

	for (size_t group = 0; group < config->groups.count; group++) {
		for (const struct setting *each = config->groups.items[group].settings; each->name;
		     each++) {
			if (!config_differs(config, &reload->fresh.config, each))
				continue;
			if (apply(reload, group, each->name)) {
				config_copy_values(config, &reload->fresh.config, each);
				add_name(&reload->applied, each->name);
			} else {
				add_name(&reload->refused, each->name);
			}
		}
	}
}

static char *describe(const struct reload *reload)
{
	if (reload->status)
		return xformat("nothing was reloaded, and the previous settings still apply: %s",
			       reload->error.text);
	return xformat("reloaded %s: applied %s%s%s", reload->daemon->config_file,
		       reload->applied ? reload->applied : "no change",
		       reload->refused ? "; restart the daemon to apply " : "",
		       reload->refused ? reload->refused : "");
}

static void finish(void *context)
{
	struct reload *reload = context;
	AUTO_FREE char *text = describe(reload);
	bool has_failed = reload->status || reload->refused;

	log_unlimited(has_failed ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, "%s", text);
	if (has_failed)
		call_fail(reload->call, "%s", text);
	else
		call_done(reload->call);
	free(reload->applied);
	free(reload->refused);
	daemon_free(&reload->fresh);
	free(reload);
}

static void on_read(void *context)
{
	struct reload *reload = context;
	struct env *env = &reload->daemon->env;

	if (!reload->status)
		apply_changes(reload);
	/* Who may ask is worked out from the host's networks, for the programs too. */
	if (reload->applied)
		env_notify(env, EVENT_HOST_CHANGED);
	env_await_kernel(env, finish, reload);
}

void daemon_reload(struct env *env, struct call *call)
{
	struct daemon *daemon = container_of(env, struct daemon, env);
	struct reload *reload;

	if (!daemon->config_file) {
		call_fail(call, "the daemon has no --config file; restart it to change a flag");
		return;
	}
	reload = xzalloc(sizeof(*reload));
	reload->daemon = daemon;
	reload->fresh.argc = daemon->argc;
	reload->fresh.argv = daemon->argv;
	reload->call = call;
	worker_submit(env->disk, read_settings, on_read, reload);
}
