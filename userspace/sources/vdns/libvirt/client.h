/* A read-only connection to libvirt. Any call may block for as long as libvirtd hangs. */
#pragma once

#include "lib/base/json.h"

/* Zeroed, it is closed. It must stay in place while libvirt's event loop runs. */
struct libvirt_client {
	void *connection;
	int domain_events[3], network_event;
	uint64_t event_count; /* counted by that loop */
};

MUST_CHECK int libvirt_connect(struct libvirt_client *client, const char *uri, struct error *error);
void libvirt_disconnect(struct libvirt_client *client);

/* Each appends those that are active, in the form that objects.h describes. */
MUST_CHECK int libvirt_list_domains(struct libvirt_client *client, json_object *domains,
				    struct error *error);
MUST_CHECK int libvirt_list_networks(struct libvirt_client *client, json_object *networks,
				     struct error *error);
