/* Finds objects by what they depend on or contend for. A key is a hash, and has many objects. */
#pragma once

#include "sources/vdns/model/object.h"

/* What a key is made from. The numbers below these are kinds: it refers to that whole name. */
enum index_type {
	INDEX_LAST_PART = VDNS_KIND_COUNT, /* of its own name */
	INDEX_SCOPE,                       /* a network's or an IPAM's domain, and its project */
	INDEX_VIEW,                        /* the number that it wants */
	INDEX_LEADS_TO,                    /* a server that its queries pass through */
	INDEX_DELEGATION,                  /* its server, and the name that it delegates */
	INDEX_DOMAIN,                      /* that it wants to show outside */
	INDEX_SUBDOMAIN_OF,                /* each domain above that */
	INDEX_MAC,                         /* whose lease it takes */
	INDEX_NIC,                         /* a VM's network and MAC */
	INDEX_DIAGNOSTIC,                  /* the label under which it has one */

	/* These are keys by themselves: */
	INDEX_REVERSE_OUTSIDE, /* networks that want their reverse names shown outside */
	INDEX_HOST_ADDRESSES,  /* what depends on them */
	INDEX_NEEDS_LINK,      /* this host's running VMs with a `dev` */
	INDEX_HAS_NEWS,        /* VMs whose lease or lost link other hosts do not know of */
	INDEX_ANNOUNCED_HERE,  /* VMs that this host has announced */
};

struct vdns_index {
	struct hashmap buckets;
	struct list touched;
};

void vdns_index_init(struct vdns_index *index);
/* It must have no objects left. */
void vdns_index_free(struct vdns_index *index);

void vdns_index_add(struct vdns_index *index, struct vdns_object *object, uint64_t key);
/* Removes the object's entries that were added after `kept`, or with NULL all. */
void vdns_index_drop(struct vdns_index *index, struct vdns_object *object,
		     const struct index_entry *kept);
bool vdns_index_has(const struct vdns_index *index, uint64_t key);
/* The caller frees the vector. */
vdns_objects vdns_index_get(const struct vdns_index *index, uint64_t key);

/* Notes that what the key stands for has changed. */
void vdns_index_touch(struct vdns_index *index, uint64_t key);
/* Calls `visit` for the objects of each touched key, also of those that `visit` touches. */
void vdns_index_drain(struct vdns_index *index,
		      void (*visit)(void *context, struct vdns_object *object), void *context);
