/*
 * The state folder: what must outlive the daemon.
 *
 *   format        the number STATE_FORMAT
 *   objects/      a JSON object for each name added with wirednsctl
 *   objects-journal.json  a change to several of those, until each has its file
 *   last-good/    a copy of each records file as it last parsed, and of remote vdns objects
 *   etcd-records  a copy of the added names that etcd has
 *   links.json    what `link attach` and `link detach` said
 *   bypass        there while `bypass on` holds
 *   owners        which object holds each --source name: see sources/externaldns/owner_set.h
 *   webhook.json  the webhook's records, with no cluster
 *   vdns/         a JSON object for each virtual DNS object added with wirednsctl
 *   bindings.json which link each VM has, or had
 *   host-id.json  what tells this host's announcements in etcd from others'
 *   serials.json  for each zone that is transferred or updated, a serial that it has not passed
 *   cache         from a graceful stop until the next start
 */
#pragma once

#include "core/env.h"

#define STATE_FORMAT 1
#define STATE_OBJECTS "objects"
#define STATE_OBJECTS_JOURNAL "objects-journal.json"
#define STATE_LAST_GOOD "last-good"
#define STATE_ETCD_RECORDS "etcd-records"
#define STATE_LINKS "links.json"
#define STATE_BYPASS "bypass"
#define STATE_CACHE "cache"
#define STATE_VDNS "vdns"
#define STATE_BINDINGS "bindings.json"
#define STATE_HOST_ID "host-id.json"
#define STATE_OWNERS "owners"
#define STATE_WEBHOOK "webhook.json"
#define STATE_FILE_MAX (64 << 20)

struct state {
	struct env *env;
	char *stated;     /* --state-dir */
	const char *path; /* NULL: there is no state folder */
	int lock;
};

extern const struct component state_component;

static inline const struct state *state_of(const struct env *env)
{
	return env_find(env, &state_component);
}

/* The path of a file there, or NULL if there is no state folder. */
char *state_path(const struct env *env, const char *name);
/* The path of the file for `key`, which may be any text, in one of the subfolders. */
NEVER_NULL char *state_file_for(const struct state *state, const char *folder, const char *key,
				const char *suffix);
