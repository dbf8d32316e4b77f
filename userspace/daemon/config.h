/* The daemon's settings, from its flags and its --config file. */
#pragma once

#include <stdio.h>

#include "base/log.h"
#include "cluster/options.h"
#include "datapath/links.h"
#include "kube/config.h"
#include "store/render.h"

#define STATE_DIR_DEFAULT "/var/lib/wiredns"

struct zone_name {
	uint8_t name[DNS_NAME_MAX];
};

struct config {
	string_vector records;
	VECTOR(struct zone_name) zones;
	struct served_addresses addresses;
	rule_vector attach;
	endpoint_vector upstreams;
	struct access_policy access;
	enum address_order order;
	uint32_t default_ttl;
	uint64_t table_memory;
	unsigned tcp_idle_seconds;
	struct cluster_options cluster;
	struct kube_origin kube;
	bool watches_cluster, ignores_cluster;
	unsigned kube_timeout_seconds;
	union endpoint http; /* with no family: none */
	enum log_level log_level;
	char *state_dir, *pin_dir, *socket; /* NULL: the default */
	bool check, dump, help, version;
};

enum {
	CONFIG_BAD_FILE = -1,
	CONFIG_BAD_USAGE = -2,
};

/* A flag replaces the file's key of the same name. The config needs config_free() either way. */
MUST_CHECK int config_load(struct config *config, int argc, char **argv, struct error *error);
void config_free(struct config *config);
void config_print_help(FILE *out);

/* In settings.c: one table drives flags, keys and help. */
struct setting {
	const char *name;
	const char *argument; /* NULL for a switch, which the file cannot have */
	int (*set)(struct config *config, const char *value, struct error *error);
	const char *initial;
	bool repeats;
	const char *help;
};

/* It ends with one that has no name. */
extern const struct setting settings[];

/* For that table, from cluster_settings.c. */
typedef int setter_fn(struct config *config, const char *value, struct error *error);
setter_fn set_kubeconfig, set_kube_context, set_kube_timeout, set_cluster_domain, set_cluster_ttl,
	set_pods, set_endpoints, add_cluster_dns, set_dns_service;
MUST_CHECK int cluster_settings_finish(struct config *config, struct error *error);

/* For both files. */
MUST_CHECK int add_endpoint(endpoint_vector *list, size_t max, bool may_be_any, const char *value,
			    struct error *error);
MUST_CHECK int parse_timeout(const char *value, unsigned *seconds, struct error *error);

/* What no single setting can tell. */
MUST_CHECK int settings_finish(struct config *config, struct error *error);
