#include "admin/api/sandesh.h"

#include <event2/http.h>

#include "lib/base/text.h"

#define NAME_KEY ""

json_object *sandesh_struct(json_object *json, const char *name)
{
	json_set_text(json, NAME_KEY, name);
	return json;
}

static const char *type_of(json_object *value)
{
	switch (json_object_get_type(value)) {
	case json_type_object:
		return "struct";
	case json_type_array:
		return "list";
	case json_type_boolean:
		return "bool";
	case json_type_int:
		return "i32";
	default:
		return "string";
	}
}

static void write_struct(struct evbuffer *xml, json_object *json, const char *attributes);

static void write_value(struct evbuffer *xml, json_object *value)
{
	if (json_object_is_type(value, json_type_object)) {
		write_struct(xml, value, "");
	} else if (json_object_is_type(value, json_type_array)) {
		evbuffer_add_printf(xml, "<list type=\"%s\" size=\"%zu\">\n",
				    json_length(value) ? type_of(json_items(value)[0]) : "struct",
				    json_length(value));
		json_for_each (item, value) {
			evbuffer_add_printf(xml, "%s", json_text(item) ? "<element>" : "");
			write_value(xml, item);
			evbuffer_add_printf(xml, "%s\n", json_text(item) ? "</element>" : "");
		}
		evbuffer_add_printf(xml, "</list>");
	} else if (value) {
		AUTO_FREE char *text = text_printable(json_text(value)),
			       *escaped = must(evhttp_htmlescape(text));

		evbuffer_add(xml, escaped, strlen(escaped));
	}
}

static void write_struct(struct evbuffer *xml, json_object *json, const char *attributes)
{
	const char *name = json_get_text(json, NAME_KEY);
	unsigned number = 0;

	evbuffer_add_printf(xml, "<%s%s>", name, attributes);
	json_object_object_foreach (json, key, value) {
		if (!strcmp(key, NAME_KEY))
			continue;
		evbuffer_add_printf(xml, "<%s type=\"%s\" identifier=\"%u\">", key, type_of(value),
				    ++number);
		write_value(xml, value);
		evbuffer_add_printf(xml, "</%s>", key);
	}
	evbuffer_add_printf(xml, "</%s>", name);
}

void sandesh_write(struct evbuffer *xml, json_object *response)
{
	write_struct(xml, response, " type=\"sandesh\"");
	evbuffer_add_printf(xml, "\n");
}
