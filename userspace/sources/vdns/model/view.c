#include "sources/vdns/model/view.h"

#include "core/store/next_server.h"
#include "lib/dns/address_name.h"
#include "sources/vdns/model/chains.h"
#include "sources/vdns/model/glue.h"
#include "sources/vdns/model/name_set.h"
#include "sources/vdns/model/registered.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/model/visibility.h"

struct builder {
	const struct view_job *job;
	const struct vdns_object *owner;
	struct changeset *changeset;
	uint8_t domain[DNS_NAME_MAX]; /* the root: there is none */
	uint32_t ttl;
	struct hashmap reverse_zones;
	struct hashmap link_local; /* names that nothing else may have */
	struct hashmap subdomains; /* outside, the domains of other servers below ours */
	struct hashmap taken;      /* the names that no guest or tenant may choose */
	bool has_registered;
	struct glue glue;
};

/* A zone ends at a label, and is never that of one address: a /22 has four, a /26 its /24. */
static void add_reverse_zones(struct hashmap *zones, const struct prefix *subnet)
{
	unsigned label_bits = subnet->ip.is_ipv6 ? 4 : 8, all_bits = 8 * ip_size(&subnet->ip);
	unsigned bits = (subnet->length + label_bits - 1) / label_bits * label_bits;

	bits = bits < all_bits ? bits : all_bits - label_bits;
	for (unsigned i = 0; i < 1U << (bits > subnet->length ? bits - subnet->length : 0); i++) {
		struct ip ip = subnet->ip;
		uint8_t whole[DNS_NAME_MAX];
		const uint8_t *name = whole;

		ip.bytes[(bits - 1) / 8] |= (uint8_t)(i << bits % 8);
		address_to_reverse_name(&ip, whole);
		for (unsigned dropped = bits; dropped < all_bits; dropped += label_bits)
			name = name_parent(name);
		if (!name_set_covers(zones, name))
			name_set_add(zones, name);
	}
}

bool network_has_reverse_name(const struct vdns_object *network, const uint8_t *name)
{
	struct hashmap zones = { 0 };
	bool has_it;

	vdns_for_each_item (subnet, vdns_text(network, FIELD_SUBNETS))
		add_reverse_zones(&zones, &subnet.value);
	has_it = name_set_covers(&zones, name);
	name_set_free(&zones);
	return has_it;
}

static bool is_free(const struct builder *builder, const uint8_t *name)
{
	return !name_set_has(&builder->link_local, name) &&
	       !name_set_covers(&builder->subdomains, name);
}

static bool serves_reverse_of(const struct builder *builder, const struct vdns_object *network)
{
	return vdns_is_on(builder->owner, FIELD_REVERSE) &&
	       (!builder->job->is_for_outside || network->is_visible);
}

static void add_ptr(struct changeset *changeset, const struct ip *ip, const uint8_t *name,
		    uint32_t ttl, uint16_t flags)
{
	uint8_t reverse[DNS_NAME_MAX];

	address_to_reverse_name(ip, reverse);
	changeset_add_target(changeset, reverse, DNS_PTR, name, ttl);
	if (flags)
		changeset_mark(changeset, reverse, flags);
}

/* The keys of OpenStack's objects start with the project's ID. */
static bool is_of_same_project(const struct vdns_object *a, const struct vdns_object *b)
{
	const char *left = strchr(vdns_key(a), ':') + 1, *right = strchr(vdns_key(b), ':') + 1;
	size_t length = strcspn(left, ":.");

	return vdns_is_openstacks(a) && length == strcspn(right, ":.") &&
	       !strncmp(left, right, length);
}

/* These come after all others. The first VM to register a name has it. */
static bool may_register(struct builder *builder, const struct vdns_object *record,
			 const uint8_t *name)
{
	const struct set_name *taken = name_set_find(&builder->taken, name);

	if (taken)
		return vdns_is_registered(taken->holder) &&
		       !vdns_field_differs(taken->holder, record, FIELD_VM);
	name_set_add(&builder->taken, name)->holder = record;
	return true;
}

/* The objects of OpenStack and of libvirt are the youngest, so they come after the others. */
static bool may_have_name(struct builder *builder, const struct vdns_object *object,
			  const uint8_t *name)
{
	const struct vdns_settings *settings = builder->job->model->settings;
	const struct set_name *taken = name_set_find(&builder->taken, name);

	if (vdns_is_registered(object))
		return may_register(builder, object, name);
	if (!settings->libvirt_uri && !settings->openstack_cloud && !builder->has_registered)
		return true;
	if (vdns_is_dhcp_name(object))
		return vdns_is_on(builder->owner, FIELD_DYNAMIC) && !builder->job->is_for_outside &&
		       !taken;
	if (!taken) {
		name_set_add(&builder->taken, name)->holder = object;
	} else if (vdns_is_openstacks(object) && !is_of_same_project(taken->holder, object)) {
		if (!builder->job->is_for_outside)
			diagnostics_add(&builder->changeset->diagnostics, VERDICT_OUTRANKED,
					"%s is not served for %s, since %s has that name",
					name_text(name).text, vdns_key(object),
					vdns_key(taken->holder));
		return false;
	}
	return true;
}

static void add_address(struct builder *builder, const struct vdns_object *object,
			const uint8_t *name, const struct ip *ip, uint32_t ttl)
{
	changeset_add_address(builder->changeset, name, ip, ttl);
	glue_add_address(&builder->glue, builder->job->model, object, name, ip);
}

static void add_host(struct builder *builder, const struct vdns_object *host, const char *text,
		     const char *addresses)
{
	const struct vdns_object *network = host->parent;
	uint8_t name[DNS_NAME_MAX];
	struct error error;

	if (vdns_name_in(text, builder->domain, name, &error) || name_is_wildcard(name) ||
	    !is_free(builder, name) || !may_have_name(builder, host, name))
		return;
	vdns_for_each_item (address, addresses) {
		if (!vdns_list_covers(vdns_text(network, FIELD_SUBNETS), &address.value.ip))
			continue;
		add_address(builder, host, name, &address.value.ip, builder->ttl);
		if (serves_reverse_of(builder, network))
			add_ptr(builder->changeset, &address.value.ip, name, builder->ttl, 0);
	}
}

/* The tenant is the VM's project, not the floating network's. */
char *floating_ip_name(const struct vdns_object *floating)
{
	const char *address = vdns_text(floating, FIELD_ADDRESS);
	const char *project = strchr(vdns_key(floating->target), ':') + 1;
	int format = vdns_choice(floating->server, FIELD_FLOATING_NAME);
	bool has_tenant = format & FLOATING_WITH_TENANT;
	struct prefix item = { 0 };

	return xformat("%s%s%.*s",
		       !(format & FLOATING_BY_VM) && vdns_next_item(&address, &item)
			       ? address_to_label(&item.ip).text
			       : vm_host_name(floating->target),
		       has_tenant ? "." : "", has_tenant ? (int)strcspn(project, ":") : 0, project);
}

static void add_floating_ip(struct builder *builder, const struct vdns_object *floating)
{
	AUTO_FREE char *name = floating_ip_name(floating);

	add_host(builder, floating, name, vdns_text(floating, FIELD_ADDRESS));
}

static struct next_server next_server_at(const struct vdns_object *server)
{
	return server && server->view
		       ? (struct next_server){ .kind = NEXT_IS_VIEW, .view = server->view }
		       : (struct next_server){ .kind = NEXT_IS_NONE };
}

static void add_delegation(struct builder *builder, const struct vdns_object *object,
			   const struct static_record *record, uint32_t ttl)
{
	AUTO_FREE char *label = xformat("ns-%s", address_to_label(&record->address).text);
	uint8_t host[DNS_NAME_MAX];

	if (!name_make_child(host, record->is_to_address ? label : SERVER_LABEL, record->name))
		name_copy(host, record->name);
	/* Outside, a virtual server has its own zone, or is not to be seen. */
	if (record->is_to_server && builder->job->is_for_outside)
		return;
	changeset_add_target(builder->changeset, record->name, DNS_NS, host, ttl);
	if (record->is_to_address) {
		add_address(builder, object, host, &record->address, ttl);
		glue_add_delegation(&builder->glue, object, record->name, host);
	} else {
		struct next_server next =
			next_server_at(object->is_in_loop ? NULL : object->target);

		changeset_add_next_server(builder->changeset, record->name, &next);
	}
}

static void add_record(struct builder *builder, const struct vdns_object *object,
		       const struct static_record *record, uint32_t ttl)
{
	const uint8_t *data = record->rdata.items;

	if (record->type == DNS_A || record->type == DNS_AAAA) {
		struct ip ip = ip_from_bytes(data, record->type == DNS_AAAA);

		add_address(builder, object, record->name, &ip, ttl);
		return;
	}
	changeset_add(builder->changeset,
		      &(struct record){ record->name, data, ttl, record->type,
					(uint16_t)record->rdata.count },
		      0);
	if (record->type == DNS_NS && !name_equal(record->name, builder->domain))
		glue_add_delegation(&builder->glue, object, record->name, data);
}

static void add_static(struct builder *builder, const struct vdns_object *object)
{
	uint32_t ttl = vdns_has(object, FIELD_TTL) ? (uint32_t)vdns_number(object, FIELD_TTL)
						   : builder->ttl;
	AUTO_VECTOR struct static_record record = { 0 };
	struct error error;

	if (object->is_staged || static_record_of(&record, object, &error) ||
	    !is_free(builder, record.name) || !may_have_name(builder, object, record.name))
		return;
	if (record.is_to_address || record.is_to_server)
		add_delegation(builder, object, &record, ttl);
	else if (!record.is_reverse || name_set_covers(&builder->reverse_zones, record.name))
		add_record(builder, object, &record, ttl);
	else if (!builder->job->is_for_outside)
		diagnostics_add(&builder->changeset->diagnostics, VERDICT_PENDING,
				"%s %s is not served: its vdns needs `reverse on`, and a network "
				"with that address",
				name_text(record.name).text, type_text(record.type).text);
}

static void add_member(struct builder *builder, const struct vdns_object *member)
{
	if (builder->job->is_for_outside && !vdns_is_on(member, FIELD_EXTERNAL))
		return;
	if (member->kind == VDNS_RECORD)
		add_static(builder, member);
	else if (!vdns_is_on(builder->owner, FIELD_DYNAMIC))
		return;
	else if (member->kind == VDNS_VM && vm_is_running(member))
		add_host(builder, member, vm_host_name(member), vm_addresses(member));
	else if (member->kind == VDNS_FLOATING_IP && vm_is_running(member->target))
		add_floating_ip(builder, member);
}

static void add_members(struct builder *builder)
{
	AUTO_VECTOR vdns_objects members = { 0 };

	vdns_for_each_in (member, &builder->owner->members, of_view)
		vector_push(&members, member);
	vector_sort(&members, vdns_by_age);
	vector_for_each (member, &members) {
		builder->has_registered |= vdns_is_registered(*member);
		if ((*member)->kind != VDNS_NETWORK || !serves_reverse_of(builder, *member))
			continue;
		vdns_for_each_item (subnet, vdns_text(*member, FIELD_SUBNETS))
			add_reverse_zones(&builder->reverse_zones, &subnet.value);
	}
	vector_for_each (member, &members) {
		if (!vdns_is_registered(*member))
			add_member(builder, *member);
	}
	vector_for_each (member, &members) {
		if (vdns_is_registered(*member) && !builder->job->is_for_outside &&
		    registered_is_current(builder->job->model, *member))
			add_static(builder, *member);
	}
}

static void add_link_local_name(struct builder *builder, const struct vdns_object *service,
				const uint8_t *domain)
{
	uint8_t own[DNS_NAME_MAX];
	struct error error;

	if (vdns_name_in(vdns_text(service, FIELD_NAME), domain, own, &error))
		return;
	name_set_add(&builder->link_local, own);
	changeset_mark(builder->changeset, own, CLAIM_UNSHARED);
	vdns_for_each_item (address, vdns_text(service, FIELD_ADDRESSES)) {
		add_address(builder, service, own, &address.value.ip, 0);
		if (!*domain)
			add_ptr(builder->changeset, &address.value.ip, own, 0, CLAIM_UNSHARED);
	}
}

/* Whether the next server is the dnsmasq that each of the view's VMs has on its gateway. */
static bool is_libvirts_dnsmasq(const struct vdns_object *owner, const sockaddr_vector *next)
{
	struct ip ip;

	if (next->count != 1 || sockaddr_port(next->items) != DNS_PORT)
		return false;
	ip = sockaddr_ip(next->items);
	vdns_for_each_in (member, &owner->members, of_view) {
		if (member->kind == VDNS_NETWORK &&
		    !(vdns_is_libvirts(member) &&
		      vdns_list_covers(vdns_text(member, FIELD_GATEWAYS), &ip)))
			return false;
	}
	return true;
}

static void add_next_server(struct builder *builder)
{
	const struct vdns_object *owner = builder->owner;
	struct next_server next = next_server_at(owner->parent);
	AUTO_VECTOR sockaddr_vector addresses = vdns_next_addresses(owner);

	if (!vdns_has(owner, FIELD_NEXT))
		next.kind = NEXT_IS_UPSTREAM;
	else if (vdns_next_is_refused(builder->job->model, owner))
		next.kind = NEXT_IS_NONE;
	else if (!strcmp(vdns_text(owner, FIELD_NEXT), NEXT_HOST))
		next = (struct next_server){ .kind = NEXT_IS_VIEW, .view = VIEW_HOST };
	else if (addresses.count)
		next.kind = NEXT_IS_ADDRESS;
	next.is_public = owner->kind == VDNS_SERVER ? next.kind == NEXT_IS_ADDRESS &&
							      is_libvirts_dnsmasq(owner, &addresses)
						    : !builder->job->link_local->count;
	if (owner->kind == VDNS_SERVER)
		name_copy(next.domain, builder->domain);
	if (next.kind != NEXT_IS_ADDRESS) {
		changeset_add_next_server(builder->changeset, NAME_ROOT, &next);
		return;
	}
	vector_for_each (address, &addresses) {
		next.address = *address;
		changeset_add_next_server(builder->changeset, NAME_ROOT, &next);
	}
}

static void add_inside_names(struct builder *builder)
{
	add_next_server(builder);
	vector_for_each (service, builder->job->link_local) {
		add_link_local_name(builder, *service, NAME_ROOT);
		if (*builder->domain)
			add_link_local_name(builder, *service, builder->domain);
	}
}

/* One server's names must not show up in another's zone. */
static void find_subdomains(struct builder *builder)
{
	AUTO_VECTOR vdns_objects below = vdns_visible_below(builder->job->model, builder->owner);
	uint8_t domain[DNS_NAME_MAX];

	vector_for_each (server, &below)
		name_set_add(&builder->subdomains, vdns_domain(*server, domain));
}

static void add_zone(const struct builder *builder, const uint8_t *apex, const uint8_t *server)
{
	changeset_add_default_soa(builder->job->zones, apex, server, builder->ttl,
				  (uint32_t)vdns_number(builder->owner, FIELD_NEGATIVE_TTL));
	changeset_add_target(builder->job->zones, apex, DNS_NS, server, builder->ttl);
	if (!builder->job->is_complete)
		changeset_mark(builder->job->zones, apex, CLAIM_INCOMPLETE);
}

static void add_zones(const struct builder *builder)
{
	uint8_t server[DNS_NAME_MAX];

	if (builder->owner->kind != VDNS_SERVER ||
	    (vdns_is_on(builder->owner, FIELD_FALLTHROUGH) && !builder->job->is_for_outside) ||
	    !name_make_child(server, SERVER_LABEL, builder->domain))
		return;
	add_zone(builder, builder->domain, server);
	hashmap_for_each (struct set_name, zone, &builder->reverse_zones)
		add_zone(builder, zone->name, server);
	vector_for_each (ip, &builder->job->model->settings->own_addresses) {
		if (builder->job->is_for_outside)
			changeset_add_address(builder->job->zones, server, ip, builder->ttl);
	}
}

void view_build(struct view_job *job)
{
	const struct vdns_object *owner = job->owner;
	uint32_t view = job->is_for_outside ? job->model->settings->visible_view : owner->view;
	struct builder builder = { job, owner, .changeset = changeset_new(job->label, view) };
	struct problems conflicts = { .origin = "" };

	builder.ttl = vdns_has(owner, FIELD_TTL) ? (uint32_t)vdns_number(owner, FIELD_TTL)
						 : job->model->settings->default_ttl;
	vdns_domain(owner, builder.domain);
	job->records = builder.changeset;
	job->zones = changeset_new(job->label, view);
	job->zones->priority = PRIORITY_DEFAULT;
	job->zones->copy_of = job->records->copy_of = job->is_for_outside ? owner->view : 0;
	job->records->priority = job->is_for_outside ? PRIORITY_USER : PRIORITY_ORDINARY;
	if (owner->kind == VDNS_SERVER)
		job->records->order = ORDER_FIXED + vdns_choice(owner, FIELD_ORDER);
	if (job->is_for_outside)
		find_subdomains(&builder);
	else
		add_inside_names(&builder);
	add_members(&builder);
	add_zones(&builder);
	if (!job->is_for_outside)
		glue_check(&builder.glue, job->records);
	changeset_finish(job->records, &conflicts);
	changeset_finish(job->zones, &conflicts);
	for (size_t i = 0; i < conflicts.messages.count && !job->is_for_outside; i++)
		diagnostics_add(&job->records->diagnostics, VERDICT_OUTRANKED, "%s",
				conflicts.messages.items[i] + strlen(job->label) + 2);
	problems_clear(&conflicts);
	name_set_free(&builder.reverse_zones);
	name_set_free(&builder.link_local);
	name_set_free(&builder.subdomains);
	name_set_free(&builder.taken);
	glue_free(&builder.glue);
}
