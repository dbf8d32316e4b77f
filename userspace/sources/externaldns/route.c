#include "sources/externaldns/route.h"

#include <ctype.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/kube/selector.h"
#include "sources/externaldns/gateway.h"
#include "sources/externaldns/text_tree.h"

/* A name that the route asks for. An empty one stands for each listener's own. */
struct wanted_name {
	char *name;
	const char *place;
	bool is_matched;
};

/* A name on which the route and some listeners agree. */
struct host {
	char *name; /* first, as its key in a tree */
	const char *place;
	VECTOR(const struct gateway *) gateways;
};

struct route {
	struct naming *naming;
	json_object *json;
	VECTOR(struct wanted_name) wanted;
	VECTOR(struct host *) hosts;
	void *hosts_by_name;
	bool has_listener;
	diagnostic_vector unattached; /* why each parent has no listener for it */
};

/* The names that it asks for. */

static bool is_host_name(const char *name)
{
	struct error ignored;
	struct ip ip;

	name += strncmp(name, "*.", 2) ? 0 : 2;
	return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.")] &&
	       ip_parse(name, &ip, &ignored);
}

static void want(struct route *route, const char *place, const char *written)
{
	char *name = xstrdup(written);

	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (text_ends_with(name, "."))
		name[strlen(name) - 1] = '\0';
	if (!*written || is_host_name(name)) {
		vector_push(&route->wanted, (struct wanted_name){ name, place, false });
		return;
	}
	diagnostics_add(&route->naming->builder.resource->diagnostics, VERDICT_INVALID,
			"%s: \"%.300s\" is not a host name", place, written);
	free(name);
}

/* Frees them. */
static void want_all(struct route *route, const char *place, string_vector *names)
{
	vector_for_each (name, names)
		want(route, place, *name);
	string_vector_free(names);
}

static void collect_wanted(struct route *route)
{
	struct naming *naming = route->naming;
	const struct externaldns_options *options = naming->builder.options;
	const char *which = naming_annotation(naming, "gateway-hostname-source");
	bool takes_spec = !which || strcasecmp(which, "annotation-only") != 0;
	bool takes_annotation = !which || strcasecmp(which, "defined-hosts-only") != 0;
	json_object *hostnames = json_at(route->json, "spec", "hostnames");
	string_vector names = { 0 };

	if (which && takes_spec && takes_annotation)
		diagnostics_add(&naming->builder.resource->diagnostics, VERDICT_INVALID,
				"the gateway-hostname-source annotation is neither "
				"defined-hosts-only nor annotation-only, so it is ignored");
	if (takes_spec)
		texts_add_all(&names, hostnames);
	want_all(route, "spec.hostnames", &names);
	if (takes_spec && (!json_length(hostnames) || options->combines_templates))
		collect_templated_names(naming, &names);
	want_all(route, "--fqdn-template", &names);
	if (takes_annotation && !options->ignores_hostname_annotation)
		text_split(naming_annotation(naming, "hostname"), &names);
	want_all(route, "the hostname annotation", &names);
	if (takes_spec && takes_annotation && !json_length(hostnames))
		want(route, "the listener's hostname", "");
}

/* Its listeners. */

static bool allows_namespace(const struct route *route, const struct gateway *gateway,
			     json_object *namespaces)
{
	const char *own = route->naming->builder.resource->namespace;
	const char *from = json_get_text(namespaces, "from");
	json_object *selector = json_get(namespaces, "selector");
	const struct related_object *namespace;

	if (!from || !strcmp(from, "Same"))
		return !strcmp(gateway->namespace, own);
	if (strcmp(from, "Selector") != 0)
		return !strcmp(from, "All");
	namespace = related_find(route->naming->object, &related_namespaces, own);
	return namespace && selector && selector_matches(selector, namespace->json);
}

static bool allows_kind(const struct source_kind *kind, json_object *listener)
{
	json_object *kinds = json_at(listener, "allowedRoutes", "kinds");
	bool is_listed = !json_length(kinds), has_protocol = false;

	json_for_each (each, kinds)
		is_listed |= reference_is_to(each, kind->kind);
	for (const char *const *protocol = kind->protocols; *protocol; protocol++)
		has_protocol |= text_equal(*protocol, json_get_text(listener, "protocol"));
	return is_listed && has_protocol;
}

static bool is_referred_to(json_object *listener, json_object *reference)
{
	const char *section = json_get_text(reference, "sectionName");
	const char *port = json_get_text(reference, "port");

	return (!section || text_equal(section, json_get_text(listener, "name"))) &&
	       (!port || text_equal(port, json_get_text(listener, "port")));
}

/* A wildcard covers any number of labels. */
static bool covers(const char *pattern, const char *name)
{
	return !*pattern || !strcmp(pattern, name) ||
	       (*pattern == '*' && text_ends_with(name, pattern + 1));
}

/* The more specific of the two, if one covers the other; else an empty one. */
static const char *intersect(const char *a, const char *b)
{
	if (covers(a, b))
		return b;
	return covers(b, a) ? a : "";
}

static void add_host(struct route *route, const char *name, const char *place,
		     const struct gateway *gateway)
{
	struct host *host = text_tree_find(&route->hosts_by_name, name);

	if (!host) {
		host = xzalloc(sizeof(*host));
		*host = (struct host){ xstrdup(name), .place = place };
		text_tree_add(&route->hosts_by_name, host);
		vector_push(&route->hosts, host);
	}
	if (!host->gateways.count || host->gateways.items[host->gateways.count - 1] != gateway)
		vector_push(&host->gateways, gateway);
}

static void attach(struct route *route, const struct gateway *gateway, json_object *listener)
{
	const char *hostname = json_get_text(listener, "hostname");

	vector_for_each (wanted, &route->wanted) {
		const char *name = intersect(hostname ? hostname : "", wanted->name);

		if (*name)
			add_host(route, name, wanted->place, gateway);
		wanted->is_matched |= *name != '\0';
	}
}

/* Its parents. */

static bool is_accepted(json_object *parent)
{
	json_for_each (condition, json_get(parent, "conditions")) {
		if (text_equal(json_get_text(condition, "type"), "Accepted"))
			return text_equal(json_get_text(condition, "status"), "True");
	}
	return false;
}

/* The status may still list a parent that the route has left. */
static bool is_in_spec(json_object *route, const char *name)
{
	json_for_each (reference, json_at(route, "spec", "parentRefs")) {
		AUTO_FREE char *other = parent_name(route, reference);

		if (reference_is_to(reference, "Gateway") && !strcmp(name, other))
			return true;
	}
	return false;
}

static void add_parent(struct route *route, json_object *reference, const char *name)
{
	struct source_object *object = route->naming->object;
	const struct externaldns_options *options = object->options;
	const struct gateway *gateway = related_find(object, &related_gateways, name);
	bool is_narrowed = options->gateway_name || options->gateway_namespace ||
			   options->gateway_label_filter;

	/* What is watched must be known before any listener is. */
	related_cache(object, &related_namespaces);
	if (!gateway) {
		diagnostics_add(&route->unattached,
				is_narrowed ? VERDICT_FILTERED : VERDICT_PENDING,
				"Gateway %s is missing, or is left out by %s", name,
				is_narrowed ? "a --gateway flag" : "its controller annotation");
		return;
	}
	json_for_each (listener, gateway->head.json) {
		if (!is_referred_to(listener, reference) || !allows_kind(object->kind, listener) ||
		    !allows_namespace(route, gateway,
				      json_at(listener, "allowedRoutes", "namespaces")))
			continue;
		route->has_listener = true;
		attach(route, gateway, listener);
	}
	diagnostics_add(&route->unattached, VERDICT_PENDING,
			"no listener of Gateway %s allows the route", name);
}

static void add_parents(struct route *route)
{
	json_for_each (parent, json_at(route->json, "status", "parents")) {
		json_object *reference = json_get(parent, "parentRef");
		AUTO_FREE char *name = parent_name(route->json, reference);

		if (reference_is_to(reference, "Gateway") && is_accepted(parent) &&
		    is_in_spec(route->json, name))
			add_parent(route, reference, name);
	}
}

/* A route whose parents are all Services is a mesh's, and is meant to have no names. */
static void explain_unaccepted(const struct route *route, diagnostic_vector *diagnostics)
{
	json_for_each (reference, json_at(route->json, "spec", "parentRefs")) {
		AUTO_FREE char *name = parent_name(route->json, reference);

		if (reference_is_to(reference, "Gateway"))
			diagnostics_add(diagnostics, VERDICT_PENDING,
					"Gateway %s has not accepted the route", name);
	}
}

static void explain(const struct route *route)
{
	diagnostic_vector *diagnostics = &route->naming->builder.resource->diagnostics;

	json_for_each (reference, json_at(route->json, "spec", "parentRefs")) {
		const char *kind = json_get_text(reference, "kind");

		if (kind && text_ends_with(kind, "ListenerSet"))
			diagnostics_add(diagnostics, VERDICT_FILTERED,
					"spec.parentRefs: a ListenerSet gives no names, since only "
					"Gateways are read");
	}
	if (!route->unattached.count)
		explain_unaccepted(route, diagnostics);
	if (!route->has_listener) {
		diagnostics_append(diagnostics, &route->unattached);
		return;
	}
	vector_for_each (wanted, &route->wanted) {
		if (*wanted->name && !wanted->is_matched)
			diagnostics_add(diagnostics, VERDICT_FILTERED,
					"%s (%s): it matches no listener's hostname", wanted->place,
					wanted->name);
	}
}

/* Its records. */

static void add_gateway_targets(struct naming *naming)
{
	const struct host *host = naming->context;
	string_vector targets = { 0 };

	vector_for_each (gateway, &host->gateways) {
		for (size_t i = 0; i < (*gateway)->count; i++)
			texts_add(&targets, (*gateway)->targets[i]);
	}
	add_sorted_targets(naming, &targets);
}

static void host_free(void *value)
{
	struct host *host = value;

	vector_free(&host->gateways);
	free(host->name);
	free(host);
}

void route_add_names(struct naming *naming)
{
	struct route route = { naming, .json = naming->object->json };

	collect_wanted(&route);
	/* Each is tried on every listener, so too many are refused before that. */
	if (route.wanted.count > NAMES_MAX + 1) {
		naming->seen_count = route.wanted.count;
	} else {
		add_parents(&route);
		explain(&route);
	}
	vector_for_each (host, &route.hosts) {
		naming->context = *host;
		add_name(naming, (*host)->place, (*host)->name, add_gateway_targets);
	}
	tdestroy(route.hosts_by_name, host_free);
	vector_free(&route.hosts);
	vector_for_each (wanted, &route.wanted)
		free(wanted->name);
	vector_free(&route.wanted);
	diagnostics_free(&route.unattached);
}

struct resource *route_decode(struct source_object *route)
{
	json_object *spec = json_get(route->json, "spec");

	/* The object is kept, and its rules are most of it. Only a template could read them. */
	if (!route->options->templates.count && json_object_is_type(spec, json_type_object))
		json_object_object_del(spec, "rules");
	return naming_decode(route);
}
