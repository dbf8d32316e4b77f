#include "cmd/wirednsd/settings.h"

#include "cmd/components.h"
#include "cmd/wirednsd/check.h"

#define STOP_DELAY_MAX 300

#define SETTINGS struct daemon
static const struct setting settings[] = {
	{ "config", "FILE", "Read settings from this YAML file, whose keys are the flags' names",
	  SET_TEXT(config_file), .is_flag_only = true },
	{ "default-ttl", "SECONDS", "The TTL of records that state none", "300",
	  SET_TTL(env.default_ttl) },
	{ "log-format", "FORMAT", "The log's format: text or json", "text",
	  SET_EITHER(logs_json, "text", "json") },
	{ "log-level", "LEVEL", "How much to log: error, warning, info or debug", "info",
	  SET_CHOICE(log_level, TEXTS("error", "warning", "info", "debug")) },
	{ "stop-delay", "SECONDS", "How long to go on serving after SIGTERM", "0",
	  SET_SECONDS(stop_delay_seconds, 0, STOP_DELAY_MAX) },
	{ "controller", NULL,
	  "Serve no queries, and do the cluster-wide work, such as writing status and Events",
	  SET_TRUE(env.is_controller) },
	{ "check", NULL, "Check the settings and the records, and exit", SET_TRUE(check) },
	{ "dump", NULL, "Check as --check does, and print the records", SET_TRUE(dump) },
	{ "version", NULL, "Print the version, and exit", SET_TRUE(version) },
	{ "man", NULL, "Print the man page, and exit", SET_TRUE(manual) },
	{ "settings", NULL, "Print the flags as JSON, and exit", SET_TRUE(lists_settings) },
	{ "help", NULL, "Print this, and exit", SET_TRUE(help) },
	{ 0 },
};

int daemon_configure(struct daemon *daemon, struct error *error)
{
	struct config *config = &daemon->config;
	struct env *env = &daemon->env;

	env_init(env, components, component_count);
	vector_push(&config->groups, (struct setting_group){ settings, daemon, NULL });
	vector_for_each (each, &env->instances) {
		if (each->component->settings)
			vector_push(&config->groups,
				    (struct setting_group){ each->component->settings, each->self,
							    each->component->refused_flags });
	}
	if (config_read_flags(config, daemon->argc, daemon->argv, error))
		return EXIT_USAGE;
	if (daemon->config_file && config_read_file(config, daemon->config_file, error))
		return EXIT_FAILURE;
	env->is_offline = daemon->check || daemon->dump;
	if (env->is_offline)
		env->report = daemon->dump ? report_dump : report_check;
	return env_configure(env, error) ? EXIT_USAGE : 0;
}

void daemon_free(struct daemon *daemon)
{
	env_close(&daemon->env);
	config_free(&daemon->config);
	env_free(&daemon->env);
}
