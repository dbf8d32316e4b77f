#include "core/upstream/forward_zone.h"

#include <stdio.h>
#include <strings.h>

#include "core/upstream/tls.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

static const char *const schemes[] = { "udp://", "tcp://", "tls://" };
static const char *const policies[] = { "sequential", "round-robin", "random", NULL };

bool upstream_spec_equal(const struct upstream_spec *a, const struct upstream_spec *b)
{
	return sockaddr_equal(&a->address, &b->address) && a->transport == b->transport &&
	       !strcmp(a->tls_name, b->tls_name);
}

struct upstream_text upstream_text(const struct upstream_spec *spec)
{
	struct upstream_text out;

	snprintf(out.text, sizeof(out.text), "%s%s%s%s",
		 spec->transport ? schemes[spec->transport] : "",
		 sockaddr_text(&spec->address).text, *spec->tls_name ? "#" : "", spec->tls_name);
	return out;
}

int upstreams_add(upstream_specs *upstreams, const struct upstream_spec *spec, struct error *error)
{
	struct ip ip = sockaddr_ip(&spec->address);

	if (spec->address.any.sa_family && ip_is_unspecified(&ip))
		return error_set(error, "%s is not one host's address", ip_text(&ip).text);
	vector_for_each (known, upstreams) {
		if (upstream_spec_equal(known, spec))
			return 0;
	}
	if (upstreams->count == UPSTREAMS_MAX)
		return error_set(error, "there can be at most %d upstreams", UPSTREAMS_MAX);
	vector_push(upstreams, *spec);
	return 0;
}

/* Cuts `text` in place. */
static int parse_upstream(char *text, struct upstream_spec *spec, struct error *error)
{
	char *name = strchr(text, '#');

	for (size_t i = 0; i < ARRAY_SIZE(schemes); i++) {
		if (!strncasecmp(text, schemes[i], strlen(schemes[i]))) {
			spec->transport = (enum upstream_transport)i;
			text += strlen(schemes[i]);
			break;
		}
	}
	if (name) {
		*name++ = '\0';
		if (spec->transport != OVER_TLS)
			return error_set(error, "#%s: only a tls:// upstream takes a #NAME", name);
		if (tls_name_parse(name, spec->tls_name, error))
			return -EINVAL;
	}
	return sockaddr_parse(text, spec->transport == OVER_TLS ? DNS_TLS_PORT : DNS_PORT,
			      &spec->address, error);
}

int upstreams_add_text(upstream_specs *upstreams, const char *text, struct error *error)
{
	struct upstream_spec spec = { 0 };
	AUTO_FREE char *copy = xstrdup(text);
	int err = parse_upstream(copy, &spec, error);

	return err ? err : upstreams_add(upstreams, &spec, error);
}

int policy_parse(const char *text, enum forward_policy *policy, struct error *error)
{
	int choice = !strcasecmp(text, "RoundRobin") || !strcasecmp(text, "round_robin")
			     ? POLICY_ROUND_ROBIN
			     : text_to_choice(text, policies, error);

	if (choice >= 0)
		*policy = (enum forward_policy)choice;
	return choice < 0 ? choice : 0;
}

const char *policy_text(enum forward_policy policy)
{
	return policies[policy];
}

int authority_read(const char *path, char **pem, struct error *error)
{
	AUTO_VECTOR byte_vector text = { 0 };
	int err = file_read(path, AUTHORITY_BYTES_MAX, &text, error);

	if (err)
		return err;
	if (text_normalize(&text, error) || tls_check_authority((char *)text.items, error))
		return error_wrap(error, "%s", path);
	free(*pem);
	*pem = xstrdup((char *)text.items);
	return 0;
}

static int parse_zone(char *text, struct forward_zone *zone, struct error *error)
{
	char *items = strchr(text, '='), *rest, *name = strtok_r(text, "= ", &rest);
	int err = 0;

	if (!items || !name || name > items)
		return error_set(error, "expected ZONE=UPSTREAM[,UPSTREAM]...");
	if (name_parse(name, NULL, zone->zone, error))
		return -EINVAL;
	if (!*zone->zone)
		return error_set(error, "the zone cannot be the root: use --upstream for that");
	if (name_is_wildcard(zone->zone))
		return error_set(
			error, "the zone cannot be a wildcard: a zone includes all names below it");
	for (char *item = strtok_r(items + 1, ", ", &rest); item && !err;
	     item = strtok_r(NULL, ", ", &rest)) {
		if (!strncmp(item, "policy=", strlen("policy=")))
			err = policy_parse(item + strlen("policy="), &zone->policy, error);
		else if (!strncmp(item, "ca=", strlen("ca=")))
			err = authority_read(item + strlen("ca="), &zone->authority, error);
		else
			err = upstreams_add_text(&zone->upstreams, item, error);
	}
	return err || zone->upstreams.count
		       ? err
		       : error_set(error, "the zone has no upstream after the =");
}

int forward_zones_add_text(forward_zones *zones, const char *text, struct error *error)
{
	struct forward_zone zone = { 0 };
	AUTO_FREE char *copy = xstrdup(text);
	int err = parse_zone(copy, &zone, error);

	if (!err && forward_zones_find(zones, zone.zone))
		err = error_set(error, "%s is given twice", name_text(zone.zone).text);
	if (!err && zones->count == FORWARD_ZONES_MAX)
		err = error_set(error, "there can be at most %d zones", FORWARD_ZONES_MAX);
	if (err)
		forward_zone_free(&zone);
	else
		vector_push(zones, zone);
	return err;
}

struct forward_zone forward_zone_copy(const struct forward_zone *zone, const uint8_t *name)
{
	struct forward_zone copy = { .policy = zone->policy,
				     .authority =
					     zone->authority ? xstrdup(zone->authority) : NULL };

	name_copy(copy.zone, name);
	vector_for_each (upstream, &zone->upstreams)
		vector_push(&copy.upstreams, *upstream);
	return copy;
}

const struct forward_zone *forward_zones_find(const forward_zones *zones, const uint8_t *name)
{
	vector_for_each (zone, zones) {
		if (name_equal(zone->zone, name))
			return zone;
	}
	return NULL;
}

static bool forward_zone_equal(const struct forward_zone *a, const struct forward_zone *b)
{
	for (size_t i = 0; i < a->upstreams.count && i < b->upstreams.count; i++) {
		if (!upstream_spec_equal(&a->upstreams.items[i], &b->upstreams.items[i]))
			return false;
	}
	return a->upstreams.count == b->upstreams.count && a->policy == b->policy &&
	       name_equal(a->zone, b->zone) && text_equal(a->authority, b->authority);
}

bool forward_zones_equal(const forward_zones *a, const forward_zones *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++) {
		if (!forward_zone_equal(&a->items[i], &b->items[i]))
			return false;
	}
	return a->count == b->count;
}

void forward_zone_free(struct forward_zone *zone)
{
	vector_free(&zone->upstreams);
	free(zone->authority);
	zone->authority = NULL;
}

void forward_zones_free(forward_zones *zones)
{
	vector_for_each (zone, zones)
		forward_zone_free(zone);
	vector_free(zones);
}

int upstreams_from_resolv_conf(const char *path, sockaddr_vector *upstreams, struct error *error)
{
	char *text, *lines, *words;
	int err = file_read_text(path, RESOLV_CONF_MAX, &text, error);

	for (char *line = strtok_r(text, "\n", &lines); line; line = strtok_r(NULL, "\n", &lines)) {
		const char *keyword = strtok_r(line, " \t", &words);
		const char *value = strtok_r(NULL, " \t\r#;", &words);
		union sockaddr_any upstream;

		/* As in the C library, a line that makes no sense is skipped. */
		if (keyword && value && !strcmp(keyword, "nameserver") &&
		    !sockaddr_parse(value, DNS_PORT, &upstream, error))
			vector_push(upstreams, upstream);
	}
	free(text);
	return err;
}
