/*
 * In a thread of its own, the reconciler applies what sources post and what requests edit to the
 * model, binds this host's VMs, and publishes the views that have changed.
 */
#pragma once

#include "core/env.h"
#include "sources/vdns/bindings.h"
#include "sources/vdns/dhcp.h"
#include "sources/vdns/leases.h"
#include "sources/vdns/model/publish.h"
#include "sources/vdns/request.h"
#include "sources/vdns/snapshot.h"
#include "sources/vdns/source.h"

/* One reconcile: all that is in the inbox, and at most one request. */
struct reconcile {
	struct host *host; /* NULL: no VM is bound */
	ip_vector host_addresses;
	struct vdns_request *request; /* may be NULL */
	bool host_has_changed, reads_leases;
	struct vdns_snapshot snapshot;
	struct update *update;
	bool next_servers_have_changed;
	bool wants_tick;
};

/* It is the component's `self`. */
struct reconciler {
	struct env *env;
	struct vdns_settings settings;
	struct vdns_inbox inbox;
	struct vdns_snapshot snapshot;
	VECTOR(struct vdns_source) sources;
	struct vdns_source libvirt; /* one of those, or zeroed */
	struct link_provider *provider;

	/* Only for reconciler.c: */
	const struct state *state;
	struct worker *worker;
	struct event *tick;
	struct list requests;
	uint64_t host_digest; /* of the addresses that the model was last given */
	bool is_started, is_busy, is_due, host_has_changed, has_ticked;
	_Atomic bool is_stopping;

	/* Only for its worker, while `is_busy`: */
	struct reconcile current;
	struct vdns_model model;
	struct vdns_published published;
	vdns_storages storages;
	struct bindings bindings;
	struct leases leases;
	struct dhcp_file dhcp;
};

MUST_CHECK int reconciler_open(struct reconciler *reconciler, struct error *error);
/* Returns once the stored objects, and those in the inbox, are served. */
void reconciler_load(struct reconciler *reconciler);
void reconciler_start(void *self);
void reconciler_notify(void *self, enum env_event event);
/* The request must stay in place until it is done. */
void reconciler_submit(struct reconciler *reconciler, struct vdns_request *request);
void reconciler_stop(void *self);
/* The API's thread must have stopped. */
void reconciler_close(struct reconciler *reconciler);
