#include "sources/vdns/reconciler.h"

#include "core/resolver/component.h"
#include "core/state.h"
#include "datapath/component.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "sources/cluster/component.h"
#include "sources/vdns/contrail_poll.h"
#include "sources/vdns/host_id.h"
#include "sources/vdns/informer.h"
#include "sources/vdns/last_good.h"
#include "sources/vdns/libvirt_source.h"
#include "sources/vdns/model/contrail.h"
#include "sources/vdns/model/host_services.h"
#include "sources/vdns/model/resolve.h"
#include "sources/vdns/neutron_poll.h"
#include "sources/vdns/refine.h"
#include "sources/vdns/storage_crds.h"
#include "sources/vdns/storage_etcd.h"
#include "sources/vdns/storage_folder.h"

#define TICK_MS 250

static void resolve(struct reconciler *reconciler)
{
	struct reconcile *current = &reconciler->current;

	vdns_resolve(&reconciler->model);
	if (current->host &&
	    vdns_follow_libvirt(&reconciler->model, vdns_folder_of(&reconciler->storages)))
		vdns_resolve(&reconciler->model);
	if (!current->host || !(current->host_has_changed || reconciler->model.must_bind))
		return;
	vector_free(&current->snapshot.links);
	current->snapshot.has_devs = bindings_update(&reconciler->bindings, &reconciler->model,
						     current->host, &current->snapshot.links);
	current->snapshot.has_new_links = true;
	current->host_has_changed = false;
}

static int catch_up(struct reconciler *reconciler, struct error *error)
{
	int err = 0;

	vector_for_each (storage, &reconciler->storages) {
		if (!err && storage->catch_up)
			err = storage->catch_up(storage->context, &reconciler->model, error);
	}
	resolve(reconciler);
	return err;
}

/*
 * A storage that cannot catch up takes no write, but this host's own objects can still be changed.
 * A refusal may then come from an old copy, so the outage is given as its cause.
 */
static void try_request(struct reconciler *reconciler, struct vdns_request *request)
{
	struct error outage;

	request->is_behind = request->verb != VERB_SHOW && catch_up(reconciler, &outage);
	request->err = request->is_behind && request->verb == VERB_IMPORT ? -EINVAL : 0;
	if (!request->err)
		vdns_request_run(request, &reconciler->model, &reconciler->storages);
	if (request->err && request->is_behind) {
		request->error = outage;
		request->is_storage_at_fault = true;
	}
}

/* When another host has written first, the edit is checked anew. The storage limits how often. */
static void run_request(struct reconciler *reconciler, struct vdns_request *request)
{
	do
		try_request(reconciler, request);
	while (request->err == -EAGAIN);
}

static void reconcile(void *context)
{
	struct reconciler *reconciler = context;
	const struct vdns_settings *settings = &reconciler->settings;
	struct reconcile *current = &reconciler->current;
	struct vdns_model *model = &reconciler->model;
	vdns_batches batches = vdns_inbox_take(&reconciler->inbox, 0);

	vdns_set_host_addresses(model, &current->host_addresses);
	vdns_model_apply(model, &batches);
	if (current->reads_leases && settings->leases.count) {
		leases_read(&reconciler->leases, &settings->leases, model);
		current->snapshot.leases = leases_describe(&reconciler->leases);
	}
	resolve(reconciler);
	if (current->request) {
		run_request(reconciler, current->request);
		resolve(reconciler);
		vdns_request_review(current->request, model);
	}
	current->update =
		vdns_publish(&reconciler->published, model, &current->next_servers_have_changed);
	vdns_snapshot_fill(&current->snapshot, model, current->host);
	if (current->host && settings->dhcp_options &&
	    (model->has_changed[VDNS_NETWORK] || !reconciler->dhcp.digest))
		dhcp_file_update(&reconciler->dhcp, model);
	vdns_model_sweep(model);
}

/* This may wait for the disk or the API, so it comes after the change is served. */
static void flush(void *context)
{
	struct reconciler *reconciler = context;
	bool must_retry = vdns_last_good_save(reconciler->state, &reconciler->model, false);

	vector_for_each (storage, &reconciler->storages)
		must_retry |=
			storage->flush && storage->flush(storage->context, &reconciler->model);
	reconciler->current.wants_tick =
		must_retry || reconciler->dhcp.has_failed || reconciler->settings.leases.count;
}

static void start_reconcile(struct reconciler *reconciler);

static void schedule(void *context)
{
	struct reconciler *reconciler = context;

	reconciler->is_due = true;
	if (!reconciler->is_busy && reconciler->is_started && !reconciler->is_stopping)
		start_reconcile(reconciler);
}

static void on_tick(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct reconciler *reconciler = context;

	reconciler->has_ticked = true;
	schedule(reconciler);
}

static void on_flushed(void *context)
{
	struct reconciler *reconciler = context;

	reconciler->is_busy = false;
	if (reconciler->current.wants_tick && !evtimer_pending(reconciler->tick, NULL))
		evtimer_add(reconciler->tick, AFTER_MS(TICK_MS));
	if (reconciler->is_due || !list_is_empty(&reconciler->requests))
		schedule(reconciler);
}

static void replace_snapshot(struct reconciler *reconciler)
{
	const vm_links *before = &reconciler->snapshot.links,
		       *after = &reconciler->current.snapshot.links;
	bool links_have_changed =
		reconciler->current.snapshot.has_new_links &&
		(before->count != after->count ||
		 (after->count &&
		  memcmp(before->items, after->items, after->count * sizeof(*after->items)) != 0));

	vdns_snapshot_update(&reconciler->snapshot, &reconciler->current.snapshot);
	if (!reconciler->is_started || reconciler->is_stopping)
		return;
	if (reconciler->current.next_servers_have_changed)
		fetcher_forget_tenants(
			&forwarding_of(reconciler->env)->resolver->recursion.fetcher);
	if (links_have_changed)
		datapath_links_changed(datapath_of(reconciler->env));
	if (reconciler->snapshot.has_new_views)
		env_notify(reconciler->env, EVENT_VIEWS_CHANGED);
}

static void on_applied(void *context)
{
	struct reconciler *reconciler = context;
	struct reconcile *current = &reconciler->current;

	replace_snapshot(reconciler);
	/* The host may have changed before it was known to matter. */
	if (current->host && current->host != watcher_host(reconciler->env->watcher))
		reconciler_notify(reconciler, EVENT_HOST_CHANGED);
	host_release(current->host);
	if (current->request)
		current->request->done(current->request);
	if (reconciler->env->watcher)
		worker_submit(reconciler->worker, flush, on_flushed, reconciler);
	else
		on_flushed(reconciler);
}

static void on_reconciled(void *context)
{
	struct reconciler *reconciler = context;

	if (reconciler->current.update)
		updater_submit(reconciler->env->updater, reconciler->current.update, on_applied,
			       reconciler);
	else
		on_applied(reconciler);
}

static void add_servers(ip_vector *addresses, const sockaddr_vector *servers)
{
	vector_for_each (server, servers)
		vector_push(addresses, sockaddr_ip(server));
}

/* The cluster's DNS counts, since it would tell a tenant the cluster's names. Returns a digest. */
static uint64_t read_host_addresses(const struct env *env, ip_vector *addresses)
{
	const struct host *host = env->watcher ? watcher_host(env->watcher) : NULL;

	for (size_t i = 0; host && i < host->addresses.count; i++) {
		/* Each new link has one, and all are refused anyway. */
		if (!ip_is_link_local(&host->addresses.items[i].ip))
			vector_push(addresses, host->addresses.items[i].ip);
	}
	add_servers(addresses, &env->intercept);
	add_servers(addresses, &forwarding_of(env)->cluster_dns);
	add_servers(addresses, &forwarding_of(env)->all_cluster_dns);
	return addresses->count
		       ? hash_bytes(addresses->items, addresses->count * sizeof(struct ip), 0)
		       : 0;
}

static void start_reconcile(struct reconciler *reconciler)
{
	const struct watcher *watcher = reconciler->env->watcher;
	struct list *next = list_shift(&reconciler->requests);
	ip_vector addresses = { 0 };
	uint64_t digest = read_host_addresses(reconciler->env, &addresses);

	reconciler->current = (struct reconcile){
		.host = watcher ? host_retain(watcher_host(watcher)) : NULL,
		.request = next ? container_of(next, struct vdns_request, member) : NULL,
		.host_addresses = addresses,
		.host_has_changed = reconciler->host_has_changed,
		.reads_leases = reconciler->has_ticked,
	};
	reconciler->host_digest = digest;
	reconciler->is_busy = true;
	reconciler->is_due = reconciler->host_has_changed = reconciler->has_ticked = false;
	worker_submit(reconciler->worker, reconcile, on_reconciled, reconciler);
}

static void finish_reconcile(struct reconciler *reconciler)
{
	while (reconciler->is_busy) {
		worker_drain(reconciler->worker);
		updater_drain(reconciler->env->updater);
	}
}

/* Its last good objects are served until its source has synced. */
static struct vdns_origin *add_kept_origin(struct reconciler *reconciler, const char *name)
{
	struct vdns_origin *origin = vdns_origin(&reconciler->model, name);

	origin->is_kept = origin->is_syncing = true;
	if (reconciler->state->path)
		vdns_last_good_load(reconciler->state, &reconciler->model, origin);
	reconciler->model.is_partial |= reconciler->env->report && list_is_empty(&origin->objects);
	return origin;
}

static struct vdns_origin *add_remote_origin(struct reconciler *reconciler, const char *name)
{
	vdns_origin(&reconciler->model, name)->is_remote = true;
	return add_kept_origin(reconciler, name);
}

static int open_kubernetes(struct reconciler *reconciler, const struct cluster *cluster,
			   struct error *error)
{
	struct vdns_origin *origin = add_remote_origin(reconciler, VDNS_API_ORIGIN);
	struct vdns_source informer =
		vdns_informer_open(cluster->kube, cluster->api->quota, &reconciler->settings,
				   &reconciler->inbox, !list_is_empty(&origin->objects));
	struct kube_session *session = NULL;
	int err = 0;

	if (reconciler->settings.reads_crds)
		err = kube_session_open(&session, &cluster->origin, cluster->timeout_seconds * 1000,
					&reconciler->is_stopping, error);
	vector_push(&reconciler->sources, informer);
	vector_push(&reconciler->storages,
		    crd_storage_open(origin, &reconciler->inbox, informer, session));
	return err;
}

static int open_contrail(struct reconciler *reconciler, struct error *error)
{
	const struct vdns_origin *origin = add_remote_origin(reconciler, CONTRAIL_ORIGIN);
	struct vdns_source source;

	if (contrail_poll_open(&source, &reconciler->settings, origin, &reconciler->inbox,
			       &reconciler->is_stopping, error))
		return -EINVAL;
	vector_push(&reconciler->sources, source);
	return 0;
}

static int open_libvirt(struct reconciler *reconciler, struct error *error)
{
	add_kept_origin(reconciler, LIBVIRT_ORIGIN);
	if (reconciler->env->report) {
		log_warning("--libvirt is not read by --check or --dump, so its VMs and networks "
			    "are as the daemon last saw them");
		return 0;
	}
	if (libvirt_source_open(&reconciler->libvirt, reconciler->settings.libvirt_uri,
				&reconciler->inbox, error))
		return -EINVAL;
	vector_push(&reconciler->sources, reconciler->libvirt);
	return 0;
}

static int open_neutron(struct reconciler *reconciler, struct error *error)
{
	struct vdns_source source;

	add_remote_origin(reconciler, OPENSTACK_ORIGIN);
	if (neutron_poll_open(&source, &reconciler->settings, &reconciler->inbox,
			      &reconciler->is_stopping, error))
		return -EINVAL;
	vector_push(&reconciler->sources, source);
	return 0;
}

/* Every source and every storage is opened here. With no watcher, only files are read. */
static int open_backends(struct reconciler *reconciler, struct error *error)
{
	const struct vdns_settings *settings = &reconciler->settings;
	const struct cluster *cluster = cluster_of(reconciler->env);
	struct vdns_storage folder = folder_storage_open(&reconciler->model, reconciler->state);
	int err = 0;

	if (etcd_of(reconciler->env))
		vector_push(&reconciler->storages,
			    etcd_storage_open(add_remote_origin(reconciler, ETCD_ORIGIN),
					      &reconciler->inbox, etcd_of(reconciler->env)));
	if (reconciler->env->watcher && cluster->kube &&
	    (settings->reads_crds || settings->reads_kubevirt))
		err = open_kubernetes(reconciler, cluster, error);
	if (!err && reconciler->env->watcher && settings->contrail_url)
		err = open_contrail(reconciler, error);
	/* Under Contrail, Neutron shows the same ports. */
	if (!err && reconciler->env->watcher && settings->openstack_cloud &&
	    settings->reads_neutron && !settings->contrail_url)
		err = open_neutron(reconciler, error);
	if (!err && settings->libvirt_uri)
		err = open_libvirt(reconciler, error);
	vector_push(&reconciler->storages, folder);
	if (!err && reconciler->env->watcher && reconciler->state->path)
		vdns_last_good_prune(reconciler->state, &reconciler->model);
	return err;
}

int reconciler_open(struct reconciler *reconciler, struct error *error)
{
	struct env *env = reconciler->env;

	reconciler->state = state_of(env);
	reconciler->worker = worker_new(env->loop, "vdns");
	reconciler->tick = must(evtimer_new(env->loop, on_tick, reconciler));
	list_init(&reconciler->requests);
	vdns_inbox_init(&reconciler->inbox, env->loop, (struct callback){ schedule, reconciler });
	vdns_model_init(&reconciler->model, &reconciler->settings);
	bindings_load(&reconciler->bindings, env->watcher ? reconciler->state->path : NULL);
	bindings_note_former_names(&reconciler->bindings, &reconciler->model);
	if (env->watcher && etcd_of(env))
		host_id_load(reconciler->state, &reconciler->settings);
	return open_backends(reconciler, error);
}

void reconciler_load(struct reconciler *reconciler)
{
	reconciler->host_has_changed = reconciler->has_ticked = true;
	start_reconcile(reconciler);
	finish_reconcile(reconciler);
}

void reconciler_start(void *self)
{
	struct reconciler *reconciler = self;

	reconciler->is_started = true;
	vector_for_each (source, &reconciler->sources) {
		if (source->start)
			source->start(source->context, reconciler->env->loop);
	}
}

void reconciler_notify(void *self, enum env_event event)
{
	struct reconciler *reconciler = self;
	AUTO_VECTOR ip_vector addresses = { 0 };

	if (event != EVENT_HOST_CHANGED && event != EVENT_CLUSTER_CHANGED)
		return;
	if (event == EVENT_HOST_CHANGED && reconciler->libvirt.context)
		libvirt_source_refresh(&reconciler->libvirt);
	if ((event == EVENT_HOST_CHANGED && reconciler->snapshot.has_devs) ||
	    read_host_addresses(reconciler->env, &addresses) != reconciler->host_digest) {
		reconciler->host_has_changed = true;
		schedule(reconciler);
	}
}

void reconciler_submit(struct reconciler *reconciler, struct vdns_request *request)
{
	list_append(&reconciler->requests, &request->member);
	schedule(reconciler);
}

void reconciler_stop(void *self)
{
	struct reconciler *reconciler = self;

	reconciler->is_stopping = true;
	finish_reconcile(reconciler);
}

void reconciler_close(struct reconciler *reconciler)
{
	if (!reconciler->worker)
		return;
	worker_free(reconciler->worker);
	vdns_last_good_save(reconciler->state, &reconciler->model, true);
	vector_for_each (source, &reconciler->sources)
		source->close(source->context);
	vector_for_each (storage, &reconciler->storages) {
		if (storage->close)
			storage->close(storage->context);
	}
	vector_free(&reconciler->sources);
	vector_free(&reconciler->storages);
	leases_free(&reconciler->leases);
	bindings_free(&reconciler->bindings);
	vdns_published_free(&reconciler->published);
	vdns_model_free(&reconciler->model);
	vdns_inbox_free(&reconciler->inbox);
	vdns_snapshot_free(&reconciler->snapshot);
	event_free(reconciler->tick);
}
