#include "node/uninstall_check.h"

#include "lib/base/log.h"
#include "lib/kube/selector.h"

static const char *find_cause(const struct uninstall_check *check, json_object *daemonset,
			      unsigned status)
{
	json_object *pod = json_at(daemonset, "spec", "template", "spec");
	struct item *node = node_cache_first(&check->watch->node_cache, ITEM_NODE, "");

	/* An uninstall may remove the account or its role first. */
	if (status == HTTP_STATUS_UNAUTHORIZED || status == HTTP_STATUS_FORBIDDEN)
		return "wiredns may no longer read its DaemonSet, as after an uninstall";
	if (status == HTTP_STATUS_NOT_FOUND || json_at(daemonset, "metadata", "deletionTimestamp"))
		return "wiredns's DaemonSet is deleted";
	if (node && !labels_include(item_json(node), json_get(pod, "nodeSelector")))
		return "wiredns's DaemonSet no longer selects this node";
	return NULL;
}

static void deliver(void *context)
{
	struct uninstall_check *check = context;

	check->is_pending = false;
	check->env->is_uninstalling = check->why;
	if (check->why)
		log_info("%s, so the BPF programs are removed from this node", check->why);
}

static void on_reply(void *context, json_object *daemonset, const struct kube_outcome *outcome)
{
	struct uninstall_check *check = context;

	check->why = find_cause(check, daemonset, outcome->status);
	mailbox_post(check->watch->thread->outbox, deliver, check);
}

static void ask(void *context)
{
	struct uninstall_check *check = context;
	AUTO_FREE char *path = xformat("/apis/apps/v1/namespaces/%s/daemonsets/%s",
				       check->daemonset.namespace, check->daemonset.name);

	kube_call(&check->call, check->watch->thread->client, "GET", path, NULL, on_reply, check);
}

void uninstall_check_start(struct uninstall_check *check, struct env *env,
			   const struct node_watch *watch)
{
	check->is_pending = true;
	check->env = env;
	check->watch = watch;
	mailbox_post(watch->thread->inbox, ask, check);
}
