#include "sources/externaldns/generated.h"

#include <ctype.h>

#include "lib/dns/address_name.h"
#include "lib/dns/rdata.h"

#define TYPE_PLACEHOLDER "%{record_type}"

static void add(const struct externaldns_options *options, struct candidate *parent,
		struct record record)
{
	AUTO_FREE struct rrset *rrset = NULL;

	if (why_not_granted(options, parent->resource->namespace, record.owner, record.type))
		return;
	rrset = xzalloc(sizeof(*rrset) + 2 + record.length);
	rrset->ttl = parent->rrset->ttl;
	rrset->type = record.type;
	rrset->count = 1;
	rrset->size = 2 + record.length;
	wire_set_u16(rrset->data, record.length);
	memcpy(rrset->data + 2, record.rdata, record.length);
	resource_add_candidate(parent->resource, record.owner, rrset, parent);
}

/* An object that asks for them by itself must not get past the filters that way. */
static bool admits_pointer(const struct externaldns_options *options,
			   const struct candidate *parent, const uint8_t *name)
{
	const char *filtered;

	if (options->creates_ptr)
		return !why_excluded(options, name, DNS_PTR);
	filtered = why_filtered(options, name, DNS_PTR);
	if (filtered)
		diagnostics_add(&parent->resource->diagnostics, VERDICT_FILTERED,
				"record-type (%s PTR): %s", name_text(name).text, filtered);
	return !filtered;
}

void add_pointers(const struct externaldns_options *options, struct candidate *parent)
{
	const struct rrset *addresses = parent->rrset;
	uint8_t name[DNS_NAME_MAX];

	if (name_is_wildcard(parent->name))
		return;
	rrset_for_each (rdata, addresses) {
		struct ip ip = ip_from_bytes(rdata, addresses->type == DNS_AAAA);

		address_to_reverse_name(&ip, name);
		if (admits_pointer(options, parent, name))
			add(options, parent,
			    (struct record){ name, parent->name, .type = DNS_PTR,
					     .length = (uint16_t)name_length(parent->name) });
	}
}

/* Says in `has_type` if it held the placeholder. */
static char *affix_text(const char *affix, const char *type, bool *has_type)
{
	const char *place = affix ? strstr(affix, TYPE_PLACEHOLDER) : NULL;

	*has_type |= place != NULL;
	return place ? xformat("%.*s%s%s", (int)(place - affix), affix, type,
			       place + strlen(TYPE_PLACEHOLDER))
		     : xstrdup(affix ? affix : "");
}

static bool make_txt_name(const struct externaldns_options *options, const struct candidate *parent,
			  uint8_t name[DNS_NAME_MAX])
{
	struct type_text type = type_text(parent->rrset->type);
	struct name_text label = name_text(parent->name);
	bool has_type = false;
	AUTO_FREE char *prefix = NULL, *suffix = NULL, *text = NULL;
	struct error ignored;

	for (char *at = type.text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	*strchr(label.text, '.') = '\0';
	prefix = affix_text(options->txt_prefix, type.text, &has_type);
	suffix = affix_text(options->txt_suffix, type.text, &has_type);
	text = xformat("%s%s%s%s%s", prefix, has_type ? "" : type.text, has_type ? "" : "-",
		       name_is_wildcard(parent->name) && options->txt_wildcard
			       ? options->txt_wildcard
			       : label.text,
		       suffix);
	return !name_parse(text, name_parent(parent->name), name, &ignored);
}

/* ExternalDNS calls the source gateway-httproute, and its objects httproute. */
static char *owner_text(const struct externaldns_options *options, const struct resource *resource)
{
	const char *dash = strchr(resource->kind->name, '-');

	return xformat("heritage=external-dns,external-dns/owner=%s,external-dns/resource=%s/%s/%s",
		       options->txt_owner_id, dash ? dash + 1 : resource->kind->name,
		       resource->namespace, resource->name);
}

void add_owner_text(const struct externaldns_options *options, struct candidate *parent)
{
	AUTO_FREE char *text = NULL;
	uint8_t name[DNS_NAME_MAX];
	AUTO_VECTOR byte_vector rdata = { 0 };
	struct error ignored;

	if (!options->txt_owner_id || !*parent->name)
		return;
	text = owner_text(options, parent->resource);
	/* The TXT record for a domain's own name, a-example.com, is in another domain. */
	if (make_txt_name(options, parent, name) && !why_filtered(options, name, TYPE_OTHERS) &&
	    !rdata_parse_target(DNS_TXT, text, strlen(text), &rdata, &ignored))
		add(options, parent,
		    (struct record){ name, rdata.items, .type = DNS_TXT,
				     .length = (uint16_t)rdata.count });
}
