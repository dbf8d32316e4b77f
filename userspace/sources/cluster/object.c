#include "sources/cluster/object.h"

#include <ctype.h>

#include "lib/base/document.h"
#include "lib/base/text.h"
#include "lib/dns/name.h"
#include "sources/cluster/dns_service.h"

#define PORTS_MAX 20000

const struct cluster_kind_names cluster_kinds[KIND_COUNT] = {
	[KIND_NAMESPACE] = { "Namespace", "v1" },
	[KIND_SERVICE] = { "Service", "v1" },
	[KIND_SLICE] = { "EndpointSlice", "discovery.k8s.io/v1" },
};

struct decoder {
	struct cluster_object *object; /* without the parts that follow */
	byte_vector texts, addresses, terminating;
	VECTOR(struct cluster_alias) aliases;
	VECTOR(struct cluster_port) ports;
	struct cluster_problem *problem;
	struct error error;
	unsigned line;  /* of the field last looked at */
	bool has_names; /* for addresses: it is a slice of addressType FQDN */
	char text[DNS_NAME_MAX + 1];
};

/* What a reader returns for an object that gives no names. */
#define NO_NAMES 1

static uint32_t keep_text(struct decoder *decoder, const char *text)
{
	uint32_t at = (uint32_t)decoder->texts.count;

	vector_append(&decoder->texts, text, strlen(text) + 1);
	return at;
}

static uint32_t keep_name(struct decoder *decoder, const uint8_t *name)
{
	uint32_t at = (uint32_t)decoder->texts.count;

	vector_append(&decoder->texts, name, name_length(name));
	return at;
}

static void note_problem(struct decoder *decoder, bool is_harmless)
{
	if (!*decoder->problem->error.text)
		*decoder->problem =
			(struct cluster_problem){ decoder->error, decoder->line, is_harmless };
}

static json_object *field(struct decoder *decoder, json_object *parent, const char *key)
{
	json_object *value = document_get(parent, key);

	if (value)
		decoder->line = document_line(value);
	return value;
}

static int read_container(struct decoder *decoder, json_object *parent, const char *key,
			  json_type type, json_object **value)
{
	*value = field(decoder, parent, key);
	if (*value && !json_object_is_type(*value, type))
		return error_set(&decoder->error, "%s must be a %s", key,
				 type == json_type_array ? "list" : "mapping");
	return 0;
}

/* Leaves it in the decoder's `text`, trimmed and in lower case. An absent value is empty. */
static int read_value(struct decoder *decoder, json_object *value, const char *what)
{
	const char *text = value ? json_text(value) : "";
	size_t length;

	if (!text)
		return error_set(&decoder->error, "%s must be a single value", what);
	text += strspn(text, " \t\n");
	for (length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		length--;
	if (length >= sizeof(decoder->text))
		return error_set(&decoder->error, "%s is too long", what);
	for (size_t i = 0; i < length; i++)
		decoder->text[i] = (char)tolower((unsigned char)text[i]);
	decoder->text[length] = '\0';
	return 0;
}

static int read_text(struct decoder *decoder, json_object *parent, const char *key)
{
	return read_value(decoder, field(decoder, parent, key), key);
}

/* Leaves `*at` alone if the field is absent. */
static int read_label(struct decoder *decoder, json_object *parent, const char *key,
		      const char *prefix, uint32_t *at)
{
	const char *text = decoder->text;

	if (read_text(decoder, parent, key))
		return -EINVAL;
	if (strlen(text) > DNS_LABEL_MAX ||
	    text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-")])
		return error_set(&decoder->error,
				 "%s: \"%s\" must be at most 63 letters, digits and dashes", key,
				 text);
	if (*text) {
		*at = (uint32_t)decoder->texts.count;
		vector_append(&decoder->texts, prefix, strlen(prefix));
		keep_text(decoder, text);
	}
	return 0;
}

static int read_port(struct decoder *decoder, json_object *fields)
{
	struct cluster_port port = { 0 };
	uint64_t number = 0;

	if (!json_object_is_type(fields, json_type_object))
		return error_set(&decoder->error, "a port must be a mapping");
	if (read_label(decoder, fields, "name", "_", &port.name) ||
	    read_label(decoder, fields, "protocol", "_", &port.protocol) ||
	    read_text(decoder, fields, "port"))
		return -EINVAL;
	if (*decoder->text && text_to_number(decoder->text, UINT16_MAX, &number, &decoder->error))
		return error_wrap(&decoder->error, "port");
	if (!port.protocol)
		port.protocol = keep_text(decoder, "_tcp");
	port.number = (uint16_t)number;
	vector_push(&decoder->ports, port);
	return 0;
}

static int read_ports(struct decoder *decoder, json_object *parent)
{
	json_object *ports;

	if (read_container(decoder, parent, "ports", json_type_array, &ports))
		return -EINVAL;
	if (json_length(ports) > PORTS_MAX)
		return error_set(&decoder->error, "ports: there can be at most %d", PORTS_MAX);
	for (size_t i = 0; i < json_length(ports); i++) {
		if (read_port(decoder, json_object_array_get_idx(ports, i)))
			return error_wrap(&decoder->error, "ports[%zu]", i);
	}
	return 0;
}

static int add_address(struct decoder *decoder, byte_vector *addresses, const char *hostname)
{
	struct ip ip;

	if (ip_parse(decoder->text, &ip, &decoder->error))
		return -EINVAL;
	host_append(addresses, &ip, hostname);
	return 0;
}

static int read_cluster_ips(struct decoder *decoder, json_object *spec)
{
	json_object *all;

	if (read_container(decoder, spec, "clusterIPs", json_type_array, &all))
		return -EINVAL;
	for (size_t i = 0; i < json_length(all) || !i; i++) {
		const char *key = json_length(all) ? "clusterIPs" : "clusterIP";

		if (read_value(decoder,
			       json_length(all) ? json_object_array_get_idx(all, i)
						: field(decoder, spec, key),
			       key))
			return -EINVAL;
		if (!strcmp(decoder->text, "none"))
			decoder->object->type = SERVICE_HEADLESS;
		else if (*decoder->text && add_address(decoder, &decoder->addresses, ""))
			return error_wrap(&decoder->error, "%s", key);
	}
	return 0;
}

static int read_external_name(struct decoder *decoder, json_object *spec)
{
	uint8_t name[DNS_NAME_MAX];
	struct ip ip;

	decoder->object->type = SERVICE_EXTERNAL_NAME;
	if (read_text(decoder, spec, "externalName"))
		return -EINVAL;
	if (!ip_parse(decoder->text, &ip, &decoder->error)) {
		error_format(&decoder->error, 0,
			     "spec.externalName is an address, not a name, so the Service has no "
			     "records");
		return NO_NAMES;
	}
	if (name_parse(decoder->text, NULL, name, &decoder->error))
		return error_wrap(&decoder->error, "externalName");
	decoder->object->external_name = keep_name(decoder, name);
	return 0;
}

static int read_service_spec(struct decoder *decoder, json_object *spec)
{
	if (read_text(decoder, spec, "type"))
		return -EINVAL;
	if (!strcmp(decoder->text, "externalname"))
		return read_external_name(decoder, spec);
	if (read_cluster_ips(decoder, spec) || read_ports(decoder, spec))
		return -EINVAL;
	if (decoder->object->type == SERVICE_HEADLESS || decoder->addresses.count)
		return 0;
	error_format(&decoder->error, 0, "it has no spec.clusterIP, so it has no records");
	return NO_NAMES;
}

static int read_service(struct decoder *decoder, json_object *json)
{
	json_object *spec;
	int result;

	if (read_container(decoder, json, "spec", json_type_object, &spec))
		return -EINVAL;
	if (!spec)
		return error_set(&decoder->error, "spec is missing");
	decoder->object->may_be_dns = dns_service_is_candidate(json);
	result = read_service_spec(decoder, spec);
	if (result == NO_NAMES)
		note_problem(decoder, true);
	return result < 0 ? error_wrap(&decoder->error, "spec") : result;
}

/* Returns 1 if it holds. */
static int read_condition(struct decoder *decoder, json_object *endpoint, const char *name,
			  bool unless_stated)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", NULL };
	json_object *conditions;
	int word;

	if (read_container(decoder, endpoint, "conditions", json_type_object, &conditions) ||
	    read_text(decoder, conditions, name))
		return -EINVAL;
	word = *decoder->text ? text_to_choice(decoder->text, words, &decoder->error)
			      : unless_stated;
	return word >= 0 ? word % 2
			 : error_set(&decoder->error, "conditions.%s must be true or false", name);
}

static int add_alias(struct decoder *decoder, uint32_t hostname)
{
	uint8_t target[DNS_NAME_MAX];

	if (name_parse(decoder->text, NULL, target, &decoder->error))
		return -EINVAL;
	for (char *dot = decoder->text; (dot = strchr(dot, '.'));)
		*dot = '-';
	if (!hostname)
		hostname = keep_text(decoder, decoder->text);
	vector_push(&decoder->aliases,
		    (struct cluster_alias){ keep_name(decoder, target), hostname });
	return 0;
}

/* As in CoreDNS, an address counts as one whatever the slice's type. */
static int add_endpoint(struct decoder *decoder, bool is_ready, uint32_t hostname)
{
	int err = add_address(decoder, is_ready ? &decoder->addresses : &decoder->terminating,
			      (const char *)decoder->texts.items + hostname);

	if (!err || !decoder->has_names)
		return err;
	return is_ready ? add_alias(decoder, hostname) : 0;
}

static int read_endpoint(struct decoder *decoder, json_object *endpoint)
{
	int is_ready = read_condition(decoder, endpoint, "ready", true);
	int is_serving = is_ready ? is_ready : read_condition(decoder, endpoint, "serving", false);
	json_object *addresses;
	uint32_t hostname = 0;

	if (is_serving <= 0)
		return is_serving;
	if (read_label(decoder, endpoint, "hostname", "", &hostname) ||
	    read_container(decoder, endpoint, "addresses", json_type_array, &addresses))
		return -EINVAL;
	if (!json_length(addresses))
		return error_set(&decoder->error, "it has no addresses");
	for (size_t i = 0; i < json_length(addresses); i++) {
		if (read_value(decoder, json_object_array_get_idx(addresses, i), "an address") ||
		    add_endpoint(decoder, is_ready, hostname))
			return error_wrap(&decoder->error, "addresses[%zu]", i);
	}
	/* An address has its own copy. */
	if (hostname && !decoder->has_names)
		decoder->texts.count = hostname;
	return 0;
}

static int read_slice(struct decoder *decoder, json_object *json, json_object *metadata)
{
	json_object *endpoints;

	if (read_text(decoder, document_get(metadata, "labels"), SERVICE_NAME_LABEL))
		return -EINVAL;
	if (!*decoder->text)
		return NO_NAMES;
	decoder->object->service = keep_text(decoder, decoder->text);
	if (read_text(decoder, json, "addressType"))
		return -EINVAL;
	decoder->has_names = !strcmp(decoder->text, "fqdn");
	if (read_ports(decoder, json) ||
	    read_container(decoder, json, "endpoints", json_type_array, &endpoints))
		return -EINVAL;
	for (size_t i = 0; i < json_length(endpoints); i++) {
		if (!read_endpoint(decoder, json_object_array_get_idx(endpoints, i)))
			continue;
		error_prepend(&decoder->error, "endpoints[%zu]", i);
		note_problem(decoder, false);
	}
	return 0;
}

static int read_object(struct decoder *decoder, json_object *json)
{
	struct cluster_object *object = decoder->object;
	json_object *metadata = field(decoder, json, "metadata");
	uint32_t *name = object->kind == KIND_NAMESPACE ? &object->namespace : &object->service;

	if (object->kind != KIND_NAMESPACE) {
		if (read_label(decoder, metadata, "namespace", "", &object->namespace))
			return error_wrap(&decoder->error, "metadata");
		if (!object->namespace)
			object->namespace = keep_text(decoder, "default");
	}
	if (object->kind == KIND_SLICE)
		return read_slice(decoder, json, metadata);
	if (read_label(decoder, metadata, "name", "", name))
		return error_wrap(&decoder->error, "metadata");
	if (!*name)
		return error_set(&decoder->error, "metadata.name is missing");
	return object->kind == KIND_SERVICE ? read_service(decoder, json) : 0;
}

/* Returns where they now are. */
static void *append_part(uint8_t **end, const void *items, size_t size)
{
	uint8_t *start = *end;

	*end += size;
	return size ? memcpy(start, items, size) : start;
}

static struct cluster_object *pack(const struct decoder *decoder)
{
	size_t aliases = decoder->aliases.count * sizeof(struct cluster_alias);
	size_t ports = decoder->ports.count * sizeof(struct cluster_port);
	size_t texts = (decoder->texts.count + 3) & ~(size_t)3;
	size_t ready = decoder->addresses.count, terminating = decoder->terminating.count;
	size_t size = FLEXIBLE_SIZE(struct cluster_object, texts,
				    texts + aliases + ports + ready + terminating);
	struct cluster_object *object = xzalloc(size);
	uint8_t *end = object->texts + texts;

	*object = *decoder->object;
	object->size = (uint32_t)size;
	memcpy(object->texts, decoder->texts.items, decoder->texts.count);
	object->aliases.items = append_part(&end, decoder->aliases.items, aliases);
	object->aliases.count = decoder->aliases.count;
	object->ports.items = append_part(&end, decoder->ports.items, ports);
	object->ports.count = decoder->ports.count;
	object->addresses = hosts_at(append_part(&end, decoder->addresses.items, ready), ready);
	object->terminating =
		hosts_at(append_part(&end, decoder->terminating.items, terminating), terminating);
	return object;
}

static void decoder_free(struct decoder *decoder)
{
	vector_free(&decoder->texts);
	vector_free(&decoder->addresses);
	vector_free(&decoder->terminating);
	vector_free(&decoder->aliases);
	vector_free(&decoder->ports);
}

struct cluster_object *cluster_object_decode(enum cluster_kind kind, json_object *json,
					     const char *label, struct cluster_problem *problem)
{
	struct cluster_object fields = { .kind = kind }, *object = NULL;
	struct decoder decoder = { .object = &fields,
				   .problem = problem,
				   .line = document_line(json) };
	int result;

	*problem->error.text = '\0';
	keep_text(&decoder, "");
	fields.label = keep_text(&decoder, label);
	result = read_object(&decoder, json);
	fields.is_refused = result < 0;
	if (fields.is_refused)
		note_problem(&decoder, false);
	if (result != NO_NAMES)
		object = pack(&decoder);
	decoder_free(&decoder);
	return object;
}

struct cluster_object *cluster_object_stand_in(const struct cluster_object *refused,
					       const char *why)
{
	struct cluster_object fields = { .kind = refused->kind, .origin = refused->origin },
			      *object;
	struct decoder decoder = { .object = &fields };

	keep_text(&decoder, "");
	fields.label = keep_text(&decoder, object_text(refused, refused->label));
	fields.namespace = keep_text(&decoder, object_text(refused, refused->namespace));
	fields.service = keep_text(&decoder, object_text(refused, refused->service));
	fields.refusal = keep_text(&decoder, why);
	object = pack(&decoder);
	decoder_free(&decoder);
	return object;
}

void cluster_object_free(struct cluster_object *object)
{
	free(object);
}

void cluster_objects_free(cluster_objects *objects)
{
	vector_for_each (object, objects)
		cluster_object_free(*object);
	vector_free(objects);
}
