#include "core/transfer/versions.h"

#define NOT_READ "the zone has not been read yet"

const char *zone_hindrance(const struct keeper *keeper, const struct node *apex)
{
	const struct store *store = &keeper->env->store;
	const struct zone_serial *zone = serial_find(store, node_view(apex), node_name(apex).wire);
	enum zone_state state = zone_state(store, apex);

	if (state == ZONE_NOT_SERVED)
		return "the zone is blocked, or left to the cluster's DNS";
	if (state == ZONE_INCOMPLETE || !zone)
		return NOT_READ;
	if (keeper_unread_file(keeper, zone_home(apex), zone->apex))
		return "the zone's file has not been read";
	return zone->is_stale && !keeper_is_at_work(keeper) ? "the zone's serial cannot be stored"
							    : NULL;
}

size_t versions_bytes(const struct versions *versions)
{
	size_t bytes = 0;

	list_for_each (member, &versions->all)
		bytes += container_of(member, struct zone_version, member)->snapshot.records.count;
	return bytes;
}

static bool is_with_updater(const struct zone_version *version)
{
	return version->state == VERSION_QUEUED || version->state == VERSION_READING;
}

static void free_version(struct zone_version *version)
{
	snapshot_free(&version->snapshot);
	free(version);
}

static void fail(struct zone_version *version, const char *why)
{
	version->state = VERSION_FAILED;
	version->failure = why;
	snapshot_free(&version->snapshot);
}

/* Updates have run since the request, so the name may be another server's zone by now. */
static void start_reading(struct zone_version *version)
{
	const struct keeper *keeper = version->versions->keeper;
	const struct zone_serial *zone = version->zone;
	const struct node *apex = store_find_zone(&keeper->env->store, zone->view, zone->apex);
	const char *why = apex && zone_home(apex) == version->home ? zone_hindrance(keeper, apex)
								   : "the zone has been removed";

	if (why) {
		fail(version, why);
	} else if (zone->is_stale) {
		version->state = VERSION_AWAITS_SERIAL;
	} else {
		version->state = VERSION_READING;
		snapshot_start(&version->snapshot, &keeper->env->store, apex, zone->value);
	}
}

static void read_slice(struct zone_version *version)
{
	struct slice slice = slice_start(SLICE_MS);
	int more;

	do
		more = snapshot_step(&version->snapshot);
	while (more > 0 && !slice_is_over(&slice));
	if (more < 0)
		fail(version, NOT_READ);
	else if (versions_bytes(version->versions) > VERSIONS_BYTES_MAX)
		fail(version, "the transfers under way need too much memory");
	else if (!more)
		version->state = VERSION_MADE;
}

static bool read_zone(void *context)
{
	struct zone_version *version = context;

	if (!version->users) {
		free_version(version);
		return true;
	}
	if (version->state == VERSION_QUEUED)
		start_reading(version);
	if (version->state == VERSION_READING)
		read_slice(version);
	if (version->state == VERSION_READING)
		return false;
	version->versions->ready(version->versions->context);
	return true;
}

static void enqueue(struct zone_version *version)
{
	version->state = VERSION_QUEUED;
	updater_submit_reader(version->versions->keeper->env->updater, read_zone, version);
}

static bool is_current(const struct zone_version *version)
{
	return version->state < VERSION_READING ||
	       (version->state != VERSION_FAILED && !version->zone->is_stale &&
		version->snapshot.serial == version->zone->value);
}

struct zone_version *version_get(struct versions *versions, const struct node *apex)
{
	const struct zone_serial *zone =
		serial_find(&versions->keeper->env->store, node_view(apex), node_name(apex).wire);
	struct zone_version *version;

	list_for_each (member, &versions->all) {
		version = container_of(member, struct zone_version, member);
		if (version->zone == zone && version->home == zone_home(apex) &&
		    is_current(version)) {
			version->users++;
			return version;
		}
	}
	version = xzalloc(sizeof(*version));
	version->versions = versions;
	version->zone = zone;
	version->home = zone_home(apex);
	version->users = 1;
	list_append(&versions->all, &version->member);
	enqueue(version);
	return version;
}

void version_release(struct zone_version *version)
{
	if (--version->users)
		return;
	list_remove(&version->member);
	if (!is_with_updater(version))
		free_version(version);
}

void versions_resume(struct versions *versions)
{
	list_for_each (member, &versions->all) {
		struct zone_version *version = container_of(member, struct zone_version, member);

		if (version->state == VERSION_AWAITS_SERIAL)
			enqueue(version);
	}
}
