/* --admin: the console, and the API that edits virtual DNS. */
#include <sys/stat.h>

#include "admin/api/routes.h"
#include "admin/console_files.h"
#include "admin/web/server.h"
#include "admin/web/session.h"
#include "admin/web/token.h"
#include "lib/base/log.h"

#define HOSTS_MAX 64

struct admin {
	struct env *env;
	struct admin_settings settings;
	struct admin_server *server; /* may be NULL */
};

static const struct admin_route *const tables[] = {
	console_routes,
	session_routes,
	api_routes,
	NULL,
};

static int configure(void *self, struct error *error)
{
	const struct admin *admin = self;
	const struct admin_settings *settings = &admin->settings;
	struct ip ip;

	if (!settings->address.any.sa_family)
		return 0;
	ip = sockaddr_ip(&settings->address);
	if (!settings->token_file && !admin->env->openstack_cloud)
		return error_set(error, "--admin needs --admin-token-file, or --openstack");
	if (!settings->certificate != !settings->key)
		return error_set(error,
				 "--admin-tls-cert and --admin-tls-key must be given together");
	if (!settings->certificate && !settings->is_insecure && !ip_is_loopback(&ip))
		return error_set(
			error,
			"--admin %s is not on loopback, so tokens would cross the network in "
			"the clear: add --admin-tls-cert and --admin-tls-key, or "
			"--admin-insecure",
			sockaddr_text(&settings->address).text);
	return 0;
}

static int check_token_file(const char *path, struct error *error)
{
	struct stat file;

	if (token_read(path, &(struct token_digest){ 0 }, error))
		return error_wrap(error, "--admin-token-file");
	if (!stat(path, &file) && file.st_mode & S_IROTH)
		log_warning("any user may read the token in %s: run `chmod o-r` on it", path);
	return 0;
}

static int open_admin(void *self, struct error *error)
{
	struct admin *admin = self;
	const struct admin_settings *settings = &admin->settings;

	if (!settings->address.any.sa_family)
		return 0;
	if (settings->token_file && check_token_file(settings->token_file, error))
		return -EINVAL;
	if (admin_server_open(&admin->server, admin->env, settings, tables, error))
		return error_wrap(error, "--admin");
	return 0;
}

static void start(void *self)
{
	struct admin *admin = self;

	if (admin->server)
		admin_server_start(admin->server);
}

static void notify(void *self, enum env_event event)
{
	struct admin *admin = self;

	if (admin->server && event == EVENT_CLOSING_CONNECTIONS)
		admin_server_drain(admin->server);
}

static bool is_busy(void *self, uint64_t stage_ms)
{
	const struct admin *admin = self;

	return admin->server && admin->env->stop_stage == EVENT_CLOSING_CONNECTIONS &&
	       stage_ms < DRAIN_TIMEOUT_MS && admin_server_is_busy(admin->server);
}

static void stop(void *self)
{
	struct admin *admin = self;

	if (admin->server)
		admin_server_stop(admin->server);
}

static void close_admin(void *self)
{
	struct admin *admin = self;

	if (admin->server)
		admin_server_close(admin->server);
}

static int set_address(void *self, const char *value, struct error *error)
{
	struct admin *admin = self;

	admin->env->has_admin = true;
	return http_address_parse(value, &admin->settings.address, error);
}

#define SETTINGS struct admin
static const struct setting settings[] = {
	{ "admin", "ADDR:PORT", "Where to serve the console and the API", .set = set_address },
	{ "admin-token-file", "FILE", "A file with the token that callers of --admin must give",
	  SET_TEXT(settings.token_file) },
	{ "admin-tls-cert", "FILE", "The certificate chain with which --admin serves HTTPS",
	  SET_TEXT(settings.certificate) },
	{ "admin-tls-key", "FILE", "The private key of --admin-tls-cert", SET_TEXT(settings.key) },
	{ "admin-insecure", ON_BY_ITSELF, "Let --admin listen beyond loopback without TLS", "off",
	  SET_SWITCH(settings.is_insecure) },
	{ "admin-host", "NAME", "A host name by which --admin may be reached without TLS",
	  ADD_TEXT(settings.hosts, HOSTS_MAX) },
	{ 0 },
};

const struct component admin_component = {
	.size = sizeof(struct admin),
	.is_source = true, /* so --check reads the token and the certificate */
	.settings = settings,
	.configure = configure,
	.open = open_admin,
	.start = start,
	.stop = stop,
	.close = close_admin,
	.notify = notify,
	.is_busy = is_busy,
};
