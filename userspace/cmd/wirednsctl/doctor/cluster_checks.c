#include "cmd/wirednsctl/doctor/doctor.h"

#include <stdio.h>

#include "lib/kube/call.h"
#include "lib/kube/selector.h"
#include "node/foreign_policies.h"
#include "sources/cluster/dns_service.h"

#define SILENCE_MS 10000
#define NODE_LOCAL_SELECTOR "k8s-app%20in%20(node-local-dns,nodelocaldns)"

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
	return json_get_bool(json_get(session->reply, "status"), "allowed");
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
			    "Grant this account list and watch on that resource, as the chart's "
			    "ClusterRole does",
			    "this account may not list and watch %s%s%s%s", kind->plural,
			    *kind->group ? "." : "", kind->group,
			    level == FINDING_WARNING
				    ? ", which matters only if that kind of policy is installed"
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
			    "Check that the API server can be reached from here, and that the "
			    "credentials are valid",
			    "cannot ask the API server what this account may do: %s",
			    session->outcome.error.text);
	else if (!needed && !optional)
		finding_add(
			session->examination, "rbac", FINDING_OK, NULL,
			"this account may list and watch everything that wiredns needs on a node");
	return needed >= 0 && optional >= 0;
}

static void check_node_local(struct session *session)
{
	if (ask(session, "/apis/apps/v1/namespaces/kube-system/daemonsets/node-local-dns", NULL))
		add_node_local(session->examination,
			       "NodeLocal DNSCache is installed, as kube-system/node-local-dns");
	else if (session->outcome.status == HTTP_STATUS_NOT_FOUND)
		finding_add(session->examination, "nodelocal", FINDING_OK, NULL,
			    "NodeLocal DNSCache is not installed: there is no DaemonSet "
			    "kube-system/node-local-dns");
	else
		finding_add(session->examination, "nodelocal", FINDING_WARNING,
			    "Grant this account get on the DaemonSet kube-system/node-local-dns",
			    "cannot tell whether NodeLocal DNSCache is installed: %s",
			    session->outcome.error.text);
}

static json_object *ask_for(struct session *session, const char *namespace, const char *what,
			    const char *name)
{
	AUTO_FREE char *path = xformat("/api/v1/namespaces/%s/%s%s", namespace, what, name);

	ask(session, path, NULL);
	return session->reply;
}

static const char *name_of(json_object *object)
{
	return json_text_at(object, "metadata", "name");
}

/* Nodes may list Services, and not get them. */
static json_object *find_named_service(struct session *session, const char *namespace,
				       const char *name)
{
	json_object *items = json_get(
		ask_for(session, namespace, "services?fieldSelector=metadata.name%3D", name),
		"items");

	return json_length(items) ? json_object_array_get_idx(items, 0) : NULL;
}

/* The daemon's, or else the one that it would choose. It is part of the session's reply. */
static json_object *find_dns_service(struct session *session)
{
	const char *stated = json_text_at(session->examination->status, "node", "dns_service");
	json_object *found = NULL, *labelled;
	struct service_name own;

	if (stated && sscanf(stated, "%63[^/]/%63s", own.namespace, own.name) == 2)
		return find_named_service(session, own.namespace, own.name);
	for (size_t i = 0; i < ARRAY_SIZE(usual_dns_services) && !found; i++)
		found = find_named_service(session, usual_dns_services[i].namespace,
					   usual_dns_services[i].name);
	labelled = found ? NULL
			 : ask_for(session, DNS_SERVICE_NAMESPACE,
				   "services?labelSelector=", DNS_SERVICE_SELECTOR);
	json_for_each (service, json_get(labelled, "items")) {
		if (dns_service_is_candidate(service) &&
		    (!found || dns_service_is_preferred(name_of(service), name_of(found))))
			found = service;
	}
	return found;
}

/* The pods' files are read from here. */
struct config_maps {
	struct session *session;
	const char *namespace;
	json_object *kept; /* an array, which keeps the texts alive */
};

static int get_config_map(void *context, const char *name, json_object **data, struct error *error)
{
	const struct config_maps *maps = context;
	struct session *session = maps->session;

	*data = json_get(ask_for(session, maps->namespace, "configmaps/", name), "data");
	json_append_shared(maps->kept, *data);
	if (!session->reply && session->outcome.status != HTTP_STATUS_NOT_FOUND)
		return error_set(error, "the ConfigMap %s/%s cannot be read: %s", maps->namespace,
				 name, session->outcome.error.text);
	return 0;
}

/* The newest one's summary, or NULL. */
static json_object *find_server(struct session *session, const char *namespace,
				const char *selector)
{
	json_object *pods =
		selector ? ask_for(session, namespace, "pods?limit=20&labelSelector=", selector)
			 : NULL;
	json_object *newest = NULL;

	json_for_each (pod, json_get(pods, "items")) {
		AUTO_PUT json_object *summary = pod_summarize(pod);
		const char *created = json_get_text(summary, "created");

		if (created && (!newest || strcmp(created, json_get_text(newest, "created")) > 0)) {
			json_object_put(newest);
			newest = json_object_get(summary);
		}
	}
	return newest;
}

/* With no pod of CoreDNS to tell, as in standalone mode, its usual mounts are assumed. */
static json_object *usual_server(const char *namespace)
{
	AUTO_FREE char *text =
		xformat("{'words': ['-conf', '/etc/coredns/Corefile'], 'volumeMounts': ["
			"{'name': 'a', 'mountPath': '/etc/coredns'},"
			"{'name': 'b', 'mountPath': '/etc/coredns/custom'}], 'volumes': ["
			"{'name': 'a', 'configMap': {'name': '%s'}},"
			"{'name': 'b', 'configMap': {'name': 'coredns-custom'}}]}",
			strcmp(namespace, DNS_SERVICE_NAMESPACE) ? "dns-default" : "coredns");

	return json_parse(text, NULL, NULL);
}

static void check_corefile(struct session *session)
{
	json_object *service = find_dns_service(session);
	const char *stated = json_text_at(service, "metadata", "namespace");
	AUTO_FREE char *namespace = xstrdup(stated ? stated : DNS_SERVICE_NAMESPACE);
	AUTO_FREE char *selector = labels_as_selector(json_at(service, "spec", "selector"));
	AUTO_PUT json_object *coredns = find_server(session, namespace, selector),
			     *node_local = find_server(session, NODE_LOCAL_NAMESPACE,
						       NODE_LOCAL_SELECTOR),
			     *kept = json_object_new_array();
	struct config_maps maps = { session, namespace, kept },
			   local_maps = { session, NODE_LOCAL_NAMESPACE, kept };

	if (session->examination->is_standalone && !pod_flag(coredns, "conf")) {
		json_object_put(coredns);
		coredns = usual_server(namespace);
	}
	examine_corefile(session->examination,
			 (struct corefile_options){
				 .coredns = { coredns, get_config_map, &maps },
				 .node_local = { pod_is_node_local(node_local) ? node_local : NULL,
						 get_config_map, &local_maps } });
}

void examine_cluster(struct examination *examination, const struct kube_origin *origin,
		     bool reads_corefile)
{
	struct session session = { .examination = examination };
	struct error error;

	if (!origin->kubeconfig && !kube_is_in_cluster()) {
		finding_add(examination, "rbac", FINDING_WARNING,
			    "Run this in a pod, or as: wirednsctl doctor kubeconfig FILE",
			    "the cluster was not examined, since no kubeconfig was given and this "
			    "is not a pod");
		return;
	}
	if (kube_client_open(&session.client, origin, SILENCE_MS, &error)) {
		finding_add(examination, "rbac", FINDING_FAILURE, NULL,
			    "cannot connect to the cluster: %s", error.text);
	} else {
		if (check_rbac(&session)) {
			check_node_local(&session);
			if (reads_corefile)
				check_corefile(&session);
		}
		json_object_put(session.reply);
		kube_client_close(session.client);
	}
}
