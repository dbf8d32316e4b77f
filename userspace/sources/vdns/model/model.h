/* All virtual DNS objects, from every origin, and what they refer to. One thread has it. */
#pragma once

#include "core/last_good.h"
#include "lib/dns/name.h"
#include "sources/vdns/model/inbox.h"
#include "sources/vdns/model/index.h"

#define DEFAULTS_ORIGIN "defaults"
#define FOLDER_ORIGIN "wirednsctl"
#define LIBVIRT_ORIGIN "libvirt"
#define OPENSTACK_ORIGIN "openstack"
/* Of a record whose name a guest chose, which must not add to anyone else's. */
#define RANK_OF_DHCP_NAME 2
#define DEFAULT_IPAM "default-network-ipam"
#define DEFAULT_SERVER "default-virtual-DNS"
/* As a server's next: the host's own view, with the cluster's names. */
#define NEXT_HOST "@host"
/* A view that has no root, so all its queries fail. */
#define VIEW_NOWHERE 2
#define HOST_ID_SIZE 17

struct vdns_settings {
	uint32_t default_ttl;
	char *defaults_domain;   /* not NULL: each project and domain gets its default objects */
	uint32_t visible_view;   /* where outside clients are */
	ip_vector own_addresses; /* at which they find us */
	uint8_t cluster_domain[DNS_NAME_MAX];
	char *host_name;
	char host_id[HOST_ID_SIZE]; /* in its announcements' IDs; empty if it makes none */
	char *libvirt_uri;
	bool reads_crds, reads_kubevirt, reads_neutron;
	char *contrail_url, *contrail_token_file, *contrail_ca;
	unsigned contrail_seconds;
	char *openstack_cloud;
	unsigned neutron_seconds;
	char *dhcp_options;
	string_vector dhcp_pid_files, leases;
};

struct vdns_origin {
	struct list objects;
	bool is_remote;   /* other hosts have its objects too */
	bool is_kept;     /* in a last-good file */
	bool is_syncing;  /* its source has not listed all yet */
	bool has_changed; /* since its last-good file was saved */
	struct last_good copy;
	/* What that file's journal lacks, and has room for. With no room it is written whole. */
	string_vector changed_ids;
	size_t journal_room;
	bool has_journal;
	char name[];
};

struct uuid {
	uint8_t bytes[16];
};

struct uuid_entry {
	struct uuid uuid;
	struct vdns_object *object;
};

typedef VECTOR(struct uuid_entry) uuid_entries;

struct vdns_model {
	const struct vdns_settings *settings;
	struct hashmap by_key, by_id;
	struct list of_kind[VDNS_KIND_COUNT];
	size_t active_counts[VDNS_KIND_COUNT];
	VECTOR(struct vdns_origin *) origins; /* the first has the defaults */
	ip_vector host_addresses;             /* with those of the cluster's DNS; sorted */
	uint64_t host_digest;                 /* of those */
	struct hashmap leases;
	uuid_entries by_uuid[VDNS_KIND_COUNT]; /* each is empty until it is needed: see uuids.h */
	/* What vm_binding_key() and `host` were for VMs that were bound under another host name. */
	string_vector formerly_bound; /* sorted */
	bool is_partial;              /* in a report: a source is not read, and has left no copy */

	struct vdns_index index;
	struct list queues[VDNS_KIND_COUNT]; /* to be resolved */
	bool must_bind;                      /* a VM that needs a link has changed */
	/* What `vm set` has asked for a VM of a file, until it is bound: */
	struct vdns_object *given_vm;
	uint32_t given_ifindex;

	/* Since the last sweep: */
	struct list changed; /* owners of views, and objects with diagnostics */
	struct list removed; /* by `of_kind` */
	bool has_changed[VDNS_KIND_COUNT];
};

#define vdns_object_of(pointer, member) container_of(pointer, struct vdns_object, member)

static inline struct vdns_object *vdns_object_at(struct list *member, const struct list *head,
						 size_t offset)
{
	return member == head ? NULL : (struct vdns_object *)((char *)member - offset);
}

/* The body may not remove any. */
#define vdns_for_each_in(object, head, member) \
	for (struct vdns_object * (object) = \
		     vdns_object_at((head)->next, head, offsetof(struct vdns_object, member)); \
	     (object); (object) = vdns_object_at((object)->member.next, head, \
						 offsetof(struct vdns_object, member)))

#define vdns_for_each(object, model, kind) \
	vdns_for_each_in (object, &(model)->of_kind[kind], of_kind)

#define vdns_for_each_queued(object, model, kind) \
	vdns_for_each_in (object, &(model)->queues[kind], of_queue)

/* `hash` is that of a whole name, salted with the kind. */
#define vdns_for_each_namesake(object, model, hash) \
	for (struct vdns_object * (object) = hash_container(hashmap_find(&(model)->by_key, hash), \
							    offsetof(struct vdns_object, by_key)); \
	     (object); (object) = hash_container(hashmap_find_next(&(object)->by_key), \
						 offsetof(struct vdns_object, by_key)))

static inline bool vdns_is_queued(const struct vdns_object *object)
{
	return object->of_queue.next;
}

static inline bool vdns_is_default(const struct vdns_model *model, const struct vdns_object *object)
{
	return object->origin == model->origins.items[0];
}

static inline bool vdns_is_libvirts(const struct vdns_object *object)
{
	return !strcmp(object->origin->name, LIBVIRT_ORIGIN);
}

static inline bool vdns_is_openstacks(const struct vdns_object *object)
{
	return !strcmp(object->origin->name, OPENSTACK_ORIGIN);
}

/* A host has told the others of one of its libvirt's VMs. */
static inline bool vdns_is_announced(const struct vdns_object *object)
{
	return object->kind == VDNS_VM && object->origin->is_remote &&
	       object->created == CREATED_LAST;
}

static inline bool vdns_is_dhcp_name(const struct vdns_object *object)
{
	return object->rank == RANK_OF_DHCP_NAME && vdns_is_libvirts(object);
}

/* A VM has sent it by UPDATE: see registered.h. */
static inline bool vdns_is_registered(const struct vdns_object *object)
{
	return object->kind == VDNS_RECORD && vdns_has(object, FIELD_VM);
}

/* A name that a guest chose yields to any other, and outside clients never see it. */
static inline bool vdns_is_guests_name(const struct vdns_object *object)
{
	return vdns_is_dhcp_name(object) || vdns_is_registered(object);
}

static inline uint64_t vdns_view_key(const struct vdns_object *owner)
{
	return hash_bytes(&owner->wanted_view, sizeof(owner->wanted_view), INDEX_VIEW);
}

/* Its ID tells whose an announcement is, since names may clash or change. */
static inline bool vdns_is_announced_here(const struct vdns_model *model,
					  const struct vdns_object *object)
{
	return vdns_is_announced(object) && *model->settings->host_id &&
	       strstr(vdns_text(object, FIELD_ID), model->settings->host_id);
}

/* Of an object that refers to one which is not there. */
static inline enum verdict vdns_dangling_verdict(const struct vdns_model *model)
{
	return model->is_partial ? VERDICT_PENDING : VERDICT_INVALID;
}

/* For a vector whose items start with a text, and are sorted with string_compare(). */
#define sorted_find(vector, text) vector_find(vector, &(const char *){ text }, string_compare)

static inline bool vm_has_former_host_name(const struct vdns_model *model,
					   const struct vdns_object *vm)
{
	AUTO_FREE char *key = NULL, *with_host = NULL;

	if (!model->formerly_bound.count)
		return false;
	key = vm_binding_key(vm);
	with_host = xformat("%s %s", key, vdns_text(vm, FIELD_HOST));
	return sorted_find(&model->formerly_bound, with_host);
}

/* An object that every host has must say whose it is, unless its link's name does. */
static inline bool vm_is_local(const struct vdns_model *model, const struct vdns_object *vm)
{
	return vdns_has(vm, FIELD_HOST)
		       ? !strcmp(vdns_text(vm, FIELD_HOST), model->settings->host_name) ||
				 vm_has_former_host_name(model, vm)
		       : !vm->origin->is_remote || vm->has_unique_dev;
}

/* A link that can only be its own shows that a VM has started, sooner than a poll does. */
static inline bool vm_needs_link(const struct vdns_model *model, const struct vdns_object *vm)
{
	return vdns_has(vm, FIELD_DEV) && (vdns_is_on(vm, FIELD_RUNNING) || vm->has_unique_dev) &&
	       vm_is_local(model, vm);
}

/* One that other hosts have too keeps its names until it is stopped there. */
static inline bool vm_is_running(const struct vdns_object *vm)
{
	return vm->nic || (vdns_is_on(vm, FIELD_RUNNING) &&
			   (vm->link == LINK_NOT_MISSED || vm->origin->is_remote));
}

/* Below 0 if `a` was created first. For vector_sort(). */
int vdns_by_age(const void *a, const void *b);

void vdns_model_init(struct vdns_model *model, const struct vdns_settings *settings);
void vdns_model_free(struct vdns_model *model);

/* Creates it if need be. */
NEVER_NULL struct vdns_origin *vdns_origin(struct vdns_model *model, const char *name);
/* Frees the batches. A refused object leaves its last good version in place. */
void vdns_model_apply(struct vdns_model *model, vdns_batches *batches);
/* Takes the object, which may be one that was removed since the last sweep. */
void vdns_model_add(struct vdns_model *model, struct vdns_origin *origin,
		    struct vdns_object *object);
void vdns_model_remove(struct vdns_model *model, struct vdns_object *object);
/* Forgets what has changed, and frees the removed objects. The model must be resolved. */
void vdns_model_sweep(struct vdns_model *model);

bool vdns_model_has_synced(const struct vdns_model *model);
/* The oldest, if several have the name. */
struct vdns_object *vdns_find(const struct vdns_model *model, enum vdns_kind kind, const char *key);
/* In the scope of the key `scope`, which may be NULL, or else in the default one. */
struct vdns_object *vdns_look_up(const struct vdns_model *model, enum vdns_kind kind,
				 const char *name, const char *scope);
/* The same two, for an object that is to be resolved again whenever the answer changes. */
struct vdns_object *vdns_find_for(struct vdns_model *model, struct vdns_object *referrer,
				  enum vdns_kind kind, const char *key);
struct vdns_object *vdns_look_up_for(struct vdns_model *model, struct vdns_object *referrer,
				     enum vdns_kind kind, const char *name, const char *scope);
/* Adds all that have the ID, refused ones too. */
void vdns_collect_id(const struct vdns_model *model, const struct vdns_origin *origin,
		     const char *id, vdns_objects *found);
struct vdns_object *vdns_find_id(const struct vdns_model *model, const struct vdns_origin *origin,
				 const char *id);

/* Objects by the ends of their names. Any text may be NULL. */
struct vdns_selector {
	enum vdns_kind kind;
	const char *name, *network;
	const char *mac;
};

bool vdns_selects(const struct vdns_selector *selector, const struct vdns_object *object);
/*
 * Needs a name. Fails if several match, unless one of them is in the default scope. `*found` may be
 * NULL.
 */
MUST_CHECK int vdns_select(const struct vdns_model *model, const struct vdns_selector *selector,
			   struct vdns_object **found, struct error *error);
