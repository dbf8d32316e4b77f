#include "core/transfer/keeper.h"

#include "core/state.h"
#include "lib/base/file.h"

#define FILE_NAME "serials.json"
#define FILE_FORMAT 1
/* How far a new limit is ahead. It is renewed when half of that is used. */
#define SERIALS_AHEAD 1000
#define RETRY_MS 1000

struct limit {
	struct zone_serial *zone;
	uint32_t serial;
};

struct write {
	struct keeper *keeper;
	VECTOR(struct limit) limits;
	struct error error;
};

static bool needs_limit(const struct zone_serial *zone)
{
	return !zone->has_limit || serial_is_newer(zone->wanted + SERIALS_AHEAD / 2, zone->limit);
}

static struct write *write_new(struct keeper *keeper, bool is_last)
{
	struct write *write = xzalloc(sizeof(*write));

	write->keeper = keeper;
	hashmap_for_each (struct zone_serial, zone, &keeper->serials.zones)
		vector_push(&write->limits,
			    (struct limit){ zone,
					    is_last ? zone->value : zone->wanted + SERIALS_AHEAD });
	keeper->is_due = false;
	keeper->is_writing = true;
	return write;
}

/* In the disk's thread. A zone's name and view never change, and nor does `unused`. */
static void write_file(void *context)
{
	struct write *write = context;
	AUTO_PUT json_object *file = json_object_new_object();
	json_object *rows;
	const char *text;

	json_set_number(file, "format", FILE_FORMAT);
	rows = json_set_array(file, "zones");
	vector_for_each (limit, &write->limits) {
		json_object *row = json_append_object(rows);

		json_set_text(row, "zone", name_text(limit->zone->apex).text);
		json_set_number(row, "view", limit->zone->view);
		json_set_number(row, "limit", limit->serial);
	}
	json_for_each (row, write->keeper->unused)
		json_append_shared(rows, row);
	text = json_format_exact(file, true);
	if (write->keeper->path &&
	    !file_replace(write->keeper->path, text, strlen(text), &write->error))
		*write->error.text = '\0';
}

static void write_free(struct write *write)
{
	vector_free(&write->limits);
	free(write);
}

static void schedule(struct keeper *keeper)
{
	struct timers *timers = keeper->env->timers;

	if (keeper->is_due && !keeper->is_writing && !keeper->is_stopped && !keeper->timer.place)
		timer_set(timers, &keeper->timer,
			  timers_now(timers) + (*keeper->unwritable.text ? RETRY_MS : 0));
}

static void take_limits(struct keeper *keeper, const struct write *write)
{
	struct store *store = &keeper->env->store;

	keeper->is_due = false;
	vector_for_each (limit, &write->limits)
		serial_set_limit(store, limit->zone, limit->serial);
	hashmap_for_each (struct zone_serial, zone, &keeper->serials.zones)
		keeper->is_due |= needs_limit(zone);
	if (!store->half_updated)
		store_commit(store);
}

static void on_written(void *context)
{
	struct write *write = context;
	struct keeper *keeper = write->keeper;

	keeper->unwritable = write->error;
	keeper->is_due |= *write->error.text;
	if (!keeper->is_stopped && !*write->error.text)
		take_limits(keeper, write);
	keeper->is_writing = false;
	write_free(write);
	schedule(keeper);
	if (!keeper->is_stopped)
		keeper->written(keeper->context);
}

static void on_timer(struct timer *timer)
{
	struct keeper *keeper = container_of(timer, struct keeper, timer);

	worker_submit(keeper->env->disk, write_file, on_written, write_new(keeper, false));
}

static void on_raised(void *context, struct zone_serial *zone)
{
	struct keeper *keeper = context;

	keeper->is_due |= needs_limit(zone);
	schedule(keeper);
	if (!zone->is_stale && zone->value == zone->wanted)
		keeper->raised(keeper->context, zone);
}

const struct node *zone_outside_copy(const struct store *store, uint32_t home, const uint8_t *apex)
{
	for (uint32_t view = VIEW_HOST; home != VIEW_HOST && view <= VIEW_EXTERNAL; view++) {
		const struct node *copy = store_find_zone(store, view, apex);

		if (copy && zone_home(copy) == home)
			return copy;
	}
	return NULL;
}

static void keep(struct store *store, uint32_t view, const uint8_t *apex)
{
	if (store_find_zone(store, view, apex) && !serial_find(store, view, apex))
		serial_keep(store, view, apex, NULL);
}

void keeper_find_zones(struct keeper *keeper)
{
	struct store *store = &keeper->env->store;

	vector_for_each (rules, &keeper->rules) {
		zone_rules_find(keeper->env, *rules);
		vector_for_each (rule, *rules) {
			const struct node *copy;

			if (!rule->has_zone)
				continue;
			keep(store, rule->home, rule->apex);
			if ((copy = zone_outside_copy(store, rule->home, rule->apex)))
				keep(store, node_view(copy), rule->apex);
		}
	}
	keeper->zones_changed(keeper->context);
}

static void on_committed(void *context, bool has_other_zones)
{
	if (has_other_zones)
		keeper_find_zones(context);
}

static bool is_named(const struct keeper *keeper, const uint8_t *apex)
{
	vector_for_each (rules, &keeper->rules) {
		vector_for_each (rule, *rules) {
			if (name_equal(rule->apex, apex))
				return true;
		}
	}
	return false;
}

/* A zone that is not there yet is kept too, so that it has the right serial as soon as it is. */
static int load_zone(struct keeper *keeper, json_object *row, struct error *error)
{
	const char *name = json_get_text(row, "zone");
	uint32_t view = (uint32_t)json_get_number(row, "view");
	uint32_t limit = (uint32_t)json_get_number(row, "limit");
	struct store *store = &keeper->env->store;
	uint8_t apex[DNS_NAME_MAX];

	if (!name || !json_object_is_type(json_get(row, "limit"), json_type_int))
		return error_set(error, "the file is damaged: a zone lacks its name or its limit");
	if (name_parse(name, NAME_ROOT, apex, error))
		return -EINVAL;
	if (!is_named(keeper, apex))
		json_append_shared(keeper->unused, row);
	else if (!serial_find(store, view, apex))
		serial_keep(store, view, apex, &limit);
	return 0;
}

static void load(struct keeper *keeper)
{
	struct error error = { 0 };
	int err;
	AUTO_PUT json_object *file = file_read_json(keeper->path, STATE_FILE_MAX, &err, &error);

	if (!file) {
		if (err != -ENOENT)
			keeper->unreadable = error;
	} else if (json_get_number(file, "format") != FILE_FORMAT) {
		error_format(&keeper->unreadable, 0, "%s: this release reads only format %d",
			     keeper->path, FILE_FORMAT);
	} else {
		json_for_each (row, json_get(file, "zones")) {
			if (load_zone(keeper, row, &error))
				error_format(&keeper->unreadable, 0, "%s: %s", keeper->path,
					     error.text);
		}
	}
}

void keeper_open(struct keeper *keeper)
{
	struct write *write;

	keeper->serials = (struct serials){ .raised = on_raised,
					    .committed = on_committed,
					    .context = keeper };
	list_init(&keeper->serials.changed);
	keeper->env->store.serials = &keeper->serials;
	keeper->timer.fire = on_timer;
	keeper->path = state_path(keeper->env, FILE_NAME);
	keeper->unused = json_object_new_array();
	keeper->is_writing = true;
	if (keeper->path)
		load(keeper);
	keeper_find_zones(keeper);
	write = write_new(keeper, false);
	write_file(write);
	on_written(write);
}

bool keeper_is_at_work(const struct keeper *keeper)
{
	return (keeper->is_due || keeper->is_writing) && !*keeper->unwritable.text;
}

/* A tenant's file may have a part of a zone, or several reverse zones. */
static bool file_fills(const struct env *env, const struct zone_rule *file, uint32_t home,
		       const uint8_t *apex)
{
	struct error ignored;
	uint32_t view;

	if (!file->server)
		return home == VIEW_HOST && name_equal(file->apex, apex);
	return (name_is_within(file->apex, apex) || name_is_within(apex, file->apex)) &&
	       !env->views.find(env->views.context, file->server, &view, &ignored) && view == home;
}

const char *keeper_unread_file(const struct keeper *keeper, uint32_t home, const uint8_t *apex)
{
	if (!keeper->unread)
		return NULL;
	vector_for_each (file, keeper->unread) {
		if (file_fills(keeper->env, file, home, apex))
			return file->value;
	}
	return NULL;
}

void keeper_stop(struct keeper *keeper)
{
	keeper->is_stopped = true;
	if (keeper->timer.place)
		timer_cancel(keeper->env->timers, &keeper->timer);
}

void keeper_close(struct keeper *keeper)
{
	if (keeper->serials.context) {
		struct write *write = write_new(keeper, true);

		/* After a failure the limits stay, and they are higher. */
		write_file(write);
		write_free(write);
		keeper->env->store.serials = NULL;
	}
	serials_free(&keeper->serials);
	json_object_put(keeper->unused);
	vector_free(&keeper->rules);
	free(keeper->path);
}
