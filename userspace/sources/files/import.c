#include "sources/files/import.h"

#include "sources/etcd/component.h"
#include "sources/files/added_folder.h"
#include "sources/vdns/component.h"

struct import {
	struct added *added;
	struct added_turn turn;
	struct call *call;
	struct vdns_request objects;
	added_changes all;
	struct added_write write;
};

static void finish(struct added_write *write)
{
	AUTO_FREE struct import *import = container_of(write, struct import, write);

	if (write->err) {
		call_fail(import->call, "%s", write->error.text);
	} else {
		json_object *result = json_object_new_object();

		json_share(result, "vdns_objects", import->objects.result);
		json_set_number(result, "names", import->all.count);
		call_succeed(import->call, result);
	}
	added_end_turn(import->added);
	json_object_put(import->objects.result);
	added_changes_free(&import->all);
	vector_free(&write->changes);
}

/* Checks all names, and takes the first of those that etcd lacks. */
static int choose_batch(struct import *import)
{
	struct added_write *write = &import->write;
	size_t bytes = 0;

	vector_for_each (change, &import->all) {
		AUTO_FREE char *stored =
			import->added->etcd->get(import->added->etcd, change->name);

		if (stored && strcmp(stored, change->text) != 0)
			return error_set(&write->error,
					 "%s is in etcd already, with other records. Make the two "
					 "alike or delete this host's, and import again.",
					 change->name);
		if (stored || bytes >= ETCD_BATCH_BYTES || write->changes.count == ETCD_CHANGES_MAX)
			continue;
		bytes += strlen(change->name) + strlen(change->text);
		vector_push(&write->changes, *change);
	}
	return 0;
}

static void on_begun(struct added_write *write);

static void begin(struct added_write *write)
{
	if (write->err && write->err != -EAGAIN) {
		finish(write);
		return;
	}
	write->changes.count = 0;
	write->done = on_begun;
	write->storage->begin(write);
}

static void on_begun(struct added_write *write)
{
	struct import *import = container_of(write, struct import, write);

	if (write->err || (write->err = choose_batch(import))) {
		finish(write);
		return;
	}
	write->done = write->changes.count ? begin : finish;
	if (!write->changes.count) {
		write->storage = import->added->folder;
		vector_for_each (change, &import->all)
			vector_push(&write->changes, (struct added_change){ .name = change->name });
	}
	write->storage->commit(write);
}

static void read_folder(void *context)
{
	struct import *import = context;

	import->write.err =
		added_folder_read(import->added->folder, &import->all, &import->write.error);
}

static void on_read(void *import)
{
	begin(&((struct import *)import)->write);
}

static void on_objects_moved(struct vdns_request *request)
{
	struct import *import = container_of(request, struct import, objects);

	vector_for_each (warning, &request->warnings)
		call_warn(import->call, *warning);
	string_vector_free(&request->warnings);
	import->write.err = request->err;
	import->write.error = request->error;
	if (request->err)
		finish(&import->write);
	else
		worker_submit(import->added->env->disk, read_folder, on_read, import);
}

static void move_objects(void *context)
{
	struct import *import = context;

	vdns_submit(import->added->env, &import->objects);
}

void import_to_etcd(struct added *added, struct call *call)
{
	struct import *import;

	if (!added->etcd) {
		call_fail(call, "the daemon has no etcd: start it with --etcd");
		return;
	}
	import = xzalloc(sizeof(*import));
	*import = (struct import){ .added = added,
				   .call = call,
				   .objects = { .verb = VERB_IMPORT, .done = on_objects_moved },
				   .write.storage = added->etcd };
	added_take_turn(added, &import->turn, move_objects, import);
}
