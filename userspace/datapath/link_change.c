#include "datapath/link_change.h"

#include "core/state.h"
#include "lib/base/log.h"

/* A change is tried first, and stored only if it worked. */
struct link_change {
	struct datapath *datapath;
	struct call *call;
	struct link_rule rule;
	rule_vector before;
	struct error error;
	int err;
};

static void finish(void *context)
{
	AUTO_FREE struct link_change *change = context;

	if (change->err)
		call_fail(change->call, "%s", change->error.text);
	else
		call_succeed(change->call, NULL);
	vector_free(&change->before);
}

static void undo(struct link_change *change)
{
	struct datapath *datapath = change->datapath;
	rule_vector tried = datapath->attach.rules.overrides;

	datapath->attach.rules.overrides = change->before;
	change->before = tried;
	if (datapath->publisher)
		datapath_sync(datapath, finish, change);
	else
		finish(change);
}

static void save(void *context)
{
	struct link_change *change = context;

	change->err = rules_save(&change->datapath->attach.rules.overrides,
				 change->datapath->overrides_path, &change->error);
}

static void on_saved(void *context)
{
	struct link_change *change = context;

	if (change->err)
		undo(change);
	else
		finish(change);
}

static int check_attached(const struct link_change *change, struct error *error)
{
	const struct datapath *datapath = change->datapath;

	if (datapath->failure)
		return error_set(error, "%s", datapath->failure);
	vector_for_each (state, &datapath->attach.links) {
		if (state->error && rule_matches(&change->rule, state->link.name))
			return error_set(error, "cannot attach to %s: %s", state->link.name,
					 state->error);
	}
	return 0;
}

static void on_synced(void *context)
{
	struct link_change *change = context;

	change->err = change->rule.hook == HOOK_NONE ? 0 : check_attached(change, &change->error);
	if (change->err)
		undo(change);
	else
		worker_submit(change->datapath->env->disk, save, on_saved, change);
}

static int check_possible(const struct link_change *change, struct error *error)
{
	const struct datapath *datapath = change->datapath;
	bool is_known = rule_is_glob(&change->rule);

	if (!datapath->is_released)
		return error_set(error,
				 "the node's pods are not known yet: see `wirednsctl status`");
	if (!datapath->overrides_path)
		return error_set(
			error, "the change cannot be stored, since the state folder (--state-dir) "
			       "or its file of links is unusable. The daemon's log says why");
	if (datapath->attach.rules.overrides.count >= RULES_MAX)
		return error_set(error,
				 "there are %d stored link changes already, which is the limit",
				 RULES_MAX);
	vector_for_each (link, &watcher_host(datapath->env->watcher)->links)
		is_known |= rule_matches(&change->rule, link->name);
	/* A link that is gone may still have a rule to be rid of. */
	if (change->rule.hook == HOOK_NONE)
		is_known |= rules_choose(&datapath->attach.rules.configured,
					 &datapath->attach.rules.overrides,
					 change->rule.pattern) != NULL;
	return is_known ? 0 : error_set(error, "there is no interface %s", change->rule.pattern);
}

static void on_host_read(void *context)
{
	struct link_change *change = context;
	struct datapath *datapath = change->datapath;

	change->err = check_possible(change, &change->error);
	if (change->err) {
		finish(change);
		return;
	}
	vector_for_each (rule, &datapath->attach.rules.overrides)
		vector_push(&change->before, *rule);
	rules_override(&datapath->attach.rules.overrides, &change->rule);
	if (change->rule.hook == HOOK_NONE && !datapath->publisher)
		on_synced(change);
	else
		datapath_sync(datapath, on_synced, change);
}

void link_change(void *self, struct call *call)
{
	struct datapath *datapath = self;
	struct link_change *change = xzalloc(sizeof(*change));
	const char *name = call_argument(call, "iface");

	change->datapath = datapath;
	change->call = call;
	change->err = rule_make(&change->rule, name ? name : "", call_argument(call, "hook"),
				&change->error);
	if (!strcmp(command_verb(call_command(call)), "detach"))
		change->rule.hook = HOOK_NONE;
	if (change->err)
		finish(change);
	else /* the link may be a moment old */
		watcher_refresh(datapath->env->watcher, on_host_read, change);
}

void link_overrides_load(struct datapath *datapath)
{
	struct error error;

	datapath->overrides_path = state_path(datapath->env, STATE_LINKS);
	if (datapath->overrides_path &&
	    rules_load(&datapath->attach.rules.overrides, datapath->overrides_path, &error)) {
		log_warning("%s; `wirednsctl link attach` and `link detach` will fail until you "
			    "repair or remove that file and restart the daemon",
			    error.text);
		free(datapath->overrides_path);
		datapath->overrides_path = NULL;
	}
}
