#include "sources/vdns/model/decode.h"

#include <ctype.h>
#include <net/if.h>
#include <stdio.h>

#include "lib/base/text.h"
#include "lib/base/time_text.h"
#include "lib/dns/rdata.h"

#define CONTRAIL_MODE_SUFFIX "-dns-server"

struct decoder {
	enum vdns_kind kind;
	uint16_t at[FIELD_COUNT];
	byte_vector texts;
	struct error error;
};

static const char *text_of(const struct decoder *decoder, enum vdns_field field)
{
	return (const char *)decoder->texts.items + decoder->at[field];
}

/* A field's further texts are its list's further items. */
static int keep(struct decoder *decoder, enum vdns_field field, const char *text)
{
	if (!text || !*text)
		return 0;
	if (decoder->at[field])
		decoder->texts.items[decoder->texts.count - 1] = ',';
	else
		decoder->at[field] = (uint16_t)decoder->texts.count;
	vector_append(&decoder->texts, text, strnlen(text, FIELD_DATA_MAX));
	vector_push(&decoder->texts, 0);
	return 0;
}

static int keep_number(struct decoder *decoder, enum vdns_field field, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%llu", (unsigned long long)number);
	return keep(decoder, field, text);
}

static int read_text(struct decoder *decoder, enum vdns_field field, const char *text)
{
	size_t max = field == FIELD_DATA ? FIELD_DATA_MAX : FIELD_TEXT_MAX, length = strlen(text);

	if (vdns_fields[field].form == FORM_TEXTS) {
		max = FIELD_TEXTS_MAX;
		length += decoder->at[field] ? strlen(text_of(decoder, field)) + 1 : 0;
	}
	if (length > max)
		return error_set(&decoder->error, "it is longer than %zu bytes", max);
	for (const char *at = text; *at; at++) {
		if (iscntrl((unsigned char)*at))
			return error_set(&decoder->error, "it has a control character");
	}
	return keep(decoder, field, text);
}

static int read_domain(struct decoder *decoder, enum vdns_field field, const char *text)
{
	uint8_t name[DNS_NAME_MAX];
	struct name_text written;

	if (name_parse(text, NULL, name, &decoder->error))
		return -EINVAL;
	if (!*name || name_is_wildcard(name) || name_length(name) - 2 > DOMAIN_MAX)
		return error_set(&decoder->error,
				 "it must be a name of up to %d characters, with no *", DOMAIN_MAX);
	written = name_text(name);
	written.text[strlen(written.text) - 1] = '\0';
	return keep(decoder, field, written.text);
}

static int read_choice(struct decoder *decoder, enum vdns_field field, const char *text)
{
	static const char *const booleans[] = { "off", "on", "false", "true", "no", "yes", NULL };
	const char *const *choices = vdns_fields[field].choices;
	size_t suffix =
		text_ends_with(text, CONTRAIL_MODE_SUFFIX) ? strlen(CONTRAIL_MODE_SUFFIX) : 0;
	AUTO_FREE char *word = must(strndup(text, strlen(text) - suffix));
	int choice = text_to_choice(word, choices ? choices : booleans, &decoder->error);

	if (choice < 0)
		return choice;
	return keep(decoder, field, choices ? choices[choice] : booleans[2 + choice % 2]);
}

static int read_mac(struct decoder *decoder, enum vdns_field field, const char *text)
{
	char mac[] = "00:00:00:00:00:00";
	bool is_mac = strlen(text) == strlen(mac);

	for (size_t i = 0; is_mac && mac[i]; i++) {
		is_mac = mac[i] == ':' ? text[i] == ':' : isxdigit((unsigned char)text[i]);
		mac[i] = (char)tolower((unsigned char)text[i]);
	}
	return is_mac ? keep(decoder, field, mac)
		      : error_set(&decoder->error, "\"%.40s\" is not a MAC address", text);
}

static int read_address(struct decoder *decoder, enum vdns_field field, const char *text)
{
	struct ip ip;

	if (ip_parse(text, &ip, &decoder->error))
		return -EINVAL;
	if (ip_is_unspecified(&ip))
		return error_set(&decoder->error,
				 "%s is the unspecified address, which no host can have", text);
	return keep(decoder, field, ip_text(&ip).text);
}

static int read_subnet(struct decoder *decoder, enum vdns_field field, const char *text)
{
	char written[sizeof(struct address_text) + 8];
	struct prefix prefix;

	if (prefix_parse(text, &prefix, &decoder->error))
		return -EINVAL;
	if (!strchr(text, '/') || prefix.length < 8)
		return error_set(&decoder->error,
				 "\"%s\" needs a prefix length of at least /8, as in 10.0.0.0/24",
				 text);
	snprintf(written, sizeof(written), "%s/%u", ip_text(&prefix.ip).text, prefix.length);
	return keep(decoder, field, written);
}

static int read_single(struct decoder *decoder, enum vdns_field field, const char *text)
{
	uint64_t number;
	uint32_t seconds;

	switch (vdns_fields[field].form) {
	case FORM_DOMAIN:
		return read_domain(decoder, field, text);
	case FORM_SECONDS:
		return ttl_parse(text, &seconds, &decoder->error)
			       ? -EINVAL
			       : keep_number(decoder, field, seconds);
	case FORM_TIME:
		return text_to_number(text, INT64_MAX, &number, &decoder->error)
			       ? -EINVAL
			       : keep_number(decoder, field, number);
	case FORM_BOOLEAN:
	case FORM_CHOICE:
		return read_choice(decoder, field, text);
	case FORM_LINK:
		return strlen(text) >= IF_NAMESIZE || strpbrk(text, "/: ")
			       ? error_set(&decoder->error,
					   "\"%.40s\" is not an interface's name, which has at "
					   "most %d characters and no slash, colon or space",
					   text, IF_NAMESIZE - 1)
			       : read_text(decoder, field, text);
	case FORM_MAC:
		return read_mac(decoder, field, text);
	case FORM_ADDRESS:
	case FORM_ADDRESSES:
		return read_address(decoder, field, text);
	case FORM_PREFIXES:
		return read_subnet(decoder, field, text);
	default:
		return read_text(decoder, field, text);
	}
}

static int read_value(struct decoder *decoder, enum vdns_field field, json_object *value)
{
	AUTO_FREE char *text = json_text(value) ? text_trimmed(json_text(value)) : NULL;

	if (!text)
		return error_set(&decoder->error, "it must be a single value");
	return *text ? read_single(decoder, field, text) : 0;
}

static int read_field(struct decoder *decoder, enum vdns_field field, json_object *value)
{
	enum field_form form = vdns_fields[field].form;

	if ((form < FORM_ADDRESSES && form != FORM_TEXTS) ||
	    !json_object_is_type(value, json_type_array))
		return value ? read_value(decoder, field, value) : 0;
	if (json_length(value) > FIELD_ITEMS_MAX)
		return error_set(&decoder->error, "it has more than %d items", FIELD_ITEMS_MAX);
	json_for_each (item, value) {
		if (read_value(decoder, field, item))
			return -EINVAL;
	}
	return 0;
}

static int read_spec(struct decoder *decoder, json_object *spec)
{
	if (!json_object_is_type(spec, json_type_object))
		return error_set(&decoder->error, "spec must be a mapping");
	json_object_object_foreach (spec, key, value) {
		enum vdns_field field = 0;

		while (field < SPEC_FIELD_COUNT && !(vdns_kind_has(decoder->kind, field) &&
						     !strcmp(vdns_fields[field].key, key)))
			field++;
		if (field == SPEC_FIELD_COUNT)
			return error_set(&decoder->error, "spec has no field \"%.80s\"", key);
		if (read_field(decoder, field, value))
			return error_wrap(&decoder->error, "%s", key);
	}
	for (enum vdns_field field = 0; field < SPEC_FIELD_COUNT; field++) {
		if (decoder->at[field] || !vdns_kind_has(decoder->kind, field))
			continue;
		if (vdns_fields[field].required_in >> decoder->kind & 1)
			return error_set(&decoder->error, "%s is missing", vdns_fields[field].key);
		keep(decoder, field, vdns_fields[field].default_value);
	}
	return 0;
}

static int check_name(struct decoder *decoder, enum vdns_field field, unsigned parts)
{
	const char *name = text_of(decoder, field);
	unsigned count = 1;

	for (const char *at = name; *at; at++)
		count += *at == ':';
	if (!*name || *name == ':' || strstr(name, "::") || text_ends_with(name, ":") ||
	    count > parts)
		return error_set(&decoder->error,
				 "%s: \"%s\" is not a valid name: it may have at most %u "
				 "colon-separated part%s, and none may be empty",
				 vdns_fields[field].key, name, parts, parts == 1 ? "" : "s");
	return 0;
}

/* A tenant stands for the project, in a name that has none. */
static int read_scoped_key(struct decoder *decoder)
{
	unsigned parts = vdns_kinds[decoder->kind].name_parts;
	const char *tenant = text_of(decoder, FIELD_TENANT);
	AUTO_FREE char *project = NULL, *scope = NULL, *key = NULL;

	if (check_name(decoder, FIELD_NAME, parts) ||
	    (*tenant && check_name(decoder, FIELD_TENANT, 2)))
		return -EINVAL;
	project = vdns_whole_name(*tenant ? tenant : DEFAULT_PROJECT, 2, NULL);
	scope = xformat("%s:", project);
	key = vdns_whole_name(text_of(decoder, FIELD_NAME), parts, scope);
	if (*tenant && strstr(key, strchr(scope, ':')) != strchr(key, ':'))
		return error_set(&decoder->error,
				 "tenant: %s is not the project that is in the name %s. Give the "
				 "project only once",
				 tenant, text_of(decoder, FIELD_NAME));
	return keep(decoder, FIELD_KEY, key);
}

static int read_key(struct decoder *decoder)
{
	enum vdns_field own = decoder->kind == VDNS_FLOATING_IP ? FIELD_ADDRESS : FIELD_NAME;
	enum vdns_field outer = decoder->kind == VDNS_RECORD ? FIELD_VDNS : FIELD_NETWORK;
	unsigned parts = vdns_kinds[decoder->kind].name_parts;
	AUTO_FREE char *parent = NULL, *key = NULL;

	if (!decoder->at[outer])
		return read_scoped_key(decoder);
	if (check_name(decoder, outer, parts - 1) ||
	    (own == FIELD_NAME && check_name(decoder, own, 1)))
		return -EINVAL;
	parent = vdns_whole_name(text_of(decoder, outer), parts - 1, NULL);
	key = xformat("%s:%s", parent, text_of(decoder, own));
	keep(decoder, FIELD_PARENT_KEY, parent);
	return keep(decoder, FIELD_KEY, key);
}

static struct vdns_object *finish(struct decoder *decoder, const char *id)
{
	struct vdns_object *object;

	keep(decoder, FIELD_ID, id);
	object = xzalloc(sizeof(*object) + decoder->texts.count);
	object->kind = decoder->kind;
	memcpy(object->at, decoder->at, sizeof(object->at));
	memcpy(object->texts, decoder->texts.items, decoder->texts.count);
	vector_free(&decoder->texts);
	return object;
}

struct vdns_object *vdns_refused(enum vdns_kind kind, const char *id, const char *fault)
{
	struct decoder decoder = { .kind = kind };
	struct vdns_object *object;

	vector_push(&decoder.texts, 0);
	keep(&decoder, FIELD_FAULT, fault);
	object = finish(&decoder, id);
	object->is_refused = true;
	return object;
}

/* The API server's times are in seconds, but an object that was never edited has its version. */
static void read_age(struct vdns_object *object, json_object *metadata)
{
	object->created = vdns_has(object, FIELD_CREATED)
				  ? vdns_number(object, FIELD_CREATED)
				  : 1000000 * (uint64_t)time_parse(
						      json_get_text(metadata, "creationTimestamp"));
	if (text_equal(json_get_text(metadata, "generation"), "1"))
		object->rank = vdns_number(object, FIELD_VERSION);
}

struct vdns_object *vdns_decode(enum vdns_kind kind, json_object *json, const char *id)
{
	json_object *metadata = json_get(json, "metadata");
	struct decoder decoder = { .kind = kind };
	struct vdns_object *object;
	uint64_t digest;

	vector_reserve(&decoder.texts, 256);
	vector_push(&decoder.texts, 0);
	if (read_spec(&decoder, json_get(json, "spec")) ||
	    (vdns_kind_has(kind, FIELD_NAME) && !decoder.at[FIELD_NAME] &&
	     read_field(&decoder, FIELD_NAME, json_get(metadata, "name"))) ||
	    read_key(&decoder)) {
		vector_free(&decoder.texts);
		return vdns_refused(kind, id, decoder.error.text);
	}
	digest = hash_bytes(decoder.texts.items, decoder.texts.count,
			    hash_bytes(decoder.at, sizeof(decoder.at), kind));
	keep(&decoder, FIELD_UID, json_get_text(metadata, "uid"));
	keep(&decoder, FIELD_VERSION, json_get_text(metadata, "resourceVersion"));
	keep(&decoder, FIELD_AFTER, json_text_at(metadata, "labels", LABEL_AFTER));
	keep(&decoder, FIELD_UNTIL, json_text_at(metadata, "labels", LABEL_UNTIL));
	keep(&decoder, FIELD_REFINES, json_text_at(metadata, "labels", LABEL_REFINES));
	object = finish(&decoder, id);
	object->digest = digest;
	read_age(object, metadata);
	return object;
}
