#include "lib/kube/watch.h"

#include "lib/kube/list_watch.h"
#include "lib/kube/paths.h"
#include "lib/kube/selector.h"

#define BY_NAME "metadata.name="

struct watch {
	char *name;
	struct list_watch *source;
	struct subscription subscription;
	bool is_shared; /* the source was made for another */
};

/* Returns false for a selector that only the server can evaluate. */
static bool read_selectors(const struct list_watch_options *options, struct object_filter *filter)
{
	const char *fields = options->field_selector;
	struct error ignored;

	if (fields && (strncmp(fields, BY_NAME, strlen(BY_NAME)) != 0 ||
		       strpbrk(fields + strlen(BY_NAME), ",=\\")))
		return false;
	if (options->label_selector && *options->label_selector &&
	    selector_parse(options->label_selector, &filter->selector, &ignored))
		return false;
	filter->name = fields ? xstrdup(fields + strlen(BY_NAME)) : NULL;
	return true;
}

/* One that brings the same objects; or the whole kind, and then it sets the filter. */
static struct list_watch *find_source(struct kube_client *client,
				      const struct list_watch_options *options,
				      struct object_filter *filter)
{
	struct list_watch *found = list_watch_find(client, options);
	AUTO_FREE char *whole = NULL;

	if (found)
		return found;
	whole = path_without_namespace(options->path, &filter->namespace);
	found = list_watch_find(
		client, &(struct list_watch_options){ .path = whole,
						      .may_be_absent = options->may_be_absent,
						      .older_versions = options->older_versions });
	if (found && read_selectors(options, filter))
		return found;
	object_filter_free(filter);
	return NULL;
}

struct watch *watch_start(struct kube_client *client, const struct watch_options *options)
{
	struct list_watch_options wanted = { options->name,           options->path,
					     options->label_selector, options->field_selector,
					     options->may_be_absent,  options->is_expected,
					     options->older_versions };
	const struct watch_listener *listener = &options->listener;
	struct watch *watch = xzalloc(sizeof(*watch));
	struct subscription *subscription = &watch->subscription;

	watch->name = xstrdup(options->name);
	reflector_init(&subscription->reflector, watch->name, &options->reader,
		       listener->object_changed, listener->context);
	subscription->unused_keys = options->unused_keys;
	subscription->state_changed =
		(struct callback){ listener->state_changed, listener->context };
	watch->source = find_source(client, &wanted, &subscription->reflector.filter);
	watch->is_shared = watch->source;
	if (!watch->source)
		watch->source = list_watch_new(client, &wanted);
	list_watch_subscribe(watch->source, subscription);
	return watch;
}

void watch_free(struct watch *watch)
{
	list_watch_unsubscribe(watch->source, &watch->subscription);
	reflector_free(&watch->subscription.reflector);
	free(watch->name);
	free(watch);
}

const char *watch_path(const struct watch *watch)
{
	return list_watch_path(watch->source);
}

bool watch_has_synced(const struct watch *watch)
{
	return list_watch_report(watch->source).has_synced;
}

bool watch_is_current(const struct watch *watch)
{
	struct watch_report report = list_watch_report(watch->source);

	return report.has_synced && !report.stale_since_ms;
}

const char *watch_name(const struct watch *watch)
{
	return watch->name;
}

struct watch_report watch_report(struct watch *watch)
{
	struct watch_report report = list_watch_report(watch->source);

	report.objects = watch->subscription.objects;
	report.events = watch->subscription.events;
	return report;
}

void watch_add_status(struct watch *watch, watch_statuses *statuses)
{
	struct watch_status status = { .name = xstrdup(watch->name),
				       .report = watch_report(watch) };

	if (watch->is_shared)
		status.shares = xstrdup(list_watch_name(watch->source));
	status.problem_count = reflector_problems(&watch->subscription.reflector, &status.problems);
	vector_push(statuses, status);
}
