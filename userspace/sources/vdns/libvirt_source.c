/*
 * libvirt has no event for a lease, for `net-update`, or for an interface that `update-device`
 * moves. So all is listed regularly, and an event or a change of the host's links brings the next
 * list forward.
 */
#include "sources/vdns/libvirt_source.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "sources/vdns/libvirt/client.h"
#include "sources/vdns/libvirt/library.h"
#include "sources/vdns/libvirt/objects.h"

#define NETWORKS_EVERY_MS 500
#define DOMAINS_EVERY_MS 2000
#define SILENCE_MAX_MS 5000
#define STOP_WAIT_MS 500

struct libvirt_source {
	char *uri;
	struct event *timer; /* NULL until it is started */
	pthread_t thread;
	int wake_fd;
	_Atomic bool is_closed, links_have_changed;

	pthread_mutex_t lock;
	struct vdns_inbox *inbox; /* gone once it is closed */
	struct watch_report report;
	uint64_t posted_digest;
	uint64_t asked_ms; /* 0 unless the thread is waiting for libvirtd */

	/* The thread's: */
	struct libvirt_client client;
	json_object *domains;
	uint64_t domains_digest, domains_due_ms, events_seen;
	bool is_woken;
};

/* These two need the lock. */
static void report_failure(struct libvirt_source *source, const struct error *error)
{
	struct watch_report *report = &source->report;
	vdns_batches batches = { 0 };

	report->failures++;
	if (!strcmp(error->text, report->error.text))
		return;
	log_warning("libvirt: %s: %s. Until libvirt is back, its last known VMs and networks are "
		    "served, and unknown names get SERVFAIL instead of NXDOMAIN",
		    source->uri, error->text);
	report->state = WATCH_RETRYING;
	report->error = *error;
	report->stale_since_ms = report->heard_ms;
	source->posted_digest = 0;
	vdns_batches_add(&batches, BATCH_STALE, LIBVIRT_ORIGIN, NULL, &(vdns_objects){ 0 });
	vdns_inbox_post(source->inbox, &batches);
}

static void report_success(struct libvirt_source *source)
{
	struct watch_report *report = &source->report;

	if (report->state != WATCH_WATCHING)
		log_info("libvirt: following %s", source->uri);
	report->state = WATCH_WATCHING;
	report->has_synced = true;
	report->heard_ms = clock_now_ms();
	report->stale_since_ms = 0;
	report->events = source->client.event_count;
	report->lists++;
	*report->error.text = '\0';
}

static uint64_t digest_of(json_object *list)
{
	return hash_text(json_format_exact(list, false), 1);
}

static json_object *find_link(json_object *domains, json_object *wanted)
{
	json_for_each (domain, domains) {
		json_for_each (interface, json_get(domain, "interface")) {
			if (text_equal(xml_get(interface, "mac", "@address"),
				       xml_get(wanted, "mac", "@address")) &&
			    text_equal(xml_get(interface, "target", "@dev"),
				       xml_get(wanted, "target", "@dev")))
				return json_get(interface, "link()");
		}
	}
	return NULL;
}

/* A stopping domain is listed after its tap has gone, which is not a tap that we cannot see. */
static void keep_gone_links(json_object *domains, json_object *before)
{
	json_for_each (domain, domains) {
		json_for_each (interface, json_get(domain, "interface")) {
			if (!json_get(interface, "link()") && json_get(interface, "target"))
				json_share(interface, "link()", find_link(before, interface));
		}
	}
}

static int list_domains(struct libvirt_source *source, struct error *error)
{
	AUTO_PUT json_object *before = source->domains;
	int err;

	source->domains = json_object_new_array();
	source->events_seen = source->client.event_count;
	err = libvirt_list_domains(&source->client, source->domains, error);
	keep_gone_links(source->domains, before);
	source->domains_digest = digest_of(source->domains);
	source->domains_due_ms = clock_now_ms() + DOMAINS_EVERY_MS;
	return err;
}

static int list(struct libvirt_source *source, json_object *networks, struct error *error)
{
	bool is_new = !source->client.connection;
	bool is_due = atomic_exchange(&source->links_have_changed, false) || is_new ||
		      source->events_seen != source->client.event_count ||
		      clock_now_ms() >= source->domains_due_ms;

	if ((is_new && libvirt_connect(&source->client, source->uri, error)) ||
	    (is_due && list_domains(source, error)))
		return -EIO;
	return libvirt_list_networks(&source->client, networks, error);
}

/* Returns false if the source has been closed, and then without the lock. */
static bool lock_if_open(struct libvirt_source *source)
{
	pthread_mutex_lock(&source->lock);
	if (!source->is_closed)
		return true;
	pthread_mutex_unlock(&source->lock);
	return false;
}

static void post(struct libvirt_source *source, json_object *networks)
{
	uint64_t digest = source->domains_digest + 3 * digest_of(networks);
	vdns_batches batches = { 0 };
	vdns_objects objects = { 0 };
	bool is_new;

	if (!lock_if_open(source))
		return;
	source->asked_ms = 0;
	is_new = digest != source->posted_digest;
	source->posted_digest = digest;
	report_success(source);
	pthread_mutex_unlock(&source->lock);
	if (!is_new)
		return;

	libvirt_decode_domains(source->domains, networks, &objects);
	libvirt_decode_networks(networks, &objects);
	vdns_batches_add(&batches, BATCH_ALL, LIBVIRT_ORIGIN, NULL, &objects);
	if (lock_if_open(source)) {
		source->report.objects = batches.items[0].objects.count;
		vdns_inbox_post(source->inbox, &batches);
		pthread_mutex_unlock(&source->lock);
	}
	vdns_batches_free(&batches);
}

static void resync(struct libvirt_source *source)
{
	AUTO_PUT json_object *networks = json_object_new_array();
	struct error error;

	pthread_mutex_lock(&source->lock);
	source->asked_ms = clock_now_ms();
	pthread_mutex_unlock(&source->lock);
	if (!list(source, networks, &error)) {
		post(source, networks);
		return;
	}
	libvirt_disconnect(&source->client);
	if (lock_if_open(source)) {
		source->asked_ms = 0;
		report_failure(source, &error);
		pthread_mutex_unlock(&source->lock);
	}
}

static void on_wake(int watch UNUSED, int fd, int events UNUSED, void *source)
{
	eventfd_read(fd, &(eventfd_t){ 0 });
	((struct libvirt_source *)source)->is_woken = true;
}

static void *run(void *context)
{
	struct libvirt_source *source = context;
	int watch = libvirt.virEventAddHandle(source->wake_fd, VIR_EVENT_HANDLE_READABLE, on_wake,
					      source, NULL);

	while (!source->is_closed) {
		uint64_t events = source->client.event_count;

		resync(source);
		source->is_woken = false;
		while (!source->is_woken && events == source->client.event_count)
			libvirt.virEventRunDefaultImpl();
	}
	libvirt_disconnect(&source->client);
	libvirt.virEventRemoveHandle(watch);
	return NULL;
}

/* A call has no timeout, so it is from here that a hung libvirtd is noticed. */
static void on_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct libvirt_source *source = context;
	struct error error;

	pthread_mutex_lock(&source->lock);
	if (source->asked_ms && clock_now_ms() - source->asked_ms > SILENCE_MAX_MS) {
		error_format(&error, 0, "it has not answered for %d seconds",
			     SILENCE_MAX_MS / 1000);
		report_failure(source, &error);
	}
	pthread_mutex_unlock(&source->lock);
	eventfd_write(source->wake_fd, 1);
}

void libvirt_source_refresh(const struct vdns_source *base)
{
	struct libvirt_source *source = base->context;

	source->links_have_changed = true;
	eventfd_write(source->wake_fd, 1);
}

static void start(void *context, struct event_base *loop)
{
	struct libvirt_source *source = context;

	source->timer = must(event_new(loop, -1, EV_PERSIST, on_timer, source));
	evtimer_add(source->timer, AFTER_MS(NETWORKS_EVERY_MS));
	source->thread = thread_start(run, source, "libvirt");
}

static void add_status(void *context, watch_statuses *statuses)
{
	struct libvirt_source *source = context;

	pthread_mutex_lock(&source->lock);
	vector_push(statuses,
		    (struct watch_status){ xstrdup(LIBVIRT_ORIGIN), .report = source->report });
	pthread_mutex_unlock(&source->lock);
}

/* A thread that waits for a hung libvirtd is left behind, with its memory. */
static void close_source(void *context)
{
	struct libvirt_source *source = context;
	uint64_t until_us = clock_unix_us() + STOP_WAIT_MS * 1000ULL;
	struct timespec deadline = { (time_t)(until_us / 1000000),
				     (long)(until_us % 1000000 * 1000) };

	pthread_mutex_lock(&source->lock);
	source->is_closed = true;
	pthread_mutex_unlock(&source->lock);
	eventfd_write(source->wake_fd, 1);
	if (source->timer) {
		event_free(source->timer);
		if (pthread_timedjoin_np(source->thread, NULL, &deadline)) {
			pthread_detach(source->thread);
			return;
		}
	}
	json_object_put(source->domains);
	close(source->wake_fd);
	free(source->uri);
	free(source);
}

int libvirt_source_open(struct vdns_source *base, const char *uri, struct vdns_inbox *inbox,
			struct error *error)
{
	struct libvirt_source *source;
	int fd;

	if (libvirt_load(error))
		return error_wrap(error, "--libvirt");
	if ((fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
		return error_system(error, errno, "--libvirt");
	source = xzalloc(sizeof(*source));
	source->uri = xstrdup(uri);
	source->inbox = inbox;
	source->wake_fd = fd;
	pthread_mutex_init(&source->lock, NULL);
	*base = (struct vdns_source){ source, start, add_status, close_source };
	return 0;
}

/* Another host's taps would be taken for ours of the same names. */
int libvirt_check_uri(const char *uri, struct error *error)
{
	const char *colon = strchr(uri, ':');

	if (colon && colon != uri && !strncmp(colon, ":///", strlen(":///")))
		return 0;
	return error_set(error,
			 "\"%s\" is not a URI of this host's libvirt, such as qemu:///system", uri);
}
