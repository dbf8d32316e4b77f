#include "sources/vdns/contrail_poll.h"

#include "lib/base/text.h"
#include "lib/http/client.h"
#include "sources/vdns/model/contrail.h"
#include "sources/vdns/model/decode.h"
#include "sources/vdns/nova.h"
#include "sources/vdns/poll.h"

#define PAGE_OBJECTS 256
#define PAGES_MAX 4096

struct contrail_poll {
	const struct vdns_settings *settings;
	struct http_client *http;
	struct openstack *openstack; /* may be NULL */
	json_object *servers;        /* Nova's; NULL until it has been read */
	json_object *restored; /* the like from the last-good copy, by interface, until then */
};

/* One poll. */
struct reading {
	struct contrail_poll *poll;
	json_object *found;
	const char *token;
	size_t memory;
	uint64_t digest;
	struct error *error;
	json_object *restored; /* the poll's, if Nova has failed */
};

static json_object *get(struct reading *reading, const char *url)
{
	struct http_client_tls tls = { .authority = reading->poll->settings->contrail_ca };
	struct http_client_call call = { url, reading->token, .tls = &tls,
					 .digest = &reading->digest };

	if (!reading->poll->openstack || reading->token)
		return http_client_call(reading->poll->http, &call, reading->error);
	if (!tls.authority)
		call.tls = NULL;
	return openstack_call(reading->poll->openstack, &call, reading->error);
}

/* Replaces `*marker` with the next page's, or NULL. */
static int get_page(struct reading *reading, const char *plural, char **marker)
{
	AUTO_FREE char *escaped = http_escape(*marker);
	AUTO_FREE char *url =
		xformat("%s/%s?detail=true&page_limit=%d&page_marker=%s",
			reading->poll->settings->contrail_url, plural, PAGE_OBJECTS, escaped);
	AUTO_PUT json_object *page = get(reading, url);
	const char *next = json_get_text(page, "marker");
	int err = page ? 0 : -EIO;

	if (page && !json_object_is_type(json_get(page, plural), json_type_array))
		err = error_set(reading->error, "the reply is not a list");
	else if (text_equal(next, *marker))
		err = error_set(reading->error,
				"the list has no end: the server gave the same page marker twice");
	contrail_collect(page, reading->found, &reading->memory);
	if (reading->memory > CONTRAIL_MEMORY_MAX)
		err = error_set(reading->error, "the objects take more than %d bytes of memory",
				CONTRAIL_MEMORY_MAX);
	free(*marker);
	*marker = next && *next && !err ? xstrdup(next) : NULL;
	return err;
}

static int get_all(struct reading *reading, const char *type)
{
	AUTO_FREE char *plural = xformat("%ss", type), *marker = xstrdup("None");
	int err = 0;

	for (size_t pages = 0; marker && !err; pages++)
		err = pages < PAGES_MAX ? get_page(reading, plural, &marker)
					: error_set(reading->error,
						    "the list has more than %d pages", PAGES_MAX);
	if (err)
		error_prepend(reading->error, "%s", plural);
	return err;
}

static bool has_vm_without_name(json_object *vms)
{
	json_object_object_foreach (vms, uuid, vm) {
		const char *name = json_get_text(vm, "display_name");

		if (!name || !strcmp(name, uuid))
			return true;
	}
	return false;
}

/* `*problem` gets what is amiss, if the poll counts even so. */
static int read_names(struct reading *reading, char **problem)
{
	struct contrail_poll *poll = reading->poll;
	json_object *vms = contrail_vms(reading->found);
	struct error error;

	if (poll->openstack && openstack_check_own_role(poll->openstack, reading->error))
		return -EINVAL;
	if (!poll->servers &&
	    !(poll->openstack && openstack_has_service(poll->openstack, OPENSTACK_COMPUTE))) {
		if (has_vm_without_name(vms))
			*problem = xformat(
				"VMs are named by their UUIDs, since only Nova knows their names: "
				"%s",
				poll->openstack
					? "Keystone's catalog has no endpoint of type compute"
					: "add --openstack");
		return 0;
	}
	if (nova_read_servers(poll->openstack, vms, &poll->servers, &error)) {
		reading->restored = poll->restored;
		*problem = xformat("Nova cannot be read, so VMs keep their last names, and new "
				   "ones are named by their UUIDs: %s",
				   error.text);
	} else {
		json_object_put(poll->restored);
		poll->restored = NULL;
	}
	reading->digest = hash_text(json_format(poll->servers, false), reading->digest);
	return 0;
}

static int read_all(void *context, uint64_t *digest, vdns_objects *objects, struct error *error)
{
	AUTO_PUT json_object *found = json_object_new_object();
	struct reading reading = { context, found, .digest = 1, .error = error };
	const char *path = reading.poll->settings->contrail_token_file;
	struct kube_identity identity = { 0 };
	AUTO_FREE char *problem = NULL;
	int err = 0;

	/* It is read for each poll, so that whoever gets it from Keystone can renew it. */
	if (path && (credential_read(path, &identity.token, error) ||
		     kube_identity_check(&identity, error)))
		err = error_wrap(error, "--contrail-token-file");
	reading.token = identity.token;
	for (const char *const *type = contrail_types; *type && !err; type++)
		err = get_all(&reading, *type);
	kube_identity_free(&identity);
	if (err || read_names(&reading, &problem))
		return -EINVAL;
	if (problem)
		reading.digest = hash_text(problem, reading.digest);
	if (reading.digest == *digest)
		return 0;
	*digest = reading.digest;
	contrail_decode(found, reading.poll->servers, reading.restored, objects);
	if (problem)
		vector_push(objects, vdns_refused(VDNS_VM, "Nova", problem));
	return 0;
}

static void close_poll(void *context)
{
	struct contrail_poll *poll = context;

	http_client_free(poll->http);
	openstack_free(poll->openstack);
	json_object_put(poll->servers);
	json_object_put(poll->restored);
	free(poll);
}

static json_object *describe_vms(const struct vdns_origin *origin)
{
	json_object *vms = json_object_new_object();

	vdns_for_each_in (object, &origin->objects, of_origin) {
		json_object *vm;

		if (object->kind != VDNS_VM || object->is_refused)
			continue;
		vm = json_set_object(vms, vdns_text(object, FIELD_NAME));
		json_set_text(vm, "hostname", vm_host_name(object));
		json_set_bool(vm, "running", vdns_is_on(object, FIELD_RUNNING));
	}
	return vms;
}

int contrail_poll_open(struct vdns_source *source, const struct vdns_settings *settings,
		       const struct vdns_origin *origin, struct vdns_inbox *inbox,
		       const _Atomic bool *is_stopping, struct error *error)
{
	struct contrail_poll poll = { .settings = settings };
	struct vdns_poller poller = { CONTRAIL_ORIGIN, settings->contrail_seconds, read_all,
				      .close = close_poll };

	if (settings->openstack_cloud) {
		poll.openstack = openstack_new(settings->openstack_cloud, POLL_REQUEST_SECONDS,
					       is_stopping, error);
		if (!poll.openstack)
			return error_wrap(error, "--openstack");
		poll.restored = describe_vms(origin);
	}
	poll.http = http_client_new(POLL_REQUEST_SECONDS, is_stopping);
	poller.context = xmemdup(&poll, sizeof(poll));
	*source = vdns_poll_open(&poller, inbox, is_stopping);
	return 0;
}
