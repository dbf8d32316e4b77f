#include "sources/vdns/model/unserved.h"

#include "core/store/claim.h"
#include "lib/dns/address_name.h"
#include "sources/vdns/model/chains.h"
#include "sources/vdns/model/host_services.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/model/view.h"

/* The name that one object asks for in a server's view. A host counts as an A record. */
struct entry {
	const struct vdns_object *object;
	struct static_record record;
};

typedef VECTOR(struct entry) entries;

struct review {
	const struct vdns_model *model;
	const struct vdns_object *subject;
	json_object *given;
	bool is_set;
	string_vector *warnings;
};

/* The text follows the object's title. */
PRINTF_LIKE(3)
static void warn(const struct review *review, const struct vdns_object *object, const char *format,
		 ...)
{
	AUTO_FREE char *title = vdns_title(object), *rest = NULL, *text = NULL;
	string_vector *warnings = review->warnings;
	va_list arguments;

	va_start(arguments, format);
	rest = xvformat(format, arguments);
	va_end(arguments);
	text = warnings->count < WARNINGS_MAX
		       ? xformat("%s%s", title, rest)
		       : xstrdup("further warnings are left out. See `wirednsctl problem show`.");
	vector_for_each (known, warnings) {
		if (!strcmp(*known, text))
			return;
	}
	vector_push(warnings, xstrdup(text));
}

static bool is_host(const struct vdns_object *object)
{
	return object->kind == VDNS_VM || object->kind == VDNS_FLOATING_IP;
}

static bool host_is_up(const struct vdns_object *host)
{
	return host->kind == VDNS_VM ? vm_is_running(host) && *vm_addresses(host)
				     : vm_is_running(host->target);
}

/* Returns false if it asks for no name. The entry's record needs to be freed either way. */
static bool read_entry(const struct vdns_object *server, const struct vdns_object *object,
		       struct entry *entry)
{
	AUTO_FREE char *floating =
		object->kind == VDNS_FLOATING_IP ? floating_ip_name(object) : NULL;
	uint8_t domain[DNS_NAME_MAX];
	struct error ignored;

	*entry = (struct entry){ object, .record.type = DNS_A };
	if (vdns_is_guests_name(object))
		return false;
	if (object->kind == VDNS_RECORD)
		return !object->is_staged && !static_record_of(&entry->record, object, &ignored);
	if (object->kind == VDNS_LINK_LOCAL
		    ? !object->is_active
		    : !is_host(object) || !vdns_is_on(server, FIELD_DYNAMIC))
		return false;
	return !vdns_name_in(floating ? floating : vm_host_name(object),
			     vdns_domain(server, domain), entry->record.name, &ignored);
}

const struct vdns_object *vdns_host_named(const struct vdns_object *server, const uint8_t *name)
{
	struct entry entry;

	vdns_for_each_in (member, &server->members, of_view) {
		if (is_host(member) && host_is_up(member) && read_entry(server, member, &entry) &&
		    name_equal(entry.record.name, name))
			return member;
	}
	return NULL;
}

static void add_entry(entries *all, const struct vdns_object *server,
		      const struct vdns_object *object)
{
	struct entry entry;

	if (read_entry(server, object, &entry))
		vector_push(all, entry);
	else
		vector_free(&entry.record.rdata);
}

static bool is_glue_of(const struct entry *entry, const struct entry *ns)
{
	return ns->record.type == DNS_NS && ns->record.rdata.count &&
	       type_is_address(entry->record.type) &&
	       name_equal(ns->record.rdata.items, entry->record.name);
}

static bool is_glue(const entries *all, const struct entry *entry)
{
	vector_for_each (ns, all) {
		if (is_glue_of(entry, ns))
			return true;
	}
	return false;
}

static bool delegates(const struct entry *entry)
{
	uint8_t domain[DNS_NAME_MAX];

	return entry->record.type == DNS_NS &&
	       !name_equal(entry->record.name, vdns_domain(entry->object->server, domain));
}

/* What `winner` does to keep `loser` from being served, or NULL. */
static const char *how_it_hides(const entries *all, const struct entry *winner,
				const struct entry *loser)
{
	const struct static_record *own = &winner->record, *other = &loser->record;
	bool is_same_name = name_equal(own->name, other->name);
	bool is_older = vdns_by_age(&winner->object, &loser->object) < 0;

	if (winner == loser || loser->object->kind == VDNS_LINK_LOCAL)
		return NULL;
	if (is_same_name && winner->object->kind == VDNS_LINK_LOCAL)
		return "has that name in every tenant";
	if (is_same_name && (own->type == DNS_CNAME || other->type == DNS_CNAME))
		return is_older ? "had that name first, and a name with a CNAME can have no other "
				  "record"
				: NULL;
	if (!delegates(winner) || !name_is_within(other->name, own->name))
		return NULL;
	if (is_same_name && other->type == DNS_NS)
		return own->is_to_server && (is_older || !other->is_to_server) &&
				       winner->object->target != loser->object->target
			       ? "delegates it to a vdns, which leaves no room for other servers"
			       : NULL;
	return is_glue(all, loser) ? NULL : "delegates that name to another server";
}

static void check_pair(const struct review *review, const entries *all, const struct entry *winner,
		       const struct entry *loser)
{
	const char *how = how_it_hides(all, winner, loser);
	AUTO_FREE char *title = how ? vdns_title(winner->object) : NULL;
	bool is_later = is_host(winner->object) && !host_is_up(winner->object);

	if (how)
		warn(review, loser->object,
		     " is not served as %s%s: %s %s. Rename or delete one of them.",
		     name_text(loser->record.name).text,
		     is_later ? " once the VM is running with an address" : "", title, how);
}

static void check_ptr(const struct review *review, const struct entry *ptr)
{
	const struct vdns_object *server = ptr->object->server;

	if (!vdns_is_on(server, FIELD_REVERSE)) {
		warn(review, ptr->object, " is not served until vdns %s has reverse resolution on.",
		     vdns_short_name_of(server));
		return;
	}
	vdns_for_each_in (member, &server->members, of_view) {
		if (member->kind == VDNS_NETWORK &&
		    network_has_reverse_name(member, ptr->record.name))
			return;
	}
	warn(review, ptr->object, " is not served until a network of vdns %s has that address.",
	     vdns_short_name_of(server));
}

static uint64_t ttl_of(const struct review *review, const struct vdns_object *object)
{
	const struct vdns_object *from = vdns_has(object, FIELD_TTL) ? object : object->server;

	return vdns_has(from, FIELD_TTL) ? vdns_number(from, FIELD_TTL)
					 : review->model->settings->default_ttl;
}

static bool has_same_data(const struct entry *a, const struct entry *b)
{
	const struct static_record *left = &a->record, *right = &b->record;

	if (left->is_to_server)
		return a->object->target && a->object->target == b->object->target;
	if (left->is_to_address)
		return right->is_to_address && ip_equal(&left->address, &right->address);
	return left->rdata.count && left->rdata.count == right->rdata.count &&
	       !memcmp(left->rdata.items, right->rdata.items, left->rdata.count);
}

/* Others may have a part in the set that a record belongs to. */
static void check_set(const struct review *review, const struct entry *own,
		      const struct entry *other)
{
	if (own->object->kind != VDNS_RECORD || !name_equal(own->record.name, other->record.name))
		return;
	if (own != other && own->record.type == other->record.type && has_same_data(own, other))
		warn(review, own->object,
		     " has the same data as another record, and is served until both are deleted.");
	if (review->is_set && type_is_address(own->record.type) && is_host(other->object))
		warn(review, other->object, " adds its own addresses to %s",
		     name_text(own->record.name).text);
	if (json_get(review->given, "ttl") && other->object->kind == VDNS_RECORD &&
	    own->record.type == other->record.type &&
	    ttl_of(review, other->object) < ttl_of(review, own->object))
		warn(review, own->object,
		     " gets the lowest TTL of the records with its name and type. To raise the TTL "
		     "of all of them, use `record set`.");
}

/* The name in a record's data, or NULL. */
static const uint8_t *target_of(const struct static_record *record)
{
	struct rdata_names names = rdata_names(record->type);

	return names.count && record->rdata.count ? record->rdata.items + names.offset : NULL;
}

static void check_target(const struct review *review, const struct entry *own)
{
	const uint8_t *target = target_of(&own->record);
	struct ip ip;

	if (target && name_spells_address(target, &ip))
		warn(review, own->object,
		     " leads to the name \"%s\", and not to that address. Give a host's name.",
		     name_text(target).text);
}

/* A delegated name is passed on as it is, so some server on its way must have that domain. */
static void check_delegation(const struct review *review, const struct vdns_object *object)
{
	const struct vdns_object *target = object->kind == VDNS_RECORD ? object->target : NULL;
	AUTO_VECTOR struct static_record record = { 0 };
	uint8_t domain[DNS_NAME_MAX];
	struct error ignored;

	if (!target || static_record_of(&record, object, &ignored))
		return;
	for (const struct vdns_object *at = target; at; at = at->parent) {
		if (name_is_within(record.name, vdns_domain(at, domain)) ||
		    name_is_within(domain, record.name) ||
		    (!at->parent && vdns_has(at, FIELD_NEXT)))
			return;
	}
	warn(review, object,
	     " delegates %s to vdns %s, which has no such names, since its domain is %s. Give it "
	     "the delegated name as its domain, or choose another server.",
	     name_text(record.name).text, vdns_short_name_of(target),
	     vdns_text(target, FIELD_DOMAIN));
}

static void check_subject(const struct review *review, const entries *all, const struct entry *own)
{
	bool lacks_glue =
		own->object->kind == VDNS_RECORD && delegates(own) && own->record.rdata.count;

	check_target(review, own);
	check_delegation(review, own->object);
	vector_for_each (other, all) {
		check_pair(review, all, other, own);
		check_pair(review, all, own, other);
		check_set(review, own, other);
		lacks_glue &= !is_glue_of(other, own);
	}
	if (lacks_glue)
		warn(review, own->object,
		     " cannot reach %s, which has no address in this vdns. Add an A or AAAA record "
		     "for it, or give its address as the NS record's data.",
		     vdns_text(own->object, FIELD_DATA));
}

/* A change of the server or of a network may take any PTR's zone away. */
static void check_view(const struct review *review, const struct vdns_object *server)
{
	bool checks_ptrs = (review->subject == server && json_get(review->given, "reverse")) ||
			   (review->subject->kind == VDNS_NETWORK && review->is_set);
	AUTO_VECTOR entries all = { 0 };

	vdns_for_each (service, review->model, VDNS_LINK_LOCAL)
		add_entry(&all, server, service);
	vdns_for_each_in (member, &server->members, of_view)
		add_entry(&all, server, member);
	vector_for_each (entry, &all) {
		if (entry->object == review->subject)
			check_subject(review, &all, entry);
		if (entry->record.type == DNS_PTR &&
		    (checks_ptrs || entry->object == review->subject))
			check_ptr(review, entry);
	}
	vector_for_each (entry, &all)
		vector_free(&entry->record.rdata);
}

/* A VM that is only bound to a link is served without a name. */
static bool wants_name(const struct review *review, const struct vdns_object *host)
{
	if (host->kind == VDNS_FLOATING_IP)
		return host->target;
	return host->parent && (json_get(review->given, "address") ||
				json_get(review->given, "hostname") || !vdns_has(host, FIELD_DEV));
}

static void check_host(const struct review *review, const struct vdns_object *host)
{
	const struct vdns_settings *settings = review->model->settings;
	bool awaits_lease =
		settings->libvirt_uri || (vdns_has(host, FIELD_MAC) && settings->leases.count);
	const struct vdns_object *server = host->server;
	bool is_vm = host->kind == VDNS_VM;
	struct entry entry;

	if (!server)
		warn(review, host, " gets no name until network %s has an ipam in virtual mode.",
		     vdns_short_name_of(host->parent));
	else if (!vdns_is_on(server, FIELD_DYNAMIC))
		warn(review, host, " gets no name until vdns %s has dynamic records on.",
		     vdns_short_name_of(server));
	else if (!read_entry(server, host, &entry))
		warn(review, host,
		     " gets no name: its hostname is too long for the domain %s, or outside it. "
		     "Give the VM another hostname.",
		     vdns_text(server, FIELD_DOMAIN));
	else if (is_vm && !*vm_addresses(host) && !awaits_lease)
		warn(review, host,
		     " gets no name until it has an address, or a mac with a lease: see --leases.");
	else if (!is_vm && !host_is_up(host))
		warn(review, host, " gets no name until vm %s is running.",
		     vdns_short_name_of(host->target));
}

static void check_ipam(const struct review *review, const struct vdns_object *ipam)
{
	static const struct {
		enum vdns_field field;
		unsigned modes; /* a bit for each that uses it */
	} uses[] = {
		{ FIELD_VDNS, 1 << DNS_MODE_VIRTUAL },
		{ FIELD_SERVERS, 1 << DNS_MODE_TENANT },
		{ FIELD_DOMAIN, 1 << DNS_MODE_DEFAULT | 1 << DNS_MODE_TENANT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		const char *keyword = vdns_fields[uses[i].field].keyword;

		if (json_get(review->given, keyword) && vdns_has(ipam, uses[i].field) &&
		    !(uses[i].modes >> vdns_choice(ipam, FIELD_MODE) & 1))
			warn(review, ipam, " makes no use of its %s in %s mode. Set another mode.",
			     keyword, vdns_text(ipam, FIELD_MODE));
	}
}

/* Another server may listen at a gateway, or at an address of the host. */
static bool is_ours_alone(const struct review *review, const struct vdns_object *network,
			  const struct ip *ip)
{
	return network->kind == VDNS_NETWORK &&
	       vdns_list_covers(vdns_text(network, FIELD_DNS), ip) &&
	       !vdns_list_covers(vdns_text(network, FIELD_GATEWAYS), ip) &&
	       !vdns_is_host_service(review->model, ip);
}

static void check_next(const struct review *review, const struct vdns_object *server)
{
	AUTO_VECTOR sockaddr_vector addresses = vdns_next_addresses(server);

	vector_for_each (address, &addresses) {
		struct ip ip = sockaddr_ip(address);

		if (ip_is_unspecified(&ip))
			warn(review, server,
			     " has %s as its next server, which is no server's address. For the "
			     "host's upstreams, give it no next server.",
			     ip_text(&ip).text);
		vdns_for_each_in (member, &server->members, of_view) {
			if (is_ours_alone(review, member, &ip))
				warn(review, server,
				     " has %s as its next server, but wiredns itself answers "
				     "network %s at that address. Give another server's address.",
				     ip_text(&ip).text, vdns_short_name_of(member));
		}
	}
}

static bool is_left_behind(const uint8_t *name, const uint8_t *former, const uint8_t *domain)
{
	return name && name_is_within(name, former) && !name_is_within(name, domain);
}

/* A name that was written with its domain does not follow the server to another. */
static void check_former_domain(const struct review *review, const struct vdns_object *object,
				const uint8_t *former)
{
	uint8_t domain[DNS_NAME_MAX], written[DNS_NAME_MAX];
	AUTO_VECTOR struct static_record record = { 0 };
	struct error ignored;

	if (static_record_of(&record, object, &ignored))
		return;
	vdns_domain(object->parent, domain);
	if (!name_parse(vdns_text(object, FIELD_DNS_NAME), NULL, written, &ignored) &&
	    is_left_behind(written, former, domain) && !name_equal(written, record.name))
		warn(review, object, " is now served as %s Take the former domain out of its name.",
		     name_text(record.name).text);
	if (is_left_behind(target_of(&record), former, domain))
		warn(review, object, " still leads to %s, in the former domain. Change its data.",
		     name_text(target_of(&record)).text);
}

void vdns_find_left_behind(const struct vdns_model *model, const struct vdns_object *server,
			   const uint8_t *former, string_vector *warnings)
{
	const struct review review = { model, server, .warnings = warnings };

	vdns_for_each (record, model, VDNS_RECORD) {
		if (record->parent == server)
			check_former_domain(&review, record, former);
		if (record->parent == server || record->target == server)
			check_delegation(&review, record);
	}
}

void vdns_find_unserved(const struct vdns_model *model, const struct vdns_object *object,
			json_object *given, bool is_set, string_vector *warnings)
{
	const struct review review = { model, object, given, is_set, warnings };
	const struct vdns_object *server = object->kind == VDNS_SERVER ? object : object->server;

	if (object->diagnostic)
		warn(&review, object, ": %s", object->diagnostic);
	if (object->origin->is_remote && object->parent &&
	    (!strcmp(object->parent->origin->name, FOLDER_ORIGIN) ||
	     vdns_is_libvirts(object->parent)))
		warn(&review, object, " is shared, but only this host has %s %s. %s",
		     vdns_kinds[object->parent->kind].word, vdns_short_name_of(object->parent),
		     vdns_is_libvirts(object->parent) || vdns_has(object->parent, FIELD_REFINES)
			     ? "Each other host needs one of that name from its own libvirt."
			     : "Share that too, for example with `wirednsctl etcd import`.");
	if (server && (json_get(given, "next") || json_get(given, "dns")))
		check_next(&review, server);
	if (object->server && json_get(given, "external") && vdns_is_on(object, FIELD_EXTERNAL) &&
	    !vdns_is_on(server, FIELD_VISIBLE))
		warn(&review, object,
		     " is not visible to outside clients until vdns %s is set to be external too.",
		     vdns_short_name_of(server));
	if (is_host(object) && wants_name(&review, object))
		check_host(&review, object);
	if (object->kind == VDNS_IPAM)
		check_ipam(&review, object);
	if (server)
		check_view(&review, server);
	if (object->kind == VDNS_LINK_LOCAL) {
		vdns_for_each (each, model, VDNS_SERVER)
			check_view(&review, each);
	}
}
