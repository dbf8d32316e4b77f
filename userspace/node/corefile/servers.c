#include "node/corefile/servers.h"

#include "node/corefile/plugins.h"

/* Returns 0 if a variable hides it, and -1 for another protocol. */
static long port_of(const char *key, long usual)
{
	const char *start = strstr(key, "://") ? strstr(key, "://") + 3 : key;
	const char *colon = strchr(strchr(start, '/') ? strchr(start, '/') : start, ':');

	if (start != key && strncasecmp(key, "dns://", 6) != 0)
		return -1;
	return colon ? strtol(colon + 1, NULL, 10) : usual;
}

struct ports {
	long usual;  /* of a key that states none */
	long served; /* 0: it is not known, so all count */
};

/* The Service leads to the usual port if the cluster's names are there, and else to their first. */
static struct ports find_ports(const directives *top, json_object *pod)
{
	const char *stated =
		pod_flag(pod, "dns.port") ? pod_flag(pod, "dns.port") : pod_flag(pod, "p");
	struct ports ports = { stated ? strtol(stated, NULL, 10) : DNS_PORT, 0 };

	vector_for_each (head, top) {
		for (size_t i = 0;
		     directives_find(&head->block, "kubernetes") && i < head->words.count; i++) {
			long port = port_of(word_at(head, i), ports.usual);

			if (!port || port == ports.usual)
				return (struct ports){ ports.usual, port };
			if (port > 0 && !ports.served)
				ports.served = port;
		}
	}
	return ports;
}

static void add_keys(struct server_block *block, const struct directive *keys, struct ports ports)
{
	vector_for_each (key, &keys->words) {
		long port = port_of(*key, ports.usual);
		struct zone_name zone;

		if (port < 0 || (port && ports.served && port != ports.served))
			continue;
		if (!key_parse(*key, zone.name, &(bool){ false }))
			*zone.name = 0;
		vector_push(&block->zones, zone);
	}
}

static bool goes_on(const struct directive *keys)
{
	const char *last = word_at(keys, keys->words.count - 1);

	return !keys->has_block && *last && last[strlen(last) - 1] == ',';
}

/* Returns where the next block starts. One with no braces has all that follows. */
static size_t read_block(const directives *top, size_t at, struct ports ports,
			 struct server_block *block)
{
	block->head = &top->items[at];
	add_keys(block, block->head, ports);
	while (at + 1 < top->count && goes_on(&top->items[at]))
		add_keys(block, &top->items[++at], ports);
	if (top->items[at].has_block) {
		block->plugins = top->items[at].block;
		return at + 1;
	}
	block->plugins = (directives){ top->items + at + 1, top->count - at - 1, 0 };
	return top->count;
}

/* A zone may have a plugin's name, such as `local`, but a plugin's block holds no plugins. */
static bool is_fragment(const directives *top)
{
	vector_for_each (line, top) {
		if (strpbrk(word_at(line, 0), ".:"))
			return false;
		if (is_plugin(word_at(line, 0)) &&
		    !(line->block.count && is_plugin(word_at(line->block.items, 0))))
			return true;
	}
	return false;
}

static void add_root_block(struct servers *servers, const struct directive *head, size_t count)
{
	struct server_block block = { head, { (struct directive *)head, count, 0 }, { 0 } };

	vector_push(&block.zones, (struct zone_name){ 0 });
	vector_push(&servers->blocks, block);
}

int servers_read(struct servers *servers, const struct pod_files *files,
		 const struct pod_file *file, struct error *error)
{
	const directives *top = &servers->text.top;
	size_t zones = 0, plugins = 0;
	struct ports ports;

	if (corefile_text_read(&servers->text, files, file, error))
		return -EINVAL;
	servers->is_fragment = !files->pod && is_fragment(top);
	if (servers->is_fragment)
		add_root_block(servers, top->items, top->count);
	ports = find_ports(top, files->pod);
	for (size_t at = 0; at < top->count && !servers->is_fragment;) {
		struct server_block block = { 0 };

		if (top->items[at].why_unseen) {
			at++;
			continue;
		}
		at = read_block(top, at, ports, &block);
		if (block.zones.count)
			vector_push(&servers->blocks, block);
	}
	vector_for_each (block, &servers->blocks) {
		zones += block->zones.count;
		plugins += block->plugins.count;
	}
	if (zones > SERVER_ZONES_MAX || plugins > 8 * (size_t)SERVER_ZONES_MAX)
		return error_set(error, "%s: it has more than %d zones or %d plugins", file->label,
				 SERVER_ZONES_MAX, 8 * SERVER_ZONES_MAX);
	return 0;
}

void servers_free(struct servers *servers)
{
	vector_for_each (block, &servers->blocks)
		vector_free(&block->zones);
	vector_free(&servers->blocks);
	corefile_text_free(&servers->text);
}

/* A block for a CIDR that ends within a label has only some of the zone that stands for it. */
static bool has_whole_zones(const struct server_block *block)
{
	uint8_t zone[DNS_NAME_MAX];
	bool is_wider;

	vector_for_each (key, &block->head->words) {
		if (!key_parse(*key, zone, &is_wider) || is_wider)
			return false;
	}
	return !directives_find(&block->plugins, "view");
}

/* Any block might be in it, so nothing is ours. */
static void review_unseen_import(struct review *review, const struct directive *import)
{
	struct server_block block = { .head = import };

	vector_push(&block.zones, (struct zone_name){ 0 });
	for (unsigned i = 0; i < CLUSTER_ZONES; i++) {
		vector_push(&block.zones, (struct zone_name){ 0 });
		name_copy(block.zones.items[1 + i].name, cluster_zone(review, i));
	}
	review->block = &block;
	review_plugin(review, import);
	review->block = NULL;
	vector_free(&block.zones);
}

static void review_block(struct review *review)
{
	vector_for_each (plugin, &review->block->plugins) {
		if (review->corefile->rules.count < COREFILE_RULES_MAX &&
		    !review_is_exhausted(review)) {
			review_plugin(review, plugin);
			continue;
		}
		review_begin(review, plugin, PASS_UNTOUCHED);
		leave_block(review,
			    "there are too many rules or names for wiredns to follow one by one");
		break;
	}
}

void servers_review(struct review *review, const struct servers *servers,
		    void (*review_zones)(struct review *review, void *context), void *context)
{
	vector_for_each (block, &servers->blocks) {
		bool is_whole = has_whole_zones(block);

		for (size_t i = 0; is_whole && i < block->zones.count; i++)
			pass_rules_zone(&review->corefile->passed, block->zones.items[i].name)
				->ends |= review->layer;
	}
	vector_for_each (block, &servers->blocks) {
		const struct directive *view = directives_find(&block->plugins, "view");

		review->block = block;
		if (view) {
			review_plugin(review, view);
			continue;
		}
		review_begin(review, block->head, PASS_CACHED);
		review_zones(review, context);
		review_block(review);
	}
	review->block = NULL;
	for (size_t i = 0; !servers->is_fragment && i < servers->text.top.count; i++) {
		if (servers->text.top.items[i].why_unseen)
			review_unseen_import(review, &servers->text.top.items[i]);
	}
}
