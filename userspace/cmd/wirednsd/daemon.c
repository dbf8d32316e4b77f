#include "cmd/wirednsd/daemon.h"

#include <signal.h>
#include <stdio.h>

#include "cmd/wirednsd/help.h"
#include "cmd/wirednsd/reload.h"
#include "cmd/wirednsd/serve.h"
#include "lib/host/privileges.h"

#define FILE_CAPABILITIES (CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_LEASE))

static int refuse(const struct error *error, int status)
{
	log_error("%s%s", error->text, status == EXIT_USAGE ? " (see wirednsd --help)" : "");
	return status;
}

static int run(struct daemon *daemon)
{
	struct env *env = &daemon->env;
	struct error error;

	log_set_level(daemon->log_level);
	log_set_json(daemon->logs_json);
	config_warn_of_repeats(&daemon->config);
	if (privileges_drop(FILE_CAPABILITIES | (env->report ? 0 : env->capabilities), &error))
		log_warning("%s", error.text);
	/* Only now, since a thread keeps the privileges that it starts with. */
	if (!env->report)
		log_stop_blocking();
	memory_tune();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGIO, SIG_IGN);  /* comes when a file is opened during our moment's lease on it */
	signal(SIGHUP, SIG_IGN); /* people send it for records, which need no signal */
	if (env_open(env, &error))
		return refuse(&error, EXIT_FAILURE);
	return env->report ? env->report(env) : serve(env, daemon->stop_delay_seconds);
}

int daemon_main(int argc, char **argv)
{
	struct daemon daemon = { .argc = argc, .argv = argv, .env.reload = daemon_reload };
	struct error error;
	int status = daemon_configure(&daemon, &error);

	if (status) {
		vector_for_each (earlier, &daemon.config.earlier_errors)
			log_error("%s", *earlier);
		refuse(&error, status);
	} else if (daemon.help) {
		daemon_print_help(&daemon.config);
	} else if (daemon.manual) {
		daemon_print_manual(&daemon.config);
	} else if (daemon.lists_settings) {
		config_print_json(&daemon.config);
	} else if (daemon.version) {
		puts("wirednsd " WIREDNS_VERSION);
	} else {
		status = run(&daemon);
	}
	daemon_free(&daemon);
	return status;
}
