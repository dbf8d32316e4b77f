/* Whatever edits led to them, the same objects must give the same names, links and diagnostics. */
#include "selftests/support/unit.h"

#include <net/if.h>
#include <sched.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/dns/rdata.h"
#include "sources/vdns/bindings.h"
#include "sources/vdns/model/contrail.h"
#include "sources/vdns/model/decode.h"
#include "sources/vdns/model/host_services.h"
#include "sources/vdns/model/lease.h"
#include "sources/vdns/model/publish.h"
#include "sources/vdns/model/resolve.h"
#include "sources/vdns/request.h"
#include "sources/vdns/snapshot.h"

#define SEEDS 12
#define EDITS 150
#define OBJECTS_OF_A_KIND 3

/* Few names, so that objects meet. The last two servers' have the same hash. */
#define SERVERS "a b c d:a default-virtual-DNS s966 s8961"
#define NETWORKS "a b c p:a d:p:a"
#define MACS "02:00:00:00:00:01 02:00:00:00:00:02"
#define ADDRESSES "10.0.0.5 10.0.0.6 10.0.1.5 10.1.0.5"

static const struct choices {
	enum vdns_kind kind;
	enum vdns_field field;
	const char *values; /* "-" leaves the field out */
} choices[] = {
	{ VDNS_SERVER, FIELD_NAME, SERVERS },
	{ VDNS_SERVER, FIELD_DOMAIN, "test test x.test x.test y.x.test" },
	{ VDNS_SERVER, FIELD_NEXT, "- a b c a b c 10.0.0.5 @host" },
	{ VDNS_SERVER, FIELD_VISIBLE, "- on on" },
	{ VDNS_SERVER, FIELD_REVERSE, "- - - off" },
	{ VDNS_RECORD, FIELD_NAME, "r s t u" },
	{ VDNS_RECORD, FIELD_VDNS, "a b c" },
	{ VDNS_RECORD, FIELD_DNS_NAME, "x y y.x z.y.x.test v" },
	{ VDNS_RECORD, FIELD_TYPE, "NS NS NS NS A CNAME" },
	{ VDNS_RECORD, FIELD_DATA, "a b c a b c 10.0.0.5 10.0.0.6 v.test" },
	{ VDNS_IPAM, FIELD_NAME, "a b p:a default-network-ipam p:default-network-ipam" },
	{ VDNS_IPAM, FIELD_MODE, "virtual virtual virtual virtual default tenant" },
	{ VDNS_IPAM, FIELD_VDNS, "a b c" },
	{ VDNS_NETWORK, FIELD_NAME, NETWORKS },
	{ VDNS_NETWORK, FIELD_IPAM, "- a b c" },
	{ VDNS_NETWORK, FIELD_SUBNETS, "10.0.0.0/24 10.0.0.0/23 10.0.0.0/16 10.1.0.0/24" },
	{ VDNS_VM, FIELD_NAME, "v w" },
	{ VDNS_VM, FIELD_NETWORK, NETWORKS },
	{ VDNS_VM, FIELD_HOSTNAME, "- - v.x" },
	{ VDNS_VM, FIELD_ADDRESSES, "- - - " ADDRESSES },
	{ VDNS_VM, FIELD_MAC, MACS },
	{ VDNS_VM, FIELD_DEV, "- - lo tap0" },
	{ VDNS_VM, FIELD_HOST, "- - here there" },
	{ VDNS_FLOATING_IP, FIELD_ADDRESS, "10.0.0.8 10.0.0.9" },
	{ VDNS_FLOATING_IP, FIELD_NETWORK, "a b" },
	{ VDNS_FLOATING_IP, FIELD_VM, "v w a:v" },
	{ VDNS_LINK_LOCAL, FIELD_NAME, "w metadata" },
	{ VDNS_LINK_LOCAL, FIELD_ADDRESSES, "169.254.0.1 169.254.0.2" },
};

enum {
	FROM_FILE,
	FROM_CONTRAIL,
	FROM_COMMANDS,
	ORIGINS
};

static const char *const origins[ORIGINS] = { "file", CONTRAIL_ORIGIN, "commands" };

/* What the sources have. */
static struct {
	struct vdns_settings settings;
	json_object *objects[ORIGINS]; /* by ID */
	json_object *leases;           /* by MAC */
	struct ip address;
	struct host host;
	struct bindings bindings; /* a restart keeps them */
} world;

static struct daemon {
	struct vdns_model model;
	struct vdns_published published;
	struct vdns_snapshot snapshot;
	struct store store;
	struct updater *updater;
} edited, fresh;

static uint64_t seed;

/* The text lasts until the next call. */
static const char *pick(const char *values)
{
	static char word[64];
	uint32_t count = 1;

	for (const char *at = values; *at; at++)
		count += *at == ' ';
	for (uint32_t skipped = next_random(&seed, count); skipped; skipped--)
		values = strchr(values, ' ') + 1;
	snprintf(word, sizeof(word), "%.*s", (int)strcspn(values, " "), values);
	return strcmp(word, "-") != 0 ? word : NULL;
}

static void add_decoded(vdns_objects *objects, int origin, const char *id, json_object *json)
{
	struct vdns_object *object =
		vdns_decode(vdns_kind_named(json_get_text(json, "kind")), json, id);

	assert_string_equal(vdns_text(object, FIELD_FAULT), "");
	object->has_unique_dev = origin == FROM_CONTRAIL && object->kind == VDNS_VM;
	vector_push(objects, object);
}

/* With no ID, all that the origin has. */
static void post(struct vdns_model *model, int origin, const char *only_id)
{
	vdns_batches batches = { 0 };
	vdns_objects objects = { 0 };

	json_object_object_foreach (world.objects[origin], id, json) {
		if (!only_id || !strcmp(id, only_id))
			add_decoded(&objects, origin, id, json);
	}
	vdns_batches_add(&batches, only_id ? BATCH_ONE : BATCH_ALL, origins[origin], only_id,
			 &objects);
	vdns_model_apply(model, &batches);
}

static void post_host_facts(struct vdns_model *model)
{
	struct hashmap leases = { 0 };
	ip_vector addresses = { 0 };

	json_object_object_foreach (world.leases, mac, address) {
		struct vdns_lease lease = { 0 };

		snprintf(lease.mac, sizeof(lease.mac), "%s", mac);
		snprintf(lease.addresses, sizeof(lease.addresses), "%s", json_text(address));
		vdns_lease_add(&leases, &lease);
	}
	vdns_set_leases(model, &leases);
	vector_push(&addresses, world.address);
	vdns_set_host_addresses(model, &addresses);
}

static void reconcile(struct daemon *daemon, bool host_has_changed)
{
	struct vdns_snapshot next = { 0 };
	bool next_servers_have_changed;
	struct update *update;

	vdns_resolve(&daemon->model);
	next.has_new_links = host_has_changed || daemon->model.must_bind;
	if (next.has_new_links)
		bindings_update(&world.bindings, &daemon->model, &world.host, &next.links);
	update = vdns_publish(&daemon->published, &daemon->model, &next_servers_have_changed);
	vdns_snapshot_fill(&next, &daemon->model, &world.host);
	vdns_snapshot_update(&daemon->snapshot, &next);
	vdns_model_sweep(&daemon->model);
	if (update)
		updater_submit(daemon->updater, update, NULL, NULL);
	updater_drain(daemon->updater);
}

static void load(struct daemon *daemon)
{
	daemon->published = (struct vdns_published){ 0 };
	vdns_model_init(&daemon->model, &world.settings);
	vdns_origin(&daemon->model, CONTRAIL_ORIGIN)->is_remote = true;
	for (int origin = 0; origin < ORIGINS; origin++)
		post(&daemon->model, origin, NULL);
	post_host_facts(&daemon->model);
	reconcile(daemon, true);
}

static void daemon_free(struct daemon *daemon)
{
	vdns_snapshot_free(&daemon->snapshot);
	vdns_published_free(&daemon->published);
	vdns_model_free(&daemon->model);
	store_clear(&daemon->store);
}

static void start_world(bool has_defaults)
{
	world.settings = (struct vdns_settings){ .default_ttl = 60,
						 .defaults_domain = has_defaults ? "test" : NULL,
						 .visible_view = VIEW_EXTERNAL,
						 .host_name = "here" };
	for (int origin = 0; origin < ORIGINS; origin++)
		world.objects[origin] = json_object_new_object();
	world.leases = json_object_new_object();
	vector_push(&world.host.links, (struct host_link){ if_nametoindex("lo"), .name = "lo" });
	vector_push(&world.host.links, (struct host_link){ INT32_MAX, .name = "tap0" });
	bindings_load(&world.bindings, NULL);
}

static void end_world(void)
{
	for (int origin = 0; origin < ORIGINS; origin++)
		json_object_put(world.objects[origin]);
	json_object_put(world.leases);
	vector_free(&world.host.links);
	bindings_free(&world.bindings);
}

/* The fields are keys and values, in turn. */
static void add_to_file(enum vdns_kind kind, const char *name, const char *const *fields)
{
	json_object *spec, *json = vdns_json_new(kind, name, &spec);
	AUTO_FREE char *id = xformat("%d", json_object_object_length(world.objects[FROM_FILE]));

	for (; *fields; fields += 2)
		json_set_text(spec, fields[0], fields[1]);
	json_set_number(spec, "created", 1);
	json_object_object_add(world.objects[FROM_FILE], id, json);
}

static void add_tenant(const char *name, const char *domain, const char *next)
{
	add_to_file(VDNS_SERVER, name, TEXTS("domain", domain, "external", "on", "next", next));
	add_to_file(VDNS_IPAM, name, TEXTS("mode", "virtual", "vdns", name));
	add_to_file(VDNS_NETWORK, name, TEXTS("ipam", name, "subnets", "10.0.0.0/24"));
	add_to_file(VDNS_VM, "v", TEXTS("network", name, "addresses", "10.0.0.5"));
}

static void edit_source(struct vdns_model *model, int origin, enum vdns_kind kind)
{
	AUTO_FREE char *id =
		xformat("%s %u", vdns_kinds[kind].kind, next_random(&seed, OBJECTS_OF_A_KIND));

	json_object_object_del(world.objects[origin], id);
	if (next_random(&seed, 5)) {
		json_object *spec, *json = vdns_json_new(kind, NULL, &spec);

		for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
			if (choices[i].kind == kind)
				json_set_text(spec, vdns_fields[choices[i].field].key,
					      pick(choices[i].values));
		}
		json_set_number(spec, "created", next_random(&seed, 3));
		json_object_object_add(world.objects[origin], id, json);
	}
	post(model, origin, origin == FROM_FILE ? NULL : id);
}

static int probe(void *context UNUSED, struct error *error UNUSED)
{
	return 0;
}

static int replace(void *context UNUSED, struct vdns_model *model, const char *id,
		   const struct vdns_object *old UNUSED, const struct vdns_object *object,
		   struct error *error UNUSED)
{
	json_object_object_del(world.objects[FROM_COMMANDS], id);
	if (object)
		json_object_object_add(world.objects[FROM_COMMANDS], id, vdns_encode(object, NULL));
	post(model, FROM_COMMANDS, id);
	return 0;
}

static int run_command(struct vdns_model *model, enum vdns_kind kind, enum vdns_verb verb,
		       json_object *arguments)
{
	struct vdns_request request = { kind, verb, .arguments = arguments, .caller = "the test" };
	AUTO_VECTOR vdns_storages storages = { 0 };

	vector_push(&storages, (struct vdns_storage){ vdns_origin(model, origins[FROM_COMMANDS]),
						      .probe = probe, .replace = replace });
	vdns_request_run(&request, model, &storages);
	string_vector_free(&request.stored);
	return request.err;
}

static void edit_by_command(struct vdns_model *model, enum vdns_kind kind)
{
	AUTO_PUT json_object *arguments = json_object_new_object();
	enum vdns_verb verb = VERB_ADD + next_random(&seed, 3);

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		if (choices[i].kind == kind)
			json_set_text(arguments, vdns_fields[choices[i].field].keyword,
				      pick(choices[i].values));
	}
	run_command(model, kind, kind == VDNS_RECORD && verb == VERB_SET ? VERB_ADD : verb,
		    arguments);
}

static void edit_host_facts(struct vdns_model *model)
{
	AUTO_FREE char *mac = xstrdup(pick(MACS));
	const char *address = pick("- " ADDRESSES);

	json_object_object_del(world.leases, mac);
	if (address)
		json_set_text(world.leases, mac, address);
	world.address = (struct ip){ .bytes = { 10, 0, 0, (uint8_t)(5 + next_random(&seed, 3)) } };
	post_host_facts(model);
}

/* Returns whether the host's links have changed. */
static bool edit_anything(struct vdns_model *model)
{
	enum vdns_kind kind = next_random(&seed, VDNS_KIND_COUNT);
	uint32_t way = next_random(&seed, 16);

	if (way < 10)
		edit_source(model, way % 2 ? FROM_FILE : FROM_CONTRAIL, kind);
	else if (way < 13)
		edit_by_command(model, kind);
	else if (way < 15)
		edit_host_facts(model);
	else
		world.host.links.items[next_random(&seed, 2)].generation++;
	return way == 15;
}

static char *hex(const uint8_t *data, size_t size)
{
	char *text = xzalloc(2 * size + 1);

	for (size_t i = 0; i < 2 * size; i++)
		text[i] = "0123456789abcdef"[data[i / 2] >> (i % 2 ? 0 : 4) & 15];
	return text;
}

/* A SOA's serial counts the changes. */
static void describe_node(struct node *node, void *context)
{
	string_vector *lines = context;
	uint16_t types[16];

	for (size_t i = node_served_types(node, types, ARRAY_SIZE(types)); i--;) {
		const struct rrset *rrset = node_rrset(node, types[i]);
		AUTO_FREE char *data = hex(rrset->data, types[i] == DNS_SOA ? 0 : rrset->size);

		vector_push(lines, xformat("view %u: %s %u %s %s, flags %x", node_view(node),
					   name_text(node_name(node).wire).text, rrset->ttl,
					   type_text(types[i]).text, data, node->flags));
	}
}

static void describe(const struct daemon *daemon, string_vector *lines)
{
	uint64_t cursor = 0;

	node_map_scan(&daemon->store.nodes, &cursor, SIZE_MAX, describe_node, lines);
	hashmap_for_each (struct store_owner, owner, &daemon->store.owners) {
		vector_for_each (diagnostic, &owner->diagnostics)
			vector_push(lines, xformat("%s: %s", owner->object, diagnostic->text));
	}
	vector_for_each (link, &daemon->snapshot.links)
		vector_push(lines, xformat("link %u: %s in view %u, %lx", link->ifindex, link->vm,
					   link->view, hash_bytes(link, sizeof(*link), 0)));
	vector_for_each (view, &daemon->snapshot.views)
		vector_push(lines, xformat("view %u is %s", view->view, view->name));
	for (enum vdns_kind kind = 0; kind < VDNS_KIND_COUNT; kind++)
		vector_push(lines, xformat("%s: %zu", vdns_kinds[kind].plural,
					   daemon->snapshot.counts[kind]));
	vector_sort(lines, string_compare);
	vector_push(lines, xstrdup("the end"));
}

static void compare_with_fresh(unsigned first_seed, unsigned edit)
{
	AUTO_STRINGS string_vector got = { 0 }, wanted = { 0 };

	load(&fresh);
	describe(&edited, &got);
	describe(&fresh, &wanted);
	daemon_free(&fresh);
	for (size_t i = 0; i < got.count && i < wanted.count; i++) {
		if (strcmp(got.items[i], wanted.items[i]) != 0)
			fail_msg("seed %u, edit %u: the edits give \"%s\", a fresh load \"%s\"",
				 first_seed, edit, got.items[i], wanted.items[i]);
	}
}

TEST(random_edits_end_like_a_fresh_load)
{
	const char *stated = getenv("WIREDNS_SEEDS");

	for (unsigned first = 0; first < (stated ? strtoul(stated, NULL, 10) : SEEDS); first++) {
		seed = first;
		start_world(first % 2);
		if (first % 4) {
			add_tenant("a", "test", "");
			add_tenant("b", "x.test", "c");
			add_tenant("c", "y.x.test", "a");
		}
		load(&edited);
		for (unsigned edit = 0; edit < EDITS; edit++) {
			bool host_has_changed = edit_anything(&edited.model);

			/* Changes from sources may come together. */
			if (!next_random(&seed, 4))
				edit_source(&edited.model, FROM_CONTRAIL,
					    next_random(&seed, VDNS_KIND_COUNT));
			reconcile(&edited, host_has_changed);
			compare_with_fresh(first, edit);
		}
		daemon_free(&edited);
		end_world();
	}
}

static void assert_changed(struct daemon *daemon, const char *servers)
{
	AUTO_VECTOR byte_vector text = { 0 };

	vdns_resolve(&daemon->model);
	vdns_for_each_in (object, &daemon->model.changed, of_changed) {
		const char *name = vdns_text(object, FIELD_NAME);

		vector_append(&text, name, strlen(name));
		vector_push(&text, ' ');
	}
	vector_push(&text, 0);
	assert_string_equal((char *)text.items, servers);
	reconcile(daemon, false);
}

TEST(a_change_touches_only_its_own_view)
{
	AUTO_PUT json_object *arguments = json_parse(
		"{\"name\": \"new\", \"network\": \"red\", \"address\": \"10.0.0.9\"}", NULL, NULL);

	start_world(false);
	add_tenant("red", "corp.test", "");
	add_tenant("blue", "corp.test", "red");
	add_to_file(VDNS_VM, "leased", TEXTS("network", "blue", "mac", "02:00:00:00:00:01"));
	load(&edited);

	assert_int_equal(run_command(&edited.model, VDNS_VM, VERB_ADD, arguments), 0);
	assert_changed(&edited, "red ");
	assert_int_equal(run_command(&edited.model, VDNS_VM, VERB_DEL, arguments), 0);
	assert_changed(&edited, "red ");
	post(&edited.model, FROM_FILE, NULL);
	assert_changed(&edited, "");
	add_to_file(VDNS_RECORD, "www",
		    TEXTS("vdns", "blue", "dnsName", "www", "type", "CNAME", "data", "v"));
	post(&edited.model, FROM_FILE, NULL);
	assert_changed(&edited, "blue ");
	json_set_text(world.leases, "02:00:00:00:00:01", "10.0.0.6");
	post_host_facts(&edited.model);
	assert_changed(&edited, "blue ");
	daemon_free(&edited);
	end_world();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_edits_end_like_a_fresh_load),
		cmocka_unit_test(a_change_touches_only_its_own_view),
	};
	struct event_base *loop = must(event_base_new());
	cpu_set_t one = { 0 };
	int failures;

	log_set_level(LOG_LEVEL_ERROR);
	/* With one CPU no threads are started to build views, which would take most of the time. */
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	edited.updater = updater_new(loop, &edited.store);
	fresh.updater = updater_new(loop, &fresh.store);
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	updater_free(edited.updater);
	updater_free(fresh.updater);
	event_base_free(loop);
	return failures;
}
