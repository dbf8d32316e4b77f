/* What the commands that list names share: views by their names, and pages of nodes. */
#pragma once

#include "core/env.h"
#include "core/page.h"

#define HOST_VIEW_NAME "@host"

/* Rows in one reply: a millisecond or two of the loop. */
#define LISTING_PAGE 256

/* A server's name, "@host" or "@outside". A view that is nobody's has none. */
MUST_CHECK int env_find_view(const struct env *env, const char *name, uint32_t *view,
			     struct error *error);
const char *env_view_name(const struct env *env, uint32_t view);
/* The view of the call's `vdns`, or else the host's. If it fails, so has the call. */
MUST_CHECK int env_view_of_call(const struct env *env, struct call *call, uint32_t *view);

typedef void node_describe_fn(void *self, const struct node *node, struct page *page);
/* Adds the row for a host's name that has no node. Where it is NULL, those are not listed. */
typedef void host_describe_fn(const struct host_ref *host, const struct node *parent,
			      json_object *rows);

/*
 * Replies with a page of the rows of the call's name, or of all nodes. `more`, which may be NULL,
 * has nodes beside the store's.
 */
void list_nodes(const struct env *env, struct call *call, const struct node_map *more,
		node_describe_fn *describe, host_describe_fn *describe_host);

/* Appends each record that is served, as a line of a zone file. */
void claim_add_lines(const struct node *node, const struct claim *claim, string_vector *lines);
void hosts_add_lines(const struct store *store, const struct node *parent, string_vector *lines);
