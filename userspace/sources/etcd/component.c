#include "sources/etcd/component.h"

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/identity.h"

#define MEMBERS_MAX 16

struct etcd {
	struct env *env;
	struct etcd_options options;
	struct etcd_client *client;
};

struct etcd_client *etcd_of(const struct env *env)
{
	return ((struct etcd *)env_find(env, &etcd_component))->client;
}

static int add_url(void *self, const char *value, struct error *error)
{
	AUTO_FREE char *url = must(strndup(value, strlen(value) - text_ends_with(value, "/")));
	const char *host = key_within(url, key_within(url, "https") ? "https://" : "http://");

	if (host && strchr(host, '@'))
		return error_set(error, "a user does not go in the URL: see --etcd-user-file");
	if (!host || !*host || strpbrk(host, "/?# "))
		return error_set(error, "\"%s\" is not a URL such as https://192.0.2.1:2379",
				 value);
	return setting_add_text(&((struct etcd *)self)->options.urls, MEMBERS_MAX, url, error);
}

static int check_files(const struct etcd_options *options, struct error *error)
{
	const char *flags[] = { "--etcd-ca", "--etcd-cert", "--etcd-key", "--etcd-user-file" };
	const char *paths[] = { options->tls.ca, options->tls.certificate, options->tls.key,
				options->user_file };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		AUTO_FREE char *text = NULL, *password = NULL;

		if (!paths[i])
			continue;
		if (!options->urls.count)
			return error_set(error, "%s needs --etcd", flags[i]);
		if (paths[i] == options->user_file
			    ? etcd_read_user(paths[i], &text, &password, error)
			    : credential_read(paths[i], &text, error))
			return error_wrap(error, "%s", flags[i]);
	}
	return 0;
}

static int configure(void *self, struct error *error)
{
	struct etcd_options *options = &((struct etcd *)self)->options;
	char *prefix = options->prefix;

	options->prefix = xformat("%s%s", prefix, text_ends_with(prefix, "/") ? "" : "/");
	free(prefix);
	if (!options->tls.certificate != !options->tls.key)
		return error_set(error, "--etcd-cert and --etcd-key must be given together");
	vector_for_each (url, &options->urls) {
		if (key_within(*url, "https:"))
			continue;
		if (options->tls.ca || options->tls.certificate)
			return error_set(error,
					 "--etcd %s has no TLS, so certificates would not be used: "
					 "give an https:// URL",
					 *url);
		if (options->user_file)
			log_warning("--etcd %s has no TLS, so the password can be overheard", *url);
	}
	return 0;
}

static int open_etcd(void *self, struct error *error)
{
	struct etcd *etcd = self;

	if (check_files(&etcd->options, error))
		return -EINVAL;
	if (etcd->options.urls.count && etcd->env->report)
		log_warning("--etcd is not read by --check or --dump, so its records and objects "
			    "are left out: ask the daemon, with `wirednsctl record show`");
	else if (etcd->options.urls.count)
		etcd->client = etcd_client_new(&etcd->options);
	return 0;
}

static void start(void *self)
{
	if (((struct etcd *)self)->client)
		etcd_client_start(((struct etcd *)self)->client);
}

/* Later components stop first, and would wait for their edits. */
static void notify(void *self, enum env_event event)
{
	if (((struct etcd *)self)->client && event == EVENT_DRAINING)
		etcd_client_interrupt(((struct etcd *)self)->client);
}

static void stop(void *self)
{
	if (((struct etcd *)self)->client)
		etcd_client_stop(((struct etcd *)self)->client);
}

static void close_etcd(void *self)
{
	struct etcd *etcd = self;

	if (etcd->client)
		etcd_client_free(etcd->client);
	string_vector_free(&etcd->options.urls);
}

static void add_watches(void *self, watch_statuses *statuses)
{
	struct etcd_client *client = ((struct etcd *)self)->client;

	if (client)
		vector_push(statuses,
			    (struct watch_status){ xstrdup(ETCD_ORIGIN),
						   .report = etcd_client_report(client).watch });
}

static void describe(void *self, json_object *status)
{
	const struct etcd *etcd = self;
	struct etcd_report report;
	json_object *out;

	if (!etcd->client)
		return;
	report = etcd_client_report(etcd->client);
	out = json_set_object(status, "etcd");
	json_set_text(out, "state",
		      report.is_cut_off                      ? "cut off"
		      : report.watch.state == WATCH_WATCHING ? "synced"
							     : "syncing");
	json_set_text(out, "endpoint", report.url);
	json_set_text(out, "prefix", etcd->options.prefix);
	json_set_number(out, "revision", report.revision);
	status_set_watches(out, add_watches, self);
}

static void from_report(void *self, struct samples *samples)
{
	struct etcd_report report;

	if (!((struct etcd *)self)->client)
		return;
	report = etcd_client_report(((struct etcd *)self)->client);
	sample_field(samples, NULL, &report);
}

static const struct metric metrics[] = {
	{ "etcd_revision", "The etcd revision of the last list or change that this host received.",
	  from_report, METRIC_FIELD(struct etcd_report, revision) },
	{ "etcd_writes_total", "Transactions that this host has made in etcd.", from_report,
	  METRIC_FIELD(struct etcd_report, writes) },
	{ "etcd_conflicts_total",
	  "Transactions that were tried again, since another write to etcd came first.",
	  from_report, METRIC_FIELD(struct etcd_report, conflicts) },
	{ 0 },
};

#define SETTINGS struct etcd
static const struct setting settings[] = {
	{ "etcd", "URL",
	  "Share added records and virtual DNS objects with other hosts, through this etcd member",
	  .repeats = true, .splits_at_commas = true, .set = add_url },
	{ "etcd-prefix", "KEY", "The prefix of all of wiredns's keys in etcd", "/wiredns/",
	  SET_TEXT(options.prefix) },
	{ "etcd-ca", "FILE", "The CA certificates that verify etcd (default the system's)",
	  SET_TEXT(options.tls.ca) },
	{ "etcd-cert", "FILE", "The client certificate with which to log in to etcd",
	  SET_TEXT(options.tls.certificate) },
	{ "etcd-key", "FILE", "The private key of --etcd-cert", SET_TEXT(options.tls.key) },
	{ "etcd-user-file", "FILE", "A file with the USER:PASSWORD with which to log in to etcd",
	  SET_TEXT(options.user_file) },
	{ 0 },
};

const struct component etcd_component = {
	.size = sizeof(struct etcd),
	.is_source = true,
	.settings = settings,
	.metrics = metrics,
	.public_keys = (const struct public_keys[]){ { "status.etcd", "state revision" },
						     { "status.etcd.watches", WATCH_PUBLIC_KEYS },
						     { 0 } },
	.configure = configure,
	.open = open_etcd,
	.start = start,
	.stop = stop,
	.close = close_etcd,
	.notify = notify,
	.status = describe,
	.watches = add_watches,
};
