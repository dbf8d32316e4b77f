#include "sources/vdns/model/visibility.h"

#include "headers/maps.h"
#include "sources/vdns/model/static_record.h"

/* A server that is edited to be visible comes after those that are already. */
static uint64_t visible_since(const struct vdns_object *object)
{
	const struct vdns_object *server =
		object->kind == VDNS_SERVER ? object : vdns_view_owner(object);
	uint64_t since = vdns_has(server, FIELD_VISIBLE_SINCE)
				 ? vdns_number(server, FIELD_VISIBLE_SINCE)
				 : server->created;

	return since > object->created ? since : object->created;
}

static int by_visible_since(const void *a, const void *b)
{
	uint64_t left = visible_since(*(struct vdns_object *const *)a),
		 right = visible_since(*(struct vdns_object *const *)b);

	return left == right ? vdns_by_age(a, b) : left < right ? -1 : 1;
}

static int by_domain(const void *a, const void *b)
{
	int order = strcmp(vdns_text(*(struct vdns_object *const *)a, FIELD_DOMAIN),
			   vdns_text(*(struct vdns_object *const *)b, FIELD_DOMAIN));

	return order ? order : by_visible_since(a, b);
}

/* Those of one domain are next to each other. */
static void choose_servers(const struct vdns_settings *settings, const vdns_objects *servers)
{
	const struct vdns_object *chosen = NULL;
	uint8_t name[DNS_NAME_MAX];

	vector_for_each (server, servers) {
		const char *domain = vdns_text(*server, FIELD_DOMAIN);

		if (chosen && !strcmp(vdns_text(chosen, FIELD_DOMAIN), domain)) {
			vdns_diagnostic(*server, VERDICT_OUTRANKED,
					"it is not visible outside: vdns %s already serves %s to "
					"outside clients",
					vdns_short_name_of(chosen), domain);
		} else if (settings->visible_view == VIEW_HOST &&
			   name_is_within(vdns_domain(*server, name), settings->cluster_domain)) {
			vdns_diagnostic(*server, VERDICT_FORBIDDEN,
					"it is not visible outside: its domain is within the "
					"cluster domain");
		} else {
			chosen = *server;
			(*server)->is_visible = true;
		}
	}
}

struct visible_subnet {
	struct prefix subnet;
	const struct vdns_object *network;
};

typedef VECTOR(struct visible_subnet) visible_subnets;

static const struct visible_subnet *find_overlap(const visible_subnets *visible,
						 const struct vdns_object *network)
{
	vdns_for_each_item (subnet, vdns_text(network, FIELD_SUBNETS)) {
		vector_for_each (other, visible) {
			if ((prefix_covers(&other->subnet, &subnet.value) ||
			     prefix_covers(&subnet.value, &other->subnet)) &&
			    vdns_view_owner(other->network) != vdns_view_owner(network))
				return other;
		}
	}
	return NULL;
}

static void choose_networks(const vdns_objects *networks)
{
	AUTO_VECTOR visible_subnets visible = { 0 };

	vector_for_each (network, networks) {
		const struct visible_subnet *first = find_overlap(&visible, *network);

		if (first) {
			vdns_diagnostic(*network, VERDICT_OUTRANKED,
					"its reverse names are not visible outside: vdns %s "
					"already serves those of %s/%u to outside clients",
					vdns_short_name_of(vdns_view_owner(first->network)),
					ip_text(&first->subnet.ip).text, first->subnet.length);
			continue;
		}
		(*network)->is_visible = true;
		vdns_for_each_item (subnet, vdns_text(*network, FIELD_SUBNETS))
			vector_push(&visible, (struct visible_subnet){ subnet.value, *network });
	}
}

void vdns_choose_visible_servers(struct vdns_model *model)
{
	AUTO_VECTOR vdns_objects servers = { 0 };

	vdns_for_each_queued (server, model, VDNS_SERVER) {
		if (server->view && vdns_is_on(server, FIELD_VISIBLE))
			vector_push(&servers, server);
	}
	vector_sort(&servers, by_domain);
	choose_servers(model->settings, &servers);
}

/* A tenant of OpenStack can give its network any subnet. */
bool vdns_wants_reverse_outside(const struct vdns_object *network)
{
	const struct vdns_object *server = vdns_view_owner(network);

	return server && server->is_visible && vdns_is_on(server, FIELD_REVERSE) &&
	       !vdns_is_openstacks(network);
}

void vdns_choose_visible_networks(struct vdns_model *model)
{
	AUTO_VECTOR vdns_objects networks = { 0 };

	vdns_for_each_queued (network, model, VDNS_NETWORK) {
		if (vdns_wants_reverse_outside(network))
			vector_push(&networks, network);
	}
	vector_sort(&networks, by_visible_since);
	choose_networks(&networks);
}

vdns_objects vdns_visible_below(const struct vdns_model *model, const struct vdns_object *server)
{
	vdns_objects below = vdns_index_get(
		&model->index, hash_text(vdns_text(server, FIELD_DOMAIN), INDEX_SUBDOMAIN_OF));
	size_t kept = 0;

	vector_for_each (other, &below) {
		if ((*other)->is_visible)
			below.items[kept++] = *other;
	}
	below.count = kept;
	return below;
}
