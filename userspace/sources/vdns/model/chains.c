#include "sources/vdns/model/chains.h"

#include "core/store/next_server.h"
#include "lib/base/text.h"
#include "sources/vdns/model/host_services.h"
#include "sources/vdns/model/static_record.h"

#define LOOP_NAMES_LISTED 6

sockaddr_vector vdns_next_addresses(const struct vdns_object *server)
{
	AUTO_STRINGS string_vector items = { 0 };
	sockaddr_vector addresses = { 0 };
	union sockaddr_any address;
	struct error ignored;

	text_split(vdns_text(server, FIELD_NEXT), &items);
	vector_for_each (item, &items) {
		if (sockaddr_parse(*item, DNS_PORT, &address, &ignored)) {
			vector_free(&addresses);
			break;
		}
		vector_push(&addresses, address);
	}
	return addresses;
}

bool vdns_next_is_refused(const struct vdns_model *model, const struct vdns_object *server)
{
	AUTO_VECTOR sockaddr_vector addresses = { 0 };

	if (!vdns_has(server, FIELD_NEXT) || !vdns_is_tenants(server))
		return false;
	addresses = vdns_next_addresses(server);
	vector_for_each (address, &addresses) {
		struct ip ip = sockaddr_ip(address);

		if (vdns_is_host_service(model, &ip))
			return true;
	}
	return !strcmp(vdns_text(server, FIELD_NEXT), NEXT_HOST);
}

static void note_leads_to(struct vdns_model *model, struct vdns_object *object,
			  const struct vdns_object *server)
{
	vdns_index_add(&model->index, object, hash_text(vdns_key(server), INDEX_LEADS_TO));
}

void vdns_find_next(struct vdns_model *model, struct vdns_object *server)
{
	const char *next = vdns_text(server, FIELD_NEXT);
	AUTO_VECTOR sockaddr_vector addresses = vdns_next_addresses(server);

	if (*next && vdns_is_tenants(server))
		vdns_index_add(&model->index, server, INDEX_HOST_ADDRESSES);
	if (vdns_next_is_refused(model, server))
		vdns_diagnostic(server, VERDICT_INVALID, "next: %s%s " HOST_SERVICE_REFUSAL,
				addresses.count > 1 ? "one of " : "", next);
	if (addresses.count > NEXT_ADDRESSES_MAX)
		vdns_diagnostic(server, VERDICT_INVALID, "next: at most %d addresses can be given",
				NEXT_ADDRESSES_MAX);
	if (!*next || !strcmp(next, NEXT_HOST) || addresses.count)
		return;
	server->parent = vdns_look_up_for(model, server, VDNS_SERVER, next, vdns_key(server));
	if (server->parent)
		note_leads_to(model, server, server->parent);
	else if (strchr(next, ','))
		vdns_diagnostic(server, VERDICT_INVALID,
				"next: %s is neither one vdns nor a list of addresses", next);
	else
		vdns_diagnostic(server, vdns_dangling_verdict(model),
				"next: %s is not an address, and there is no vdns of that name",
				next);
}

static void cut_loop(struct vdns_object *start)
{
	struct vdns_object *newest = start, *at = start;
	size_t length = 0;
	AUTO_FREE char *path = NULL;

	do {
		newest = vdns_by_age(&at, &newest) > 0 ? at : newest;
		length++;
	} while ((at = at->parent) != start);
	path = xstrdup(vdns_short_name_of(at = newest));
	for (size_t i = 0; i < length && i < LOOP_NAMES_LISTED; i++) {
		char *longer = xformat("%s -> %s", path, vdns_short_name_of(at = at->parent));

		free(path);
		path = longer;
	}
	vdns_diagnostic(newest, VERDICT_INVALID, "next: it makes a loop of %zu server%s: %s%s",
			length, length == 1 ? "" : "s", path,
			length > LOOP_NAMES_LISTED ? " -> ..." : "");
	newest->parent = NULL;
}

/* Each walk marks the servers on its way, and ends at the first that has a mark. */
void vdns_cut_next_loops(struct vdns_model *model)
{
	vdns_for_each_queued (server, model, VDNS_SERVER) {
		struct vdns_object *at = server;

		for (; at && vdns_is_queued(at) && !at->target; at = at->parent)
			at->target = server;
		if (at && at->target == server)
			cut_loop(at);
	}
	vdns_for_each_queued (server, model, VDNS_SERVER)
		server->target = NULL;
}

static uint64_t delegation_key(const struct vdns_object *server, const uint8_t *name)
{
	return hash_bytes(name, name_length(name), hash_text(vdns_key(server), INDEX_DELEGATION));
}

void vdns_index_delegation(struct vdns_model *model, struct vdns_object *record,
			   const uint8_t *name)
{
	note_leads_to(model, record, record->parent);
	note_leads_to(model, record, record->target);
	vdns_index_add(&model->index, record, delegation_key(record->parent, name));
}

/* Where a server sends the name: NULL if it answers, or asks no virtual server. */
static const struct vdns_object *step(const struct vdns_model *model,
				      const struct vdns_object *server, const uint8_t *name)
{
	const struct vdns_object *next = NULL;
	uint8_t domain[DNS_NAME_MAX];

	if (!name_is_within(name, vdns_domain(server, domain)))
		return server->parent;
	for (; !name_equal(name, domain); name = name_parent(name)) {
		AUTO_VECTOR vdns_objects records =
			vdns_index_get(&model->index, delegation_key(server, name));

		vector_sort(&records, vdns_by_age);
		next = records.count ? records.items[0]->target : next;
	}
	return next;
}

/* Floyd's algorithm: the hare meets the tortoise only in a loop. */
static bool leads_into_loop(const struct vdns_model *model, const struct vdns_object *start,
			    const uint8_t *name)
{
	const struct vdns_object *tortoise = start, *hare = start;

	do {
		hare = step(model, hare, name);
		hare = hare ? step(model, hare, name) : NULL;
		tortoise = hare ? step(model, tortoise, name) : NULL;
	} while (hare && tortoise && hare != tortoise);
	return hare;
}

/* Each is judged as if no other were cut, so the order of the queue does not matter. */
void vdns_cut_delegation_loops(struct vdns_model *model)
{
	vdns_for_each_queued (object, model, VDNS_RECORD) {
		uint8_t domain[DNS_NAME_MAX], name[DNS_NAME_MAX];
		struct error ignored;

		if (!object->target ||
		    vdns_name_in(vdns_text(object, FIELD_DNS_NAME),
				 vdns_domain(object->parent, domain), name, &ignored) ||
		    !leads_into_loop(model, object->parent, name))
			continue;
		vdns_diagnostic(object, VERDICT_INVALID, "data: delegating %s to %s makes a loop",
				name_text(name).text, vdns_short_name_of(object->target));
		object->is_in_loop = true;
	}
}
