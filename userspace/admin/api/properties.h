/* Between the properties of the types that can be written, and the model's fields. */
#pragma once

#include "admin/api/objects.h"

/* Applies an object's JSON to the edit's spec. Each property that it has is replaced whole. */
MUST_CHECK int api_read_properties(struct api_request *api, json_object *json);
void api_write_properties(const struct vdns_object *object, json_object *json);
/* Has the model's error name a property in place of a field. */
void api_name_property(struct api_request *api);
/* Finds the server of a reference, which has a UUID, an fq_name or both. */
MUST_CHECK int api_read_reference(struct api_request *api, const char *uuid, json_object *fq_name,
				  struct api_object *server);
