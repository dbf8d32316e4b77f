#include "sources/vdns/model/static_record.h"

#include "lib/base/text.h"
#include "lib/dns/address_name.h"
#include "sources/vdns/model/model.h"

#define PRIVATE_TYPES 0xff00

const uint8_t *vdns_domain(const struct vdns_object *object, uint8_t name[DNS_NAME_MAX])
{
	struct error none;

	if (name_parse(vdns_text(object, FIELD_DOMAIN), NULL, name, &none))
		*name = 0;
	return name;
}

int vdns_name_in(const char *text, const uint8_t *domain, uint8_t name[DNS_NAME_MAX],
		 struct error *error)
{
	size_t length;

	if (name_parse(text, strcmp(text, "@") != 0 ? NULL : domain, name, error))
		return -EINVAL;
	if (name_is_within(name, domain))
		return 0;
	length = name_length(name) - 1;
	if (text_ends_with(text, "."))
		return error_set(error, "%s is outside the server's domain, %s", text,
				 name_text(domain).text);
	if (length + name_length(domain) > DNS_NAME_MAX)
		return error_set(error, "%s is too long once the domain %s is added", text,
				 name_text(domain).text);
	memcpy(name + length, domain, name_length(domain));
	return 0;
}

bool vdns_is_ns_record(const struct vdns_object *object)
{
	struct error ignored;
	uint16_t type;

	return object->kind == VDNS_RECORD &&
	       !type_parse(vdns_text(object, FIELD_TYPE), &type, &ignored) && type == DNS_NS;
}

bool vdns_reverse_name(const char *text, uint8_t name[DNS_NAME_MAX])
{
	struct error ignored;
	struct ip ip;

	if (!ip_parse(text, &ip, &ignored)) {
		address_to_reverse_name(&ip, name);
		return true;
	}
	return !name_parse(text, NULL, name, &ignored) &&
	       (name_is_within(name, REVERSE_ZONE_IPV4) || name_is_within(name, REVERSE_ZONE_IPV6));
}

static int read_name(struct static_record *record, const char *text, const uint8_t *domain,
		     struct error *error)
{
	bool is_whole = text_ends_with(text, ".");

	if ((record->type == DNS_PTR || !record->type || is_whole) &&
	    vdns_reverse_name(text, record->name)) {
		record->is_reverse =
			record->type == DNS_PTR || !name_is_within(record->name, domain);
		return 0;
	}
	if (record->type == DNS_PTR)
		return error_set(
			error,
			"the name of a PTR record must be an address or a reverse name, not \"%s\"",
			text);
	/* ExternalDNS records who owns *.example.com in a TXT record called a-*.example.com. */
	if (record->type == DNS_TXT && is_whole && strchr(text, '*') &&
	    !name_parse(text, NAME_ROOT, record->name, error) &&
	    name_is_within(record->name, domain))
		return 0;
	return vdns_name_in(text, domain, record->name, error);
}

/* As in Contrail, a name with no dot is in the domain. */
static int read_data(struct static_record *record, const char *data, const uint8_t *domain,
		     struct error *error)
{
	const char *last = strrchr(data, ' ') ? strrchr(data, ' ') : data;
	AUTO_FREE char *whole = rdata_names(record->type).count && !strpbrk(last, ".:")
					? xformat("%s.%s", data, name_text(domain).text)
					: xstrdup(data);
	int err = rdata_parse_target(record->type, whole, strlen(whole), &record->rdata, error);

	if (!err && record->type == DNS_CNAME && name_equal(record->rdata.items, record->name))
		return error_set(error, "a CNAME cannot point at itself");
	return err;
}

static int parse(struct static_record *record, const uint8_t *domain, const char *name,
		 const char *type, const char *data, struct error *error)
{
	*record = (struct static_record){ 0 };
	if (type && type_parse(type, &record->type, error))
		return error_in_field(error, "type");
	if (read_name(record, name, domain, error))
		return error_in_field(error, "name");
	if (record->type == DNS_SOA || record->type == DNS_DNAME || record->type >= PRIVATE_TYPES)
		return error_set_in(error, "type",
				    "%s records cannot be added to a virtual DNS server", type);
	if (!data)
		return 0;
	if (record->type == DNS_NS) {
		record->is_to_address = !ip_parse(data, &record->address, error);
		record->is_to_server =
			!record->is_to_address && (strchr(data, ':') || !strchr(data, '.'));
	}
	if (name_equal(record->name, domain) &&
	    (record->type == DNS_CNAME || record->is_to_address || record->is_to_server))
		return error_set_in(error, "name",
				    "the server's domain itself cannot be a CNAME or be delegated: "
				    "use a name below it");
	if (!record->is_to_address && !record->is_to_server &&
	    read_data(record, data, domain, error))
		return error_in_field(error, "data");
	return 0;
}

int static_record_parse(struct static_record *record, const struct vdns_object *server,
			const char *name, const char *type, const char *data, struct error *error)
{
	uint8_t domain[DNS_NAME_MAX];

	return parse(record, vdns_domain(server, domain), name, type, data, error);
}

/* Neutron's names may be in any domain. */
int static_record_of(struct static_record *record, const struct vdns_object *object,
		     struct error *error)
{
	uint8_t domain[DNS_NAME_MAX];

	return parse(record,
		     vdns_is_openstacks(object) ? NAME_ROOT : vdns_domain(object->parent, domain),
		     vdns_text(object, FIELD_DNS_NAME), vdns_text(object, FIELD_TYPE),
		     vdns_text(object, FIELD_DATA), error);
}

bool static_record_head(struct static_record *record, const struct vdns_object *object)
{
	struct error ignored;

	return !static_record_parse(record, object->parent, vdns_text(object, FIELD_DNS_NAME),
				    vdns_text(object, FIELD_TYPE), NULL, &ignored);
}
