#include "doctor/doctor.h"

#include "base/text.h"
#include "kube/call.h"
#include "node/foreign_policies.h"

#define SILENCE_MS 10000

struct session {
	struct examination *examination;
	struct kube_client *client;
	json_object *reply; /* of the last request; NULL unless it succeeded */
	struct kube_outcome outcome;
};

static const struct foreign_kind watched[] = {
	{ "", "v1", "namespaces" },
	{ "", "v1", "services" },
	{ "", "v1", "pods" },
	{ "", "v1", "nodes" },
	{ "discovery.k8s.io", "v1", "endpointslices" },
	{ "networking.k8s.io", "v1", "networkpolicies" },
	{ "apiregistration.k8s.io", "v1", "apiservices" },
	{ 0 },
};

static void on_reply(void *context, json_object *object, const struct kube_outcome *outcome)
{
	struct session *session = context;

	session->reply = json_object_get(object);
	session->outcome = *outcome;
	event_base_loopbreak(kube_client_loop(session->client));
}

/* Takes the body, if there is one. The reply is the session's. */
static json_object *ask(struct session *session, const char *path, json_object *body)
{
	struct kube_call call = { 0 };

	json_object_put(session->reply);
	kube_call(&call, session->client, body ? "POST" : "GET", path, body, on_reply, session);
	event_base_dispatch(kube_client_loop(session->client));
	json_object_put(body);
	return session->reply;
}

static bool may(struct session *session, const char *verb, const struct foreign_kind *kind)
{
	json_object *review = json_object_new_object();
	json_object *asked = json_set_object(json_set_object(review, "spec"), "resourceAttributes");

	json_set_text(review, "apiVersion", "authorization.k8s.io/v1");
	json_set_text(review, "kind", "SelfSubjectAccessReview");
	json_set_text(asked, "verb", verb);
	json_set_text(asked, "group", kind->group);
	json_set_text(asked, "resource", kind->plural);
	ask(session, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review);
	return json_object_get_boolean(json_get(json_get(session->reply, "status"), "allowed"));
}

/* Returns how many may not be watched, or -1 if the server does not say. */
static int count_refused(struct session *session, const struct foreign_kind *kinds,
			 enum finding_level level)
{
	int refused = 0;

	for (const struct foreign_kind *kind = kinds; kind->group; kind++) {
		if (may(session, "list", kind) && may(session, "watch", kind))
			continue;
		if (!session->reply)
			return -1;
		finding_add(session->examination, "rbac", level,
			    "Grant list and watch on it, as the chart's ClusterRole does",
			    "this account may not list and watch %s%s%s%s", kind->plural,
			    *kind->group ? "." : "", kind->group,
			    level == FINDING_WARNING ? ", which matters if they are installed"
						     : "");
		refused++;
	}
	return refused;
}

/* Returns false if the server cannot be asked. */
static bool check_rbac(struct session *session)
{
	int needed = count_refused(session, watched, FINDING_FAILURE);
	int optional = needed < 0 ? 0 : count_refused(session, foreign_kinds, FINDING_WARNING);

	if (needed < 0 || optional < 0)
		finding_add(session->examination, "rbac", FINDING_FAILURE,
			    "Check the way to the API server, and the credentials", "%s",
			    session->outcome.error.text);
	else if (!needed && !optional)
		finding_add(session->examination, "rbac", FINDING_OK, NULL,
			    "this account may watch all that a node needs");
	return needed >= 0 && optional >= 0;
}

static void check_node_local(struct session *session)
{
	if (ask(session, "/apis/apps/v1/namespaces/kube-system/daemonsets/node-local-dns", NULL))
		finding_add(session->examination, "nodelocal", FINDING_WARNING, NODE_LOCAL_ADVICE,
			    "NodeLocal DNSCache is installed, as kube-system/node-local-dns");
	else if (session->outcome.status == HTTP_STATUS_NOT_FOUND)
		finding_add(session->examination, "nodelocal", FINDING_OK, NULL,
			    "there is no DaemonSet kube-system/node-local-dns");
	else
		finding_add(session->examination, "nodelocal", FINDING_WARNING,
			    "Grant get on that DaemonSet", "%s", session->outcome.error.text);
}

static void check_corefile(struct session *session)
{
	static const char *const places[][2] = { { "kube-system", "coredns" },
						 { "openshift-dns", "dns-default" } };
	const char *text = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(places) && !text; i++) {
		char *path =
			xformat("/api/v1/namespaces/%s/configmaps/%s", places[i][0], places[i][1]);

		text = json_get_text(json_get(ask(session, path, NULL), "data"), "Corefile");
		if (text)
			examine_corefile(session->examination, places[i][1], text);
		free(path);
	}
	if (!text)
		finding_add(
			session->examination, "corefile", FINDING_WARNING,
			"Name a copy: wirednsctl doctor corefile FILE",
			"neither kube-system/coredns nor openshift-dns/dns-default can be read");
}

void examine_cluster(struct examination *examination, const struct kube_origin *origin,
		     bool reads_corefile)
{
	struct session session = { .examination = examination };
	struct event_base *loop;
	struct error error;

	if (!origin->kubeconfig && !kube_is_in_cluster()) {
		finding_add(examination, "rbac", FINDING_WARNING,
			    "Run this in a pod, or as: wirednsctl doctor kubeconfig FILE",
			    "no cluster is known, so it is not examined");
		return;
	}
	loop = must(event_base_new());
	if (kube_client_open(&session.client, loop, origin, SILENCE_MS, &error)) {
		finding_add(examination, "rbac", FINDING_FAILURE, NULL, "%s", error.text);
	} else {
		if (check_rbac(&session)) {
			check_node_local(&session);
			if (reads_corefile)
				check_corefile(&session);
		}
		json_object_put(session.reply);
		kube_client_close(session.client);
	}
	event_base_free(loop);
}
