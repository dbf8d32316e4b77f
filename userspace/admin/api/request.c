#include "admin/api/request.h"

#include <strings.h>

bool api_switch(const struct api_request *api, const char *name)
{
	const char *value = api_parameter(api, name);

	return value && !strcasecmp(value, "true");
}

int api_check_parameters(struct api_request *api, const char *const *known)
{
	json_object_object_foreach (api->query, name, value) {
		const char *const *each = known;

		while (*each && strcmp(*each, name) != 0)
			each++;
		if (!*each && value)
			return api_refuse(api, NULL, "%.200s takes no parameter \"%.80s\"",
					  api->path, name);
	}
	return 0;
}

bool api_list_has(const char *list, const char *item)
{
	size_t length = strlen(item);

	for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
		if (!strncmp(at, item, length) && (!at[length] || at[length] == ','))
			return true;
	}
	return false;
}

json_object *api_reply_object(struct api_request *api, const char *key)
{
	api->reply = json_object_new_object();
	return json_set_object(api->reply, key);
}

void api_request_reset(struct api_request *api)
{
	json_object_put(api->reply);
	json_object_put(api->referrers);
	json_object_put(api->request.arguments);
	string_vector_free(&api->request.warnings);
	api->reply = api->notes = api->referrers = api->request.arguments = NULL;
	api->etag = (struct etag){ "" };
	api->referrer_count = 0;
	api->status = HTTP_OK;
}

void api_request_free(struct api_request *api)
{
	api_request_reset(api);
	json_object_put(api->query);
	json_object_put(api->body);
	free(api->id);
}
