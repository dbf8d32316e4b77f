/* One virtual DNS object, of any kind. */
#pragma once

#include "core/store/diagnostics.h"
#include "lib/base/address.h"
#include "lib/base/hashmap.h"
#include "lib/base/json.h"
#include "lib/base/list.h"
#include "sources/vdns/model/kinds.h"

#define DEFAULT_DOMAIN "default-domain"
#define DEFAULT_PROJECT "default-project"
#define LABEL_AFTER VDNS_GROUP "/after"
#define LABEL_UNTIL VDNS_GROUP "/until"
#define LABEL_REFINES VDNS_GROUP "/refines"
#define FIELD_TEXT_MAX 255
#define FIELD_TEXTS_MAX 512
#define FIELD_DATA_MAX 4096
#define FIELD_ITEMS_MAX 64
/* Of libvirt's objects, which so yield to any other of their name. */
#define CREATED_LAST INT64_MAX
#define CREATED_BY_OPENSTACK (CREATED_LAST - 1)
/* Nova and Contrail call a VM's tap after its port's UUID. */
#define TAP_FORMAT "tap%.11s"

enum link_lack {
	LINK_NOT_MISSED, /* the VM has one, or needs none here */
	LINK_AWAITED,
	LINK_LOST,
};

struct vdns_object {
	enum vdns_kind kind;
	bool is_refused;        /* it has only an ID, and maybe an error */
	bool is_from_kubevirt;  /* so what does not fit its network is silently left out */
	bool is_from_zone_file; /* so no command may add to its set */
	bool has_unique_dev;    /* no other VM's link can ever have that name */
	bool is_restored;       /* from the last-good file, until its source has synced */
	uint64_t created, rank; /* the latter orders those of one moment */
	uint64_t digest;

	/* The model's: */
	struct vdns_origin *origin;
	struct hash_member by_key, by_id;
	struct list of_kind, of_origin, of_queue, of_changed;
	struct index_entry *entries, *own_entries; /* the newest, and the newest that lasts */
	uint32_t wanted_view;
	bool is_replaced; /* by the batch that is being applied */
	bool is_removed, may_have_namesake;
	bool has_published_diagnostic;

	/* What resolving it gave: */
	bool is_active;  /* it is neither refused, removed nor a duplicate */
	bool is_visible; /* to outside clients */
	bool is_in_loop; /* a delegation, which so leads nowhere */
	bool is_staged;  /* a record of a set that is being replaced, which is not served now */
	bool was_invalid;
	struct vdns_object *parent; /* its server, IPAM, network, or next server */
	struct vdns_object *target; /* a floating IP's VM; the server that an NS record names */
	struct vdns_object *server; /* among whose members it is */
	uint32_t view;              /* of a server, or of an IPAM in default mode; or 0 */
	enum verdict verdict;
	struct list members, of_view;
	char *diagnostic;
	uint64_t outcome; /* a digest of all this, and of what it takes from others */

	/* What this host knows of a VM: */
	enum link_lack link;
	char *link_holder; /* the other VM that has the link which it awaits, or NULL */
	bool is_flushed;
	uint32_t ifindex;
	const char *lease;
	const struct vdns_object *nic; /* libvirt's, for which it is declared */

	uint16_t at[FIELD_COUNT];
	char texts[];
};

typedef VECTOR(struct vdns_object *) vdns_objects;

/* Empty if it is absent. A list has commas between its items. */
static inline const char *vdns_text(const struct vdns_object *object, enum vdns_field field)
{
	return object->texts + object->at[field];
}

static inline const char *vdns_key(const struct vdns_object *object)
{
	return object->texts + object->at[FIELD_KEY];
}

static inline bool vdns_has(const struct vdns_object *object, enum vdns_field field)
{
	return *vdns_text(object, field);
}

/* With no `before`, whether `after` has it. */
static inline bool vdns_field_differs(const struct vdns_object *before,
				      const struct vdns_object *after, enum vdns_field field)
{
	return strcmp(before ? vdns_text(before, field) : "", vdns_text(after, field)) != 0;
}

/* Unlike their digests, this does not depend on the order in which the fields were written. */
static inline bool vdns_specs_differ(const struct vdns_object *a, const struct vdns_object *b)
{
	for (enum vdns_field field = 0; field < SPEC_FIELD_COUNT; field++) {
		if (vdns_field_differs(a, b, field))
			return true;
	}
	return false;
}

static inline bool vdns_is_on(const struct vdns_object *object, enum vdns_field field)
{
	return *vdns_text(object, field) == 't';
}

static inline uint64_t vdns_number(const struct vdns_object *object, enum vdns_field field)
{
	return strtoull(vdns_text(object, field), NULL, 10);
}

static inline const char *vm_host_name(const struct vdns_object *vm)
{
	return vdns_text(vm, vdns_has(vm, FIELD_HOSTNAME) ? FIELD_HOSTNAME : FIELD_NAME);
}

static inline bool vm_has_new_lease(const struct vdns_object *vm)
{
	return vm->lease && strcmp(vm->lease, vdns_text(vm, FIELD_LEASED)) != 0;
}

/* Only those within its network count. */
static inline const char *vm_addresses(const struct vdns_object *vm)
{
	if (vdns_has(vm, FIELD_ADDRESSES))
		return vdns_text(vm, FIELD_ADDRESSES);
	return vm->lease ? vm->lease : vdns_text(vm, FIELD_LEASED);
}

/* The first diagnostic stays. */
void vdns_diagnostic(struct vdns_object *object, enum verdict verdict, const char *format, ...)
	PRINTF_LIKE(3);
bool vdns_is_invalid(const struct vdns_object *object);
/* The server, or the IPAM in default mode, whose view the network's VMs are in; or NULL. */
struct vdns_object *vdns_view_owner(const struct vdns_object *network);

int vdns_choice(const struct vdns_object *object, enum vdns_field field);

/* Takes the first of a list of addresses or prefixes. Returns false at its end. */
MUST_CHECK bool vdns_next_item(const char **list, struct prefix *item);

#define vdns_for_each_item(item, list) \
	for (struct { \
		     const char *rest; \
		     struct prefix value; \
	     }(item) = { .rest = (list) }; \
	     vdns_next_item(&(item).rest, &(item).value);)

bool vdns_list_covers(const char *prefixes, const struct ip *ip);

/* Completes a colon-joined name from the left: as `scope` has it, or with none by the defaults. */
NEVER_NULL char *vdns_whole_name(const char *name, unsigned parts, const char *scope);

/* A key without the default domain and project, as people type it. */
NEVER_NULL const char *vdns_short_name(const char *key);

static inline const char *vdns_short_name_of(const struct vdns_object *object)
{
	return vdns_short_name(vdns_key(object));
}

/* Whether the key is the name, or ends in it after a colon. */
bool key_ends_with(const char *key, const char *name);

/* Returns VDNS_KIND_COUNT for any other. */
enum vdns_kind vdns_kind_named(const char *kind);

void vdns_object_free(struct vdns_object *object);
void vdns_objects_free(vdns_objects *objects);

/* An object of our CRDs with an empty spec, which `*spec` is. `name` may be NULL. */
NEVER_NULL json_object *vdns_json_new(enum vdns_kind kind, const char *name, json_object **spec);
void vdns_set_list(json_object *json, const char *key, const char *list);
/* Adds the fields that it has. */
void vdns_encode_spec(const struct vdns_object *object, json_object *spec);
void vdns_encode_labels(const struct vdns_object *object, json_object *metadata);
NEVER_NULL json_object *vdns_encode(const struct vdns_object *object, const char *name);

/* Its name in a storage has letters and digits from its key, for people, and then a hash. */
NEVER_NULL char *vdns_make_id(const struct vdns_object *object);

/* It changes whenever the VM is given a link anew. */
NEVER_NULL char *vm_binding_key(const struct vdns_object *vm);

/* As a command would name it, or else its ID. */
NEVER_NULL char *vdns_title(const struct vdns_object *object);

/* Its kind and whole name, or else its ID. */
NEVER_NULL char *vdns_label(const struct vdns_object *object);
