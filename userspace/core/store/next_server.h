/*
 * Where a tenant's view sends the names that it has no answer for. This is stored as a record of a
 * private type, at the view's root or at a delegation, so it changes in step with the names.
 */
#pragma once

#include "core/store/changeset.h"
#include "core/store/location.h"

#define TYPE_NEXT_SERVER 0xfffe
#define NEXT_SERVER_HOPS_MAX 256
#define NEXT_ADDRESSES_MAX 8

struct next_server {
	enum {
		NEXT_IS_UPSTREAM,
		NEXT_IS_VIEW,
		NEXT_IS_ADDRESS,
		NEXT_IS_NONE,
	} kind;
	uint32_t view;
	union sockaddr_any address; /* there is a record for each, in the order to ask them */
	bool is_public; /* at the root: its clients' gateway may see any of their queries */
	uint8_t domain[DNS_NAME_MAX]; /* at the root: what a single label gains; or empty */
};

static inline bool view_is_tenant(uint32_t view)
{
	return view > VIEW_EXTERNAL;
}

static inline bool is_next_server(const struct claim *claim, const struct rrset *rrset)
{
	return (claim->flags & CLAIM_NEXT_SERVER) && rrset->type == TYPE_NEXT_SERVER;
}

void changeset_add_next_server(struct changeset *changeset, const uint8_t *name,
			       const struct next_server *next);
/* Returns false if it has none, or is NULL. Appends its addresses, unless `addresses` is NULL. */
MUST_CHECK bool node_next_server(const struct node *node, struct next_server *next,
				 union sockaddr_any addresses[NEXT_ADDRESSES_MAX], unsigned *count);
/* Returns false if the view does not exist. */
MUST_CHECK bool view_next_server(const struct question *question, struct next_server *next);

/* The name to look up in place of a single label, in `qualified`; or else the question's own. */
const uint8_t *view_qualify(const struct question *question, uint8_t qualified[DNS_NAME_MAX]);

/* Tells the trace which types would not have gone past an overlay at this location. */
void question_skips(const struct question *question, const struct location *at);

/* Returns false if a name that the view lacks has no next server. Appends its addresses. */
MUST_CHECK bool location_next_server(const struct question *question, const struct location *at,
				     struct next_server *next,
				     union sockaddr_any glue[NEXT_ADDRESSES_MAX], unsigned *count);
