/* Runs the updates one after another, a slice on each turn of the loop. */
#include <malloc.h>

#include "core/store/update.h"
#include "lib/base/worker.h"

/* After so many names have been compared, their changesets' memory is worth giving back. */
#define NAMES_BETWEEN_TRIMS 20000
/* To free so many objects and names takes less than to wake a thread for it. */
#define FREED_AT_ONCE_MAX 256

struct submission {
	struct list member;
	struct update *update; /* or else: */
	bool (*read)(void *context);
	void (*done)(void *context);
	void *context;
	uint32_t generation;
};

struct updater {
	struct store *store;
	struct event *timer;
	struct submission *current;
	struct list queue;
	uint32_t generation;
	size_t conflicts, names_since_trim;
	struct worker *trimmer; /* gives memory back */
};

static void trim(void *unused UNUSED)
{
	malloc_trim(0);
}

static void dispose(struct updater *updater, struct update *update)
{
	struct update_counts counts = update_counts(update);

	if (counts.objects + counts.names <= FREED_AT_ONCE_MAX)
		update_free(update);
	else
		worker_submit(updater->trimmer, update_free, NULL, update);
	updater->names_since_trim += counts.names + counts.withdrawn;
	if (updater->names_since_trim >= NAMES_BETWEEN_TRIMS) {
		updater->names_since_trim = 0;
		worker_submit(updater->trimmer, trim, NULL, NULL);
	}
}

static bool has_work(struct updater *updater)
{
	struct list *next = updater->current ? NULL : list_shift(&updater->queue);

	if (next)
		updater->current = container_of(next, struct submission, member);
	return updater->current;
}

static void run_slice(struct updater *updater)
{
	struct submission *current = updater->current;

	if (current->read ? !current->read(current->context)
			  : !update_run_slice(current->update, updater->store, current->generation))
		return;
	updater->current = NULL;
	if (current->update) {
		updater->conflicts += update_counts(current->update).conflicts;
		if (current->done)
			current->done(current->context);
		dispose(updater, current->update);
	}
	free(current);
}

static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct updater *updater = context;

	if (has_work(updater))
		run_slice(updater);
	if (has_work(updater))
		evtimer_add(updater->timer, AFTER_MS(0));
}

struct updater *updater_new(struct event_base *loop, struct store *store)
{
	struct updater *updater = xzalloc(sizeof(*updater));

	updater->store = store;
	updater->timer = must(evtimer_new(loop, on_timer, updater));
	updater->trimmer = worker_new(loop, "trim");
	list_init(&updater->queue);
	return updater;
}

static void enqueue(struct updater *updater, struct submission submission)
{
	struct submission *queued = xmemdup(&submission, sizeof(submission));

	list_append(&updater->queue, &queued->member);
	evtimer_add(updater->timer, AFTER_MS(0));
}

void updater_submit(struct updater *updater, struct update *update, void (*done)(void *context),
		    void *context)
{
	enqueue(updater, (struct submission){ .update = update,
					      .done = done,
					      .context = context,
					      .generation = ++updater->generation });
}

void updater_submit_reader(struct updater *updater, bool (*read)(void *context), void *context)
{
	enqueue(updater, (struct submission){ .read = read, .context = context });
}

void updater_drain(struct updater *updater)
{
	while (has_work(updater))
		run_slice(updater);
}

size_t updater_conflict_count(const struct updater *updater)
{
	return updater->conflicts;
}

void updater_free(struct updater *updater)
{
	if (!updater)
		return;
	updater_drain(updater);
	worker_free(updater->trimmer);
	event_free(updater->timer);
	free(updater);
}
