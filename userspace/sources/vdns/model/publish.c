#include "sources/vdns/model/publish.h"

#include "lib/base/log.h"
#include "lib/base/thread.h"
#include "sources/vdns/model/queue.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/model/view.h"

#define ZONES_ORIGIN VDNS_ORIGIN ", made up"
#define DIAGNOSTICS_ORIGIN VDNS_ORIGIN " objects"

struct published_view {
	struct hash_member member; /* has the hash of its owner's name */
	uint64_t next_digest;      /* of its next server and delegations */
	bool is_visible;
};

struct diff {
	const struct vdns_model *model;
	struct vdns_published *published;
	struct update *update;        /* NULL while nothing has changed */
	VECTOR(struct view_job) jobs; /* the views that have changed */
	vdns_objects link_local;
	bool is_complete, next_servers_have_changed;
};

static struct update *get_update(struct diff *diff)
{
	if (!diff->update)
		diff->update = update_new();
	return diff->update;
}

static void submit(struct diff *diff, struct changeset *records, struct changeset *zones)
{
	update_replace_object(get_update(diff), VDNS_ORIGIN, records);
	update_replace_object(get_update(diff), ZONES_ORIGIN, zones);
}

static char *view_label(const struct vdns_object *owner, bool is_for_outside)
{
	AUTO_FREE char *label = vdns_label(owner);

	return xformat("%s%s", label, is_for_outside ? ", outside" : "");
}

static void add_job(struct diff *diff, const struct vdns_object *owner, bool is_for_outside)
{
	vector_push(&diff->jobs,
		    (struct view_job){ diff->model, owner, &diff->link_local,
				       view_label(owner, is_for_outside), is_for_outside,
				       .is_complete = diff->is_complete });
}

static void withdraw(struct diff *diff, const struct vdns_object *owner, bool is_for_outside)
{
	AUTO_FREE char *label = view_label(owner, is_for_outside);

	submit(diff, changeset_new(label, VIEW_HOST), changeset_new(label, VIEW_HOST));
}

static uint64_t next_digest_of(const struct vdns_object *owner)
{
	uint64_t digest =
		hash_text(vdns_text(owner, FIELD_NEXT), owner->parent ? owner->parent->view : 0);

	vdns_for_each_in (member, &owner->members, of_view) {
		uint32_t view = member->target && !member->is_in_loop ? member->target->view : 0;

		if (vdns_is_ns_record(member) && !member->is_staged)
			digest += hash_bytes(&view, sizeof(view), member->digest);
	}
	return digest;
}

static struct published_view *find_view(const struct diff *diff, const struct vdns_object *owner)
{
	return hashmap_entry(struct published_view,
			     hashmap_find(&diff->published->views, owner->by_key.hash));
}

static void publish_view(struct diff *diff, const struct vdns_object *owner)
{
	struct published_view *view = find_view(diff, owner);
	uint64_t next_digest = next_digest_of(owner);

	diff->next_servers_have_changed |= view && view->next_digest != next_digest;
	if (!view) {
		view = xzalloc(sizeof(*view));
		hashmap_insert(&diff->published->views, &view->member, owner->by_key.hash);
	}
	add_job(diff, owner, false);
	if (owner->is_visible)
		add_job(diff, owner, true);
	else if (view->is_visible)
		withdraw(diff, owner, true);
	view->next_digest = next_digest;
	view->is_visible = owner->is_visible;
}

/* Another object of that name may have taken the view over. */
static void withdraw_if_unowned(struct diff *diff, const struct vdns_object *object)
{
	bool may_own =
		!object->is_refused && (object->kind == VDNS_SERVER || object->kind == VDNS_IPAM);
	struct published_view *view = may_own ? find_view(diff, object) : NULL;
	const struct vdns_object *owner =
		view ? vdns_find(diff->model, object->kind, vdns_key(object)) : NULL;

	if (!view || (owner && owner->view))
		return;
	withdraw(diff, object, false);
	if (view->is_visible)
		withdraw(diff, object, true);
	diff->next_servers_have_changed = true;
	hashmap_remove(&diff->published->views, &view->member);
	free(view);
}

/* Objects of one name and origin have one label, which gets the newest one's diagnostic. */
static void publish_diagnostic(struct diff *diff, const struct vdns_object *object)
{
	AUTO_VECTOR vdns_objects found =
		vdns_index_get(&diff->model->index, vdns_diagnostic_key(object));
	AUTO_FREE char *name = vdns_label(object), *title = vdns_title(object);
	AUTO_FREE char *label = xformat("%s, from %s", name, object->origin->name);
	struct changeset *changeset = changeset_new(label, VIEW_HOST);
	const struct vdns_object *newest = NULL;

	vector_for_each (each, &found)
		newest = newest && vdns_by_age(&newest, each) > 0 ? newest : *each;
	/* A record's name as an object is not the one that its user knows. */
	if (newest && vdns_has(newest, FIELD_DNS_NAME))
		diagnostics_add(&changeset->diagnostics, newest->verdict, "%s (record %s %s)",
				newest->diagnostic, vdns_text(newest, FIELD_DNS_NAME),
				vdns_text(newest, FIELD_TYPE));
	else if (newest)
		diagnostics_add(&changeset->diagnostics, newest->verdict, "%s", newest->diagnostic);
	/* Nobody asked for this object, so nobody would look for its problem. */
	if (newest == object && vdns_is_libvirts(object) && object->verdict == VERDICT_FILTERED)
		log_info("libvirt: %s: %s", title, object->diagnostic);
	if (newest == object && diff->model->is_partial && object->verdict == VERDICT_PENDING)
		log_warning("%s, from %s: %s, unless it is in a source that --check and --dump do "
			    "not read",
			    title, object->origin->name, object->diagnostic);
	update_replace_object(get_update(diff), DIAGNOSTICS_ORIGIN, changeset);
}

static void publish_object(struct diff *diff, struct vdns_object *object)
{
	bool has_diagnostic = object->diagnostic && !object->is_removed;

	if (object->view && !object->is_removed)
		publish_view(diff, object);
	else
		withdraw_if_unowned(diff, object);
	if (has_diagnostic || object->has_published_diagnostic)
		publish_diagnostic(diff, object);
	object->has_published_diagnostic = has_diagnostic;
}

/* Every view has the link-local services, and says whether it is complete. */
static void check_common(struct diff *diff, struct vdns_model *model)
{
	uint64_t digest = diff->is_complete;

	vdns_for_each (service, model, VDNS_LINK_LOCAL) {
		if (service->is_active)
			vector_push(&diff->link_local, service);
	}
	vector_sort(&diff->link_local, vdns_by_age);
	vector_for_each (service, &diff->link_local)
		digest = hash_text((*service)->origin->name, digest + (*service)->digest);
	if (digest == diff->published->common_digest)
		return;
	diff->published->common_digest = digest;
	vdns_for_each (server, model, VDNS_SERVER)
		vdns_publish_again(model, server);
	vdns_for_each (ipam, model, VDNS_IPAM)
		vdns_publish_again(model, ipam);
}

static void run_job(size_t index, void *jobs)
{
	view_build((struct view_job *)jobs + index);
}

struct update *vdns_publish(struct vdns_published *published, struct vdns_model *model,
			    bool *next_servers_have_changed)
{
	struct diff diff = { model, published, .is_complete = vdns_model_has_synced(model) };

	check_common(&diff, model);
	vdns_for_each_in (object, &model->changed, of_changed)
		publish_object(&diff, object);
	vdns_for_each_in (object, &model->removed, of_kind)
		publish_object(&diff, object);
	thread_run_each(diff.jobs.count, run_job, diff.jobs.items);
	vector_for_each (job, &diff.jobs) {
		submit(&diff, job->records, job->zones);
		free(job->label);
	}
	vector_free(&diff.jobs);
	vector_free(&diff.link_local);
	*next_servers_have_changed = diff.next_servers_have_changed;
	return diff.update;
}

void vdns_published_free(struct vdns_published *published)
{
	hashmap_for_each (struct published_view, view, &published->views)
		free(view);
	hashmap_free(&published->views);
}
