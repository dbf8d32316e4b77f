#include "sources/vdns/neutron_poll.h"

#include "lib/openstack/client.h"
#include "sources/vdns/model/neutron.h"
#include "sources/vdns/poll.h"

struct neutron_poll {
	const struct vdns_settings *settings;
	struct openstack *client;
};

struct reading {
	struct neutron neutron;
	enum neutron_list list;
	uint64_t digest;
};

static int collect(json_object *item, void *context, struct error *error)
{
	struct reading *reading = context;

	return neutron_collect(&reading->neutron, reading->list, item, error);
}

static int read_list(struct neutron_poll *poll, struct reading *reading, struct error *error)
{
	const struct neutron_resource *resource = &neutron_resources[reading->list];
	struct openstack_list list = { OPENSTACK_NETWORK, resource->plural, resource->query,
				       collect,           reading,          &reading->digest };
	int err = openstack_list(poll->client, &list, error);

	/* A Neutron with no routers has no such list. */
	if (err == -ENOENT && reading->list == NEUTRON_FLOATING_IPS &&
	    !reading->neutron.has_floating_ips)
		return 0;
	return err;
}

static int read_all(void *context, uint64_t *digest, vdns_objects *objects, struct error *error)
{
	struct neutron_poll *poll = context;
	struct reading reading = { .digest = 1 };
	int err = 0;

	for (; reading.list < NEUTRON_LIST_COUNT && !err; reading.list++)
		err = read_list(poll, &reading, error);
	if (!err && reading.digest != *digest &&
	    !(err = openstack_check_own_role(poll->client, error)))
		neutron_decode(&reading.neutron, poll->settings->host_name, objects);
	*digest = reading.digest;
	neutron_free(&reading.neutron);
	return err;
}

static void close_poll(void *context)
{
	struct neutron_poll *poll = context;

	openstack_free(poll->client);
	free(poll);
}

int neutron_poll_open(struct vdns_source *source, const struct vdns_settings *settings,
		      struct vdns_inbox *inbox, const _Atomic bool *is_stopping,
		      struct error *error)
{
	struct neutron_poll poll = { settings,
				     openstack_new(settings->openstack_cloud, POLL_REQUEST_SECONDS,
						   is_stopping, error) };
	struct vdns_poller poller = { OPENSTACK_ORIGIN, settings->neutron_seconds, read_all,
				      .close = close_poll };

	if (!poll.client)
		return error_wrap(error, "--openstack");
	poller.context = xmemdup(&poll, sizeof(poll));
	*source = vdns_poll_open(&poller, inbox, is_stopping);
	return 0;
}
