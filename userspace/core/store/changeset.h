/* One object's records on their way to the store. Any thread can make a changeset. */
#pragma once

#include "core/store/claim.h"
#include "core/store/diagnostics.h"
#include "core/store/host_list.h"
#include "core/store/problems.h"
#include "headers/maps.h"
#include "lib/base/address.h"
#include "lib/dns/writer.h"

struct changeset_name {
	const uint8_t *name;
	struct claim *claim;
};

struct changeset {
	char *object; /* identifies it within its origin; may be empty */
	uint32_t view;
	uint32_t copy_of; /* the tenant's view that it shows to outside clients, or 0 */
	enum priority priority;
	enum address_order order;
	bool is_authoritative;               /* even outside our zones */
	bool is_in_cluster_dns;              /* the cluster's DNS has the same */
	bool unreadable;                     /* leave the object's records as they are */
	VECTOR(struct changeset_name) names; /* once finished */
	struct host_list *hosts;             /* in place of all other records; may be NULL */
	diagnostic_vector diagnostics;       /* the store keeps them with the object */
	diagnostic_vector *conflicts; /* not NULL: gets what the store finds in the object's way */

	VECTOR(struct changeset_entry) entries;
	byte_vector storage;
};

typedef VECTOR(struct changeset *) changeset_vector;

NEVER_NULL struct changeset *changeset_new(const char *object, uint32_t view);
void changeset_free(struct changeset *changeset);
void changeset_vector_free(changeset_vector *changesets);

/* Copies the record. Its names must be in lower case. */
void changeset_add(struct changeset *changeset, const struct record *record, unsigned line);

void changeset_add_address(struct changeset *changeset, const uint8_t *name, const struct ip *ip,
			   uint32_t ttl);
void changeset_add_target(struct changeset *changeset, const uint8_t *name, uint16_t type,
			  const uint8_t *target, uint32_t ttl);
void changeset_add_rrset(struct changeset *changeset, const uint8_t *name,
			 const struct rrset *rrset);
/* Empties the builder. The name must get no other record of that type. */
void changeset_take_rrset(struct changeset *changeset, const uint8_t *name, uint16_t type,
			  uint32_t ttl, struct rrset_builder *builder);
/*
 * Takes the list. It stays packed if it `is_all` that the changeset gets, is not too
 * long, and has no name twice. The changeset must have PRIORITY_POOLED.
 */
void changeset_take_hosts(struct changeset *changeset, struct host_list *list, bool is_all);

/* For a changeset of PRIORITY_DEFAULT or below, whose serial the store sets. */
void changeset_add_default_soa(struct changeset *changeset, const uint8_t *apex,
			       const uint8_t *server, uint32_t ttl, uint32_t negative_ttl);

/* Gives the name these CLAIM_ flags, and so makes it exist. */
void changeset_mark(struct changeset *changeset, const uint8_t *name, uint16_t flags);

/* For a refused edit: what the object has there stays, unless the changeset replaces it. */
void changeset_keep(struct changeset *changeset, const uint8_t *name, uint16_t type);

/*
 * Groups the records into claims, in the order given and without duplicates; a set takes its
 * lowest TTL. Of records that cannot stand together, the later is refused.
 */
void changeset_finish(struct changeset *changeset, struct problems *problems);
