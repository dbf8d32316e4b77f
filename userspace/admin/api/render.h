/* An object as Contrail gives it. What is only ours is under "wiredns". */
#pragma once

#include "admin/api/objects.h"

/* Beside its name, it gets what is switched on here, and what `fields` names. */
struct api_detail {
	bool has_properties, has_children, has_back_refs;
	const char *fields; /* with commas; or NULL */
};

/* Its uuid, fq_name and href. */
void api_render_link(const struct api_request *api, const struct api_type *type, const char *key,
		     json_object *json);
/* Those, its name and its parent. */
void api_render_identity(const struct api_request *api, const struct api_type *type,
			 const char *key, json_object *json);
void api_render_fq_name(const struct api_type *type, const char *key, json_object *array);
/* Its type, uuid and fq_name, and a record as it was written. */
void api_render_mention(const struct vdns_object *object, json_object *json);
/* Fails if it has too many children or back references for one reply. */
MUST_CHECK int api_render(struct api_request *api, struct api_object object,
			  const struct api_detail *detail, json_object *json);

/* Its own, or else its server's, or else the daemon's. */
uint64_t api_ttl_of(const struct api_request *api, const struct vdns_object *object);
size_t api_count_records(const struct vdns_object *server);
/* Whether it is in one of our storages, or a default that a stored object may replace. */
bool api_is_editable(const struct api_request *api, const struct vdns_object *object);
