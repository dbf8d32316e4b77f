#include "sources/openshift/dns_resource.h"

#include "core/upstream/tls.h"
#include "lib/base/document.h"
#include "lib/base/text.h"
#include "lib/base/time_text.h"
#include "sources/cluster/options.h"

#define CA_BUNDLE_KEY "ca-bundle.crt"

/* What a forwardPlugin and upstreamResolvers have in common. */
struct plugin {
	struct forward_zone zone;
	struct upstream_spec defaults;
	const char *bundle;
};

/* NULL if it is absent or empty. */
static const char *text_of(json_object *parent, const char *key)
{
	json_object *value = document_get(parent, key);
	const char *text = value ? json_object_get_string(value) : NULL;

	return text && *text ? text : NULL;
}

static int check_type(json_object *parent, const char *key, json_type type, struct error *error)
{
	json_object *value = document_get(parent, key);

	if (!value || json_object_is_type(value, type))
		return 0;
	return error_set(error, "%s must be a %s", key,
			 type == json_type_array ? "list" : "mapping");
}

/* Gives 0, the first, if it is absent. */
static int read_choice(json_object *parent, const char *key, const char *const *choices,
		       struct error *error)
{
	int choice =
		text_of(parent, key) ? text_to_choice(text_of(parent, key), choices, error) : 0;

	return choice < 0 ? error_wrap(error, "%s", key) : choice;
}

static int read_transport(struct plugin *plugin, json_object *config, struct error *error)
{
	int is_tls = read_choice(config, "transport", (const char *[]){ "Cleartext", "TLS", NULL },
				 error);
	json_object *tls = document_get(config, "tls");

	if (is_tls <= 0)
		return is_tls;
	plugin->defaults.transport = OVER_TLS;
	plugin->bundle = text_of(document_get(tls, "caBundle"), "name");
	if (!text_of(tls, "serverName"))
		return error_set(error, "tls.serverName is missing");
	if (tls_name_parse(text_of(tls, "serverName"), plugin->defaults.tls_name, error))
		return error_wrap(error, "tls.serverName");
	return 0;
}

static int add_address(struct plugin *plugin, const char *text, uint16_t port, struct error *error)
{
	struct upstream_spec spec = plugin->defaults;

	if (!port)
		port = spec.transport == OVER_TLS ? DNS_TLS_PORT : DNS_PORT;
	if (sockaddr_parse(text, port, &spec.address, error))
		return -EINVAL;
	return upstreams_add(&plugin->zone.upstreams, &spec, error);
}

static int add_system(struct plugin *plugin, struct error *error)
{
	if (plugin->defaults.transport == OVER_TLS)
		return error_set(error, "SystemResolvConf cannot be asked over TLS");
	return upstreams_add(&plugin->zone.upstreams, &plugin->defaults, error);
}

static int read_upstream(struct plugin *plugin, json_object *upstream, struct error *error)
{
	const char *address = text_of(upstream, "address"), *written = text_of(upstream, "port");
	int is_network = read_choice(
		upstream, "type", (const char *[]){ "SystemResolvConf", "Network", NULL }, error);
	uint64_t port = 0;

	if (json_text(upstream))
		return add_address(plugin, json_text(upstream), 0, error);
	if (is_network < 0)
		return is_network;
	if (!is_network && (text_of(upstream, "type") || !address))
		return add_system(plugin, error);
	if (written && (text_to_number(written, UINT16_MAX, &port, error) || !port))
		return error_set(error, "port: \"%s\" is not from 1 to 65535", written);
	return address ? add_address(plugin, address, (uint16_t)port, error)
		       : error_set(error, "address is missing");
}

static int read_plugin(struct plugin *plugin, json_object *fields, struct error *error)
{
	json_object *upstreams = document_get(fields, "upstreams");

	if (check_type(fields, "upstreams", json_type_array, error) ||
	    check_type(fields, "transportConfig", json_type_object, error) ||
	    read_choice(fields, "protocolStrategy", (const char *[]){ "TCP", NULL }, error))
		return -EINVAL;
	if (text_of(fields, "policy") &&
	    policy_parse(text_of(fields, "policy"), &plugin->zone.policy, error))
		return error_wrap(error, "policy");
	plugin->defaults.transport = text_of(fields, "protocolStrategy") ? OVER_TCP : OVER_UDP;
	if (read_transport(plugin, document_get(fields, "transportConfig"), error))
		return error_wrap(error, "transportConfig");
	for (size_t i = 0; i < json_length(upstreams); i++) {
		if (read_upstream(plugin, json_object_array_get_idx(upstreams, i), error))
			return error_wrap(error, "upstreams[%zu]", i);
	}
	return 0;
}

static void add_zone(struct dns_resource *resource, const struct plugin *plugin,
		     const uint8_t *name)
{
	vector_push(&resource->zones, forward_zone_copy(&plugin->zone, name));
	vector_push(&resource->bundles, plugin->bundle ? xstrdup(plugin->bundle) : NULL);
}

static int read_zone(struct dns_resource *resource, const struct plugin *plugin, const char *text,
		     struct error *error)
{
	uint8_t name[DNS_NAME_MAX];

	if (name_parse(text ? text : "", NULL, name, error))
		return -EINVAL;
	if (name_is_wildcard(name))
		return error_set(error, "%s is a wildcard, which a zone cannot be",
				 name_text(name).text);
	if (forward_zones_find(&resource->zones, name))
		return error_set(error, "the zone %s has a server already", name_text(name).text);
	if (resource->zones.count > FORWARD_ZONES_MAX)
		return error_set(error, "there can be at most %d zones", FORWARD_ZONES_MAX);
	add_zone(resource, plugin, name);
	return 0;
}

static int read_server(struct dns_resource *resource, json_object *server, struct error *error)
{
	struct plugin plugin = { .zone.policy = POLICY_RANDOM };
	json_object *zones = document_get(server, "zones");
	int err = read_plugin(&plugin, document_get(server, "forwardPlugin"), error);

	if (err)
		error_prepend(error, "forwardPlugin");
	else if (!plugin.zone.upstreams.count)
		err = error_set(error, "forwardPlugin.upstreams is missing");
	else if (!json_length(zones))
		err = error_set(error, "zones must be a list of names");
	for (size_t i = 0; i < json_length(zones) && !err; i++) {
		if (read_zone(resource, &plugin, json_text(json_object_array_get_idx(zones, i)),
			      error))
			err = error_wrap(error, "zones[%zu]", i);
	}
	forward_zone_free(&plugin.zone);
	return err;
}

static int read_zones(struct dns_resource *resource, json_object *spec, struct error *error)
{
	json_object *servers = document_get(spec, "servers");
	struct plugin plugin = { 0 };
	int err = read_plugin(&plugin, document_get(spec, "upstreamResolvers"), error);

	if (!err && !plugin.zone.upstreams.count)
		err = add_system(&plugin, error);
	add_zone(resource, &plugin, NAME_ROOT);
	forward_zone_free(&plugin.zone);
	if (err)
		return error_wrap(error, "upstreamResolvers");
	for (size_t i = 0; i < json_length(servers); i++) {
		if (read_server(resource, json_object_array_get_idx(servers, i), error))
			return error_wrap(error, "servers[%zu]", i);
	}
	return 0;
}

static int read_ttl(json_object *spec, const char *key, uint32_t *ttl, struct error *error)
{
	const char *text = text_of(document_get(spec, "cache"), key);
	int64_t seconds = text ? duration_parse(text, ROUND_TO_NEAREST) : 0;

	*ttl = (uint32_t)seconds;
	return seconds < 0 ? error_set(error, "cache.%s: \"%s\" is not a duration, such as 1m30s",
				       key, text)
			   : 0;
}

static int read_spec(struct dns_resource *resource, json_object *spec, struct error *error)
{
	int level = read_choice(spec, "logLevel",
				(const char *[]){ "Normal", "Debug", "Trace", NULL }, error);

	if (level < 0 || check_type(spec, "servers", json_type_array, error) ||
	    check_type(spec, "upstreamResolvers", json_type_object, error) ||
	    check_type(spec, "cache", json_type_object, error) ||
	    read_ttl(spec, "positiveTTL", &resource->ttl, error) ||
	    read_ttl(spec, "negativeTTL", &resource->negative_ttl, error))
		return -EINVAL;
	resource->logged = LOG_ERRORS + level;
	return read_zones(resource, spec, error);
}

static int read_status(struct dns_resource *resource, json_object *status, struct error *error)
{
	const char *domain = text_of(status, "clusterDomain"),
		   *address = text_of(status, "clusterIP");

	if (domain && cluster_domain_parse(domain, resource->domain, error))
		return error_wrap(error, "clusterDomain");
	resource->has_address = address;
	if (address && ip_parse(address, &resource->address, error))
		return error_wrap(error, "clusterIP");
	return 0;
}

struct dns_resource *dns_resource_decode(json_object *object, struct error *error)
{
	struct dns_resource *resource = xzalloc(sizeof(*resource));
	int err = check_type(object, "spec", json_type_object, error);

	if (!err && read_spec(resource, document_get(object, "spec"), error))
		err = error_wrap(error, "spec");
	if (!err && read_status(resource, document_get(object, "status"), error))
		err = error_wrap(error, "status");
	if (!err)
		return resource;
	dns_resource_free(resource);
	return NULL;
}

void dns_resource_free(struct dns_resource *resource)
{
	if (!resource)
		return;
	forward_zones_free(&resource->zones);
	string_vector_free(&resource->bundles);
	free(resource);
}

int ca_bundle_decode(json_object *config_map, ca_bundles *bundles, struct error *error)
{
	json_object *metadata = document_get(config_map, "metadata");
	const char *pem = text_of(document_get(config_map, "data"), CA_BUNDLE_KEY);
	const char *namespace = text_of(metadata, "namespace");

	if (!pem || !text_of(metadata, "name") ||
	    (namespace && strcmp(namespace, CA_BUNDLE_NAMESPACE) != 0))
		return 0;
	if (tls_check_authority(pem, error))
		return error_wrap(error, CA_BUNDLE_KEY);
	vector_push(bundles,
		    (struct ca_bundle){ xstrdup(text_of(metadata, "name")), xstrdup(pem) });
	return 1;
}

void ca_bundles_free(ca_bundles *bundles)
{
	vector_for_each (bundle, bundles) {
		free(bundle->name);
		free(bundle->pem);
	}
	vector_free(bundles);
}

struct dns_resource *dns_resource_complete(const struct dns_resource *resource,
					   const ca_bundles *bundles)
{
	struct dns_resource *copy = resource ? xmemdup(resource, sizeof(*resource)) : NULL;

	if (!copy)
		return NULL;
	copy->zones = (forward_zones){ 0 };
	copy->bundles = (string_vector){ 0 };
	for (size_t i = 0; i < resource->zones.count; i++) {
		struct forward_zone zone =
			forward_zone_copy(&resource->zones.items[i], resource->zones.items[i].zone);
		const char *wanted = resource->bundles.items[i];

		vector_for_each (bundle, bundles) {
			if (!zone.authority && text_equal(bundle->name, wanted))
				zone.authority = xstrdup(bundle->pem);
		}
		if (wanted && !zone.authority)
			zone.upstreams.count = 0;
		vector_push(&copy->zones, zone);
		vector_push(&copy->bundles, wanted && !zone.authority ? xstrdup(wanted) : NULL);
	}
	return copy;
}
