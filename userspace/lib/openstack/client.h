/*
 * OpenStack's APIs, with a Keystone login that is renewed when it is due. Every call may block, and
 * a client is for one thread at a time. No error has a secret in it.
 */
#pragma once

#include "lib/openstack/cloud.h"

#define OPENSTACK_PAGE_ITEMS 1000
#define OPENSTACK_PAGES_MAX 4096

struct openstack;

/* Connects to nothing. The cloud's files are read now, and again for each login. */
struct openstack *openstack_new(const char *cloud, unsigned timeout_seconds,
				const _Atomic bool *is_stopping, struct error *error);
/* It may be NULL. */
void openstack_free(struct openstack *client);

/* What Keystone says of a token. */
struct openstack_identity {
	char user[256], project[256]; /* names, cut short if need be; the second may be empty */
	bool has_admin_role;          /* so Neutron and Nova show it every project */
	bool is_admin;                /* of the cloud, and not only of a domain or a project */
	uint64_t seconds_left;
};

/*
 * Fails unless our own token has the admin role now, which can be taken from it at any time. With
 * any other, a list silently has only one project's items.
 */
MUST_CHECK int openstack_check_own_role(struct openstack *client, struct error *error);

/*
 * Sends the call with our token, and with the cloud's TLS settings unless it has its own. After a
 * 401 it logs in again, and tries once more.
 */
json_object *openstack_call(struct openstack *client, struct http_client_call *call,
			    struct error *error);

/* Gives -EACCES for a token that Keystone does not know, and -EIO if it could not be asked. */
MUST_CHECK int openstack_check_token(struct openstack *client, const char *token,
				     struct openstack_identity *identity, struct error *error);

/* By the last login's catalog, or the cloud's own endpoint. */
bool openstack_has_service(const struct openstack *client, enum openstack_service index);

/* The item is the caller's only during the call. An error ends the list. */
typedef int openstack_item_fn(json_object *item, void *context, struct error *error);

struct openstack_list {
	enum openstack_service service;
	const char *path;  /* below the API's version, as "ports" or "servers/detail" */
	const char *query; /* as "all_tenants=1", or NULL */
	openstack_item_fn *visit;
	void *context;
	uint64_t *digest; /* as in a call */
};

/* Visits each item of every page. Gives -ENOENT if the cloud has no such service or list. */
MUST_CHECK int openstack_list(struct openstack *client, const struct openstack_list *list,
			      struct error *error);
