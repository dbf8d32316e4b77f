#include "cmd/wirednsctl/objects.h"

#include <fnmatch.h>
#include <stdio.h>

#include "cmd/components.h"
#include "cmd/wirednsctl/doctor/command.h"
#include "headers/maps.h"

static int do_version(const struct invocation *invocation UNUSED, json_object **result,
		      struct error *error UNUSED)
{
	*result = json_object_new_object();
	json_set_text(*result, "version", WIREDNS_VERSION);
	json_set_number(*result, "layout", LAYOUT_VERSION);
	return 0;
}

static void print_version(json_object *result)
{
	printf("wirednsctl %s\n", json_get_text(result, "version"));
}

static const struct command version_commands[] = {
	{ "version", "", "Show the version of wirednsctl. `status` shows the daemon's",
	  .examples = TEXTS("version"), .summary = "Show the version", .client = do_version,
	  .print = print_version },
	{ 0 },
};

static void add(object_vector *objects, const struct command *commands)
{
	for (const struct command *command = commands; command && command->name; command++) {
		if (command->summary) {
			struct object object = { .commands.items = command };

			memcpy(object.name, command->name, strcspn(command->name, " "));
			vector_push(objects, object);
		}
		if (objects->count)
			objects->items[objects->count - 1].commands.count++;
	}
}

/* An object is listed under the first job that has a glob for it, in the order of the globs. */
static const struct job {
	const char *title;
	const char *const *objects;
} jobs[] = {
	{ "Start here", TEXTS("status", "doctor", "query", "trace") },
	{ "Look closer", TEXTS("problem", "top", "stats", "upstream", "cache", "map") },
	{ "Serve records and zones", TEXTS("record", "transfer", "etcd") },
	{ "Give VMs their DNS",
	  TEXTS("vdns", "ipam", "network", "vm", "floating-ip", "linklocal") },
	{ "Take over a cluster's DNS", TEXTS("shadow", "corefile", "bypass") },
	{ "Manage the daemon and its programs", TEXTS("link", "reload", "unload") },
	{ "Other commands", TEXTS("*") },
};

static void take_objects(const struct job *job, object_vector *rest, object_vector *taken)
{
	for (const char *const *glob = job->objects; *glob; glob++) {
		vector_for_each (object, rest) {
			if (!object->job && !fnmatch(*glob, object->name, 0)) {
				object->job = job->title;
				vector_push(taken, *object);
			}
		}
	}
}

object_vector objects_list(void)
{
	AUTO_VECTOR object_vector all = { 0 };
	object_vector objects = { 0 };

	for (size_t i = 0; i < component_count; i++)
		add(&all, components[i]->commands);
	add(&all, doctor_commands);
	add(&all, version_commands);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		take_objects(&jobs[i], &all, &objects);
	return objects;
}

const char *synonym_of(const char *word)
{
	if (!strcmp(word, "vdns"))
		return "view";
	return strcmp(word, "view") != 0 ? NULL : "vdns";
}
