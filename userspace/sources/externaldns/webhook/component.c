/* wiredns as a provider for a real ExternalDNS. It has a thread of its own. */
#include <semaphore.h>

#include "core/state.h"
#include "lib/base/thread.h"
#include "sources/cluster/component.h"
#include "sources/externaldns/component.h"
#include "sources/externaldns/webhook/api_storage.h"
#include "sources/externaldns/webhook/file_storage.h"
#include "sources/externaldns/webhook/protocol.h"

#define ORIGIN "webhook"
#define WEBHOOK_PORT 8888

struct webhook {
	struct env *env;
	union sockaddr_any address; /* with no family: none */
	bool is_in_cluster;         /* so the records are kept there, and not in the state folder */
	struct provider provider;
	struct event_base *loop; /* its thread's; NULL unless it is open */
	struct mailbox *inbox, *outbox;
	struct http_server *http;
	pthread_t thread;
	bool is_running;
	_Atomic bool is_stopping;
	sem_t published;

	pthread_mutex_t lock; /* guards the next */
	uint8_t next_domain[DNS_NAME_MAX];
};

struct delivery {
	struct webhook *webhook;
	struct update *update;
	callback_fn *done;
};

static void on_delivered(void *context)
{
	AUTO_FREE struct delivery *delivery = context;

	updater_submit(delivery->webhook->env->updater, delivery->update, delivery->done,
		       delivery->webhook);
}

static void deliver(struct webhook *webhook, struct update *update, callback_fn *done)
{
	mailbox_post(webhook->outbox, on_delivered,
		     xmemdup(&(struct delivery){ webhook, update, done }, sizeof(struct delivery)));
}

static void report(struct provider *provider, const char *subject, diagnostic_vector *diagnostics)
{
	struct changeset *changeset = changeset_new(subject, VIEW_HOST);
	struct update *update = update_new();

	changeset->diagnostics = *diagnostics;
	*diagnostics = (diagnostic_vector){ 0 };
	update_replace_object(update, ORIGIN, changeset);
	deliver(container_of(provider, struct webhook, provider), update, NULL);
}

static void on_published(void *webhook)
{
	sem_post(&((struct webhook *)webhook)->published);
}

static void on_applied(void *context)
{
	struct webhook *webhook = context;

	env_await_kernel(webhook->env, on_published, webhook);
}

static void on_result(void *update, const struct resource *resource UNUSED, struct changeset *own,
		      struct changeset *generated)
{
	*own->object = *generated->object = '\0';
	update_replace_object(update, ORIGIN, own);
	update_replace_object(update, ORIGIN ", made up", generated);
}

static struct update *update_for(const struct webhook *webhook, json_object *endpoints)
{
	struct update *update = update_new();

	endpoints_evaluate(&webhook->provider.scope, endpoints, on_result, update);
	return update;
}

static void publish(struct provider *provider, json_object *endpoints)
{
	struct webhook *webhook = container_of(provider, struct webhook, provider);

	if (webhook->is_in_cluster)
		return;
	deliver(webhook, update_for(webhook, endpoints), on_applied);
	while (!webhook->is_stopping && sem_wait(&webhook->published))
		continue;
}

static void publish_stored(struct webhook *webhook)
{
	struct storage *storage = webhook->provider.storage;
	AUTO_PUT json_object *endpoints = json_object_new_array();
	diagnostic_vector diagnostics = { 0 };
	struct error error;

	webhook->provider.was_unreadable = storage->load(storage, endpoints, &diagnostics, &error);
	if (webhook->provider.was_unreadable)
		diagnostics_add(&diagnostics, VERDICT_INVALID, "%s", error.text);
	else
		deliver(webhook, update_for(webhook, endpoints), NULL);
	report(&webhook->provider, "reading", &diagnostics);
}

static void on_new_domain(void *context)
{
	struct webhook *webhook = context;

	pthread_mutex_lock(&webhook->lock);
	name_copy(webhook->provider.scope.cluster_domain, webhook->next_domain);
	pthread_mutex_unlock(&webhook->lock);
	if (!webhook->is_in_cluster)
		publish_stored(webhook);
}

static int set_address(void *self, const char *value, struct error *error)
{
	union sockaddr_any *address = &((struct webhook *)self)->address;
	bool has_host = value[0] != ':' || value[1] == ':';
	AUTO_FREE char *whole = xformat("%s%s", has_host ? "" : "127.0.0.1", value);
	int err = sockaddr_parse(whole, WEBHOOK_PORT, address, error);
	struct ip ip = sockaddr_ip(address);

	if (!err && !ip_is_loopback(&ip))
		return error_set(error, "the webhook has no authentication, so it can listen only "
					"on a loopback address");
	return err;
}

static int configure(void *self, struct error *error)
{
	const struct webhook *webhook = self;

	if (webhook->address.any.sa_family && cluster_of(webhook->env)->is_watched &&
	    !webhook->env->is_controller)
		return error_set(error, "in a cluster, --webhook needs --controller");
	return 0;
}

static int open_storage(struct webhook *webhook, struct error *error)
{
	const struct cluster *cluster = cluster_of(webhook->env);
	struct provider *provider = &webhook->provider;
	const struct externaldns_options *options = provider->scope.options;
	struct kube_session *session;

	webhook->is_in_cluster = cluster->lease;
	if (cluster->lease) {
		provider->scope.namespace =
			options->namespace ? options->namespace : options->lease.namespace;
		if (kube_session_open(&session, &cluster->origin, cluster->timeout_seconds * 1000,
				      &webhook->is_stopping, error))
			return -EINVAL;
		provider->storage = api_storage_new(webhook->loop, session, options, cluster->lease,
						    provider->scope.namespace);
		return 0;
	}
	if (!state_of(webhook->env)->path)
		return error_set(
			error,
			"there is no state folder for the webhook's records: see --state-dir");
	provider->storage = file_storage_new(state_of(webhook->env));
	publish_stored(webhook);
	mailbox_drain(webhook->outbox);
	updater_drain(webhook->env->updater);
	return 0;
}

/* Returns with the state folder's records in the store. */
static int open_webhook(void *self, struct error *error)
{
	struct webhook *webhook = self;
	const struct env *env = webhook->env;

	if (!webhook->address.any.sa_family)
		return 0;
	webhook->provider = (struct provider){ .scope.options = externaldns_options_of(env),
					       .publish = publish,
					       .report = report };
	name_copy(webhook->provider.scope.cluster_domain, env->cluster_domain);
	name_copy(webhook->next_domain, env->cluster_domain);
	pthread_mutex_init(&webhook->lock, NULL);
	sem_init(&webhook->published, 0, 0);
	webhook->loop = must(event_base_new());
	webhook->inbox = mailbox_new(webhook->loop);
	webhook->outbox = mailbox_new(env->loop);
	if (open_storage(webhook, error) ||
	    http_server_open(&webhook->http, webhook->loop, &webhook->address, provider_routes,
			     WEBHOOK_BODY_MAX, &webhook->provider, error))
		return error_wrap(error, "--webhook");
	return 0;
}

static void notify(void *self, enum env_event event)
{
	struct webhook *webhook = self;
	const uint8_t *domain = webhook->env->cluster_domain;

	if (!webhook->loop)
		return;
	if (event == EVENT_STARTED) {
		webhook->thread = thread_start_loop(webhook->loop, "webhook");
		webhook->is_running = true;
	} else if (event == EVENT_DOMAIN_CHANGED && !name_equal(webhook->next_domain, domain)) {
		pthread_mutex_lock(&webhook->lock);
		name_copy(webhook->next_domain, domain);
		pthread_mutex_unlock(&webhook->lock);
		mailbox_post(webhook->inbox, on_new_domain, webhook);
	}
}

static void stop(void *self)
{
	struct webhook *webhook = self;

	if (!webhook->is_running)
		return;
	webhook->is_stopping = true;
	on_published(webhook);
	thread_stop_loop(webhook->thread, webhook->loop, webhook->inbox);
	mailbox_drain(webhook->outbox);
}

static void close_webhook(void *self)
{
	struct webhook *webhook = self;

	if (!webhook->loop)
		return;
	http_server_close(webhook->http);
	if (webhook->provider.storage)
		webhook->provider.storage->close(webhook->provider.storage);
	mailbox_free(webhook->inbox);
	mailbox_free(webhook->outbox);
	event_base_free(webhook->loop);
}

static void describe(void *self, json_object *status)
{
	const struct webhook *webhook = self;

	json_set_text(json_get(status, "externaldns"), "webhook",
		      webhook->loop ? sockaddr_text(&webhook->address).text : NULL);
}

static const struct setting settings[] = {
	{ "webhook", "ADDR[:PORT]",
	  "Serve ExternalDNS's webhook provider API on this loopback address", .set = set_address },
	{ 0 },
};

const struct component webhook_component = {
	.size = sizeof(struct webhook),
	.settings = settings,
	.configure = configure,
	.open = open_webhook,
	.stop = stop,
	.close = close_webhook,
	.notify = notify,
	.status = describe,
};
