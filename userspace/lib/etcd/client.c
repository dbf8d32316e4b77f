#include "lib/etcd/client.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/list.h"
#include "lib/base/log.h"
#include "lib/base/thread.h"
#include "lib/kube/backoff.h"

#define HEARTBEAT_MS 1000
/* Longer than an election, and than trying a dead member. */
#define CUT_OFF_MS 5000
#define JOB_TIMEOUT_MS 8000
#define RETRY_STEP_MS 100
#define RETRY_MAX_MS 2000
#define CONFLICTS_MAX 40
#define CONFLICT_PAUSE_MS 5

/* It lies on the stack of the thread that waits for it. */
struct job {
	struct list member;
	struct etcd_edit *edit;
	const etcd_changes *changes; /* NULL: it only catches up */
	struct error *error, refusal;
	uint64_t deadline_ms;
	enum {
		UNSENT,
		REFUSED,
		MAYBE_MADE,
		MADE
	} progress;
	bool is_done;
	int err;
};

struct etcd_client {
	VECTOR(struct etcd_listener) listeners;
	pthread_t thread;
	bool has_thread;
	_Atomic bool is_stopping;

	pthread_mutex_t lock;
	pthread_cond_t job_done;
	struct list jobs;
	bool takes_jobs;
	struct etcd_report report; /* only the thread writes it */

	/* The thread's: */
	struct etcd_session session;
	bool is_open;
	size_t member;
	unsigned failures; /* in a row */
	uint64_t failing_since_ms;
};

static void on_changed(void *context, const etcd_changes *changes, bool is_all)
{
	struct etcd_client *client = context;
	struct watch_report *report = &client->report.watch;

	vector_for_each (listener, &client->listeners)
		listener->changed(listener->context, changes, is_all);
	pthread_mutex_lock(&client->lock);
	vector_for_each (change, changes)
		report->objects += (uint64_t)(change->is_new - !change->value);
	report->objects = is_all ? changes->count : report->objects;
	client->session.expects_keys = report->objects;
	report->events += is_all ? 0 : changes->count;
	report->lists += is_all;
	report->has_synced = true;
	client->report.is_cut_off = false;
	client->report.revision = client->session.revision;
	pthread_mutex_unlock(&client->lock);
}

static void note_success(struct etcd_client *client)
{
	struct watch_report *report = &client->report.watch;

	if (report->state != WATCH_WATCHING)
		log_info("etcd: up to date, from %s", client->report.url);
	client->failures = 0;
	pthread_mutex_lock(&client->lock);
	report->state = WATCH_WATCHING;
	report->heard_ms = clock_now_ms();
	report->stale_since_ms = 0;
	*report->error.text = '\0';
	pthread_mutex_unlock(&client->lock);
}

static void note_failure(struct etcd_client *client, struct error *error)
{
	struct watch_report *report = &client->report.watch;
	bool is_newly_cut_off;

	error_prepend(error, "%s", client->report.url);
	if (!client->failures++) {
		client->failing_since_ms = clock_now_ms();
		log_warning("etcd: %s; trying again", error->text);
	}
	is_newly_cut_off = !client->report.is_cut_off &&
			   clock_now_ms() >= client->failing_since_ms + CUT_OFF_MS;
	if (is_newly_cut_off) {
		log_warning("etcd: %s. Until etcd is back, this host serves its last copy, and "
			    "unknown names get SERVFAIL instead of NXDOMAIN",
			    error->text);
		vector_for_each (listener, &client->listeners)
			listener->cut_off(listener->context);
	}
	pthread_mutex_lock(&client->lock);
	client->report.is_cut_off |= is_newly_cut_off;
	report->state = WATCH_RETRYING;
	report->stale_since_ms = report->heard_ms;
	report->error = *error;
	report->failures++;
	pthread_mutex_unlock(&client->lock);
}

/* These two need the lock. */
static void finish(struct etcd_client *client, struct job *job, int err)
{
	list_remove(&job->member);
	job->err = err;
	job->is_done = true;
	client->report.writes += job->changes && !err;
	client->report.conflicts += err == -EAGAIN;
	pthread_cond_broadcast(&client->job_done);
}

static void give_up(struct etcd_client *client, struct job *job, const char *why)
{
	static const char *const outcomes[] = {
		[UNSENT] = "nothing was changed, since etcd cannot be used",
		[REFUSED] = "etcd refused the change",
		[MAYBE_MADE] = ("it is unknown whether etcd has made the change, so check with "
				"`show` before you repeat it"),
		[MADE] = "etcd has made the change, but this host does not serve it yet",
	};

	finish(client, job, error_set(job->error, "%s: %s", outcomes[job->progress], why));
}

static void expire_jobs(struct etcd_client *client)
{
	pthread_mutex_lock(&client->lock);
	client->takes_jobs = !client->is_stopping;
	list_for_each (member, &client->jobs) {
		struct job *job = container_of(member, struct job, member);

		if (client->is_stopping)
			give_up(client, job, "wiredns is stopping");
		else if (client->report.is_cut_off || clock_now_ms() >= job->deadline_ms)
			give_up(client, job, client->report.watch.error.text);
	}
	pthread_mutex_unlock(&client->lock);
}

static struct job *first_job(struct etcd_client *client)
{
	struct list *member;

	pthread_mutex_lock(&client->lock);
	member = list_is_empty(&client->jobs) ? NULL : client->jobs.next;
	pthread_mutex_unlock(&client->lock);
	return member ? container_of(member, struct job, member) : NULL;
}

/* A write with no reply is sent again. Both compare the head, so only one can be made. */
static int send_changes(struct etcd_client *client, struct job *job, struct error *error)
{
	bool has_succeeded;
	int err;

	if (job->progress == UNSENT) {
		client->session.write_id = (uint64_t)random_u32() << 32 | random_u32();
		client->session.has_seen_write = false;
	}
	err = etcd_session_write(&client->session, job->changes, &has_succeeded, error);
	if (err == -EPERM && job->progress == UNSENT) {
		job->progress = REFUSED;
		job->refusal = *error;
		return 0;
	}
	if (err || has_succeeded)
		job->progress = err ? MAYBE_MADE : MADE;
	return err;
}

/* The session has just caught up. A job that sends something is not done until it has again. */
static int advance(struct etcd_client *client, struct job *job, struct error *error)
{
	const struct etcd_session *session = &client->session;
	bool is_made =
		job->progress == MADE || (job->progress != UNSENT && session->has_seen_write);

	if (job->changes && !is_made && job->progress != REFUSED &&
	    job->edit->head_digest == session->head_digest)
		return send_changes(client, job, error);
	pthread_mutex_lock(&client->lock);
	/* An edit may commit again, if nobody else has written. */
	if (!job->changes || session->head_write_id == session->write_id)
		job->edit->head_digest = session->head_digest;
	if (!job->changes || is_made)
		finish(client, job, 0);
	else if (job->progress == UNSENT)
		finish(client, job, -EAGAIN);
	else if (job->progress == REFUSED)
		give_up(client, job, job->refusal.text);
	else
		give_up(client, job, "etcd's reply was lost, and other hosts have written since");
	pthread_mutex_unlock(&client->lock);
	return 0;
}

/* Catching up is also the heartbeat: it needs the connection, the watch, and a majority. */
static int step(struct etcd_client *client, struct error *error)
{
	struct job *job = first_job(client);
	uint64_t until_ms;
	int err = 0;

	if (!client->is_open && etcd_session_open(&client->session, client->report.url, error))
		return -EINVAL;
	client->is_open = true;
	if (etcd_session_catch_up(&client->session, error))
		return -EINVAL;
	note_success(client);
	if (job)
		return advance(client, job, error);
	until_ms = clock_now_ms() + HEARTBEAT_MS;
	for (uint64_t now; !err && !first_job(client) && (now = clock_now_ms()) < until_ms;)
		err = etcd_session_poll(&client->session, (unsigned)(until_ms - now), error);
	return err;
}

static void try_next_member(struct etcd_client *client)
{
	const string_vector *urls = &client->session.options->urls;
	unsigned wait_ms = client->failures < RETRY_MAX_MS / RETRY_STEP_MS
				   ? client->failures * RETRY_STEP_MS
				   : RETRY_MAX_MS;
	struct error ignored;

	client->member = (client->member + 1) % urls->count;
	pthread_mutex_lock(&client->lock);
	client->report.url = urls->items[client->member];
	pthread_mutex_unlock(&client->lock);
	(void)!etcd_session_poll(&client->session, jittered(wait_ms), &ignored);
}

static void *run(void *context)
{
	struct etcd_client *client = context;
	struct error error;

	while (!client->is_stopping) {
		if (!step(client, &error) || client->is_stopping)
			continue;
		etcd_session_close(&client->session);
		client->is_open = false;
		note_failure(client, &error);
		expire_jobs(client);
		try_next_member(client);
	}
	expire_jobs(client);
	etcd_session_close(&client->session);
	return NULL;
}

static int run_job(struct etcd_client *client, struct job job)
{
	job.deadline_ms = clock_now_ms() + JOB_TIMEOUT_MS;
	pthread_mutex_lock(&client->lock);
	list_append(&client->jobs, &job.member);
	if (!client->takes_jobs)
		give_up(client, &job, "wiredns is starting or stopping");
	else if (client->report.is_cut_off)
		give_up(client, &job, client->report.watch.error.text);
	else
		eventfd_write(client->session.wake_fd, 1);
	while (!job.is_done)
		pthread_cond_wait(&client->job_done, &client->lock);
	pthread_mutex_unlock(&client->lock);
	return job.err;
}

int etcd_begin(struct etcd_client *client, struct etcd_edit *edit, struct error *error)
{
	return run_job(client, (struct job){ .edit = edit, .error = error });
}

int etcd_commit(struct etcd_client *client, struct etcd_edit *edit, const etcd_changes *changes,
		struct error *error)
{
	int err;

	if (changes->count > ETCD_CHANGES_MAX)
		return error_set(error,
				 "this would change %zu keys in etcd, and the limit is %d: make it "
				 "in smaller steps",
				 changes->count, ETCD_CHANGES_MAX);
	err = run_job(client, (struct job){ .edit = edit, .changes = changes, .error = error });
	if (err == -EAGAIN && ++edit->conflicts < CONFLICTS_MAX) {
		usleep(random_below(edit->conflicts * CONFLICT_PAUSE_MS * 1000));
		return err;
	}
	edit->conflicts = 0;
	if (err == -EAGAIN)
		return error_set(error,
				 "nothing was changed, since other hosts wrote first %d times: "
				 "try again",
				 CONFLICTS_MAX);
	return err;
}

struct etcd_report etcd_client_report(struct etcd_client *client)
{
	struct etcd_report report;

	pthread_mutex_lock(&client->lock);
	report = client->report;
	pthread_mutex_unlock(&client->lock);
	return report;
}

struct etcd_client *etcd_client_new(const struct etcd_options *options)
{
	struct etcd_client *client = xzalloc(sizeof(*client));
	int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	must(wake_fd < 0 || curl_global_init(CURL_GLOBAL_DEFAULT) ? NULL : client);
	client->session = (struct etcd_session){ options, on_changed, client, wake_fd,
						 .is_stopping = &client->is_stopping };
	client->report.url = options->urls.items[0];
	pthread_mutex_init(&client->lock, NULL);
	pthread_cond_init(&client->job_done, NULL);
	list_init(&client->jobs);
	return client;
}

void etcd_client_listen(struct etcd_client *client, struct etcd_listener listener)
{
	vector_push(&client->listeners, listener);
	client->session.expects_keys |= listener.has_copy;
}

void etcd_client_start(struct etcd_client *client)
{
	pthread_mutex_lock(&client->lock);
	client->takes_jobs = client->has_thread = true;
	pthread_mutex_unlock(&client->lock);
	client->thread = thread_start(run, client, "etcd");
}

void etcd_client_interrupt(struct etcd_client *client)
{
	client->is_stopping = true;
	eventfd_write(client->session.wake_fd, 1);
}

void etcd_client_stop(struct etcd_client *client)
{
	etcd_client_interrupt(client);
	if (client->has_thread)
		pthread_join(client->thread, NULL);
	client->has_thread = false;
}

void etcd_client_free(struct etcd_client *client)
{
	close(client->session.wake_fd);
	vector_free(&client->listeners);
	free(client);
	curl_global_cleanup();
}
