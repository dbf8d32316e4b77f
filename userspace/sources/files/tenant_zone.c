#include "sources/files/tenant_zone.h"

#include "core/store/footprint.h"
#include "lib/base/digest.h"
#include "sources/files/memory.h"
#include "sources/vdns/model/decode.h"
#include "sources/vdns/model/footprint.h"

/* It is the same in every reading, so an edit replaces only the objects that it changes. */
static char *record_name(const char *path, const char *owner, const char *type, const char *data)
{
	AUTO_FREE char *key = xformat("%s %s %s %s", path, owner, type, data);
	uint8_t digest[SHA256_SIZE];

	digest_sha256(key, strlen(key), digest);
	return xformat("%.64s-%s-%08x%08x", owner, type, wire_get_u32(digest),
		       wire_get_u32(digest + 4));
}

static struct vdns_object *make_object(const struct record *record, const char *server,
				       const char *path)
{
	struct name_text owner = name_text(record->owner);
	struct type_text type = type_text(record->type);
	AUTO_FREE char *data = rdata_text(record->type, record->rdata, record->length);
	AUTO_FREE char *name = record_name(path, owner.text, type.text, data);
	json_object *spec;
	AUTO_PUT json_object *json = vdns_json_new(VDNS_RECORD, name, &spec);
	AUTO_FREE char *ttl = xformat("%u", record->ttl);

	json_set_text(spec, vdns_fields[FIELD_VDNS].key, server);
	json_set_text(spec, vdns_fields[FIELD_DNS_NAME].key, owner.text);
	json_set_text(spec, vdns_fields[FIELD_TYPE].key, type.text);
	json_set_text(spec, vdns_fields[FIELD_DATA].key, data);
	json_set_text(spec, vdns_fields[FIELD_TTL].key, ttl);
	return vdns_decode(VDNS_RECORD, json, name);
}

static void convert_rrset(struct contents *contents, const uint8_t *owner,
			  const struct rrset *rrset, const char *server, struct problems *problems)
{
	uint64_t rank = 0;

	rrset_for_each (rdata, rrset) {
		struct vdns_object *object =
			make_object(&(struct record){ owner, rdata, rrset->ttl, rrset->type,
						      rdata_length(rdata) },
				    server, problems->origin);

		if (object->is_refused) {
			problems_refuse(problems, 0, "%s %s: %s", name_text(owner).text,
					type_text(rrset->type).text,
					vdns_text(object, FIELD_FAULT));
			vdns_object_free(object);
			continue;
		}
		object->rank = rank++;
		object->is_from_zone_file = true;
		contents->memory += OBJECT_FOOTPRINT + vdns_footprint(object);
		vector_push(&contents->vdns, object);
	}
}

int tenant_zone_convert(struct contents *contents, const char *server, struct problems *problems,
			struct error *error)
{
	const struct changeset *records = contents->changesets.items[0];

	vector_for_each (each, &records->names) {
		claim_for_each (rrset, each->claim) {
			if (rrset->type != DNS_SOA)
				convert_rrset(contents, each->name, rrset, server, problems);
		}
		if (memory_check_bytes(contents->memory, error))
			return -EINVAL;
	}
	changeset_vector_free(&contents->changesets);
	return 0;
}
