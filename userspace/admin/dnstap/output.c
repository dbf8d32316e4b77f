#include "admin/dnstap/output.h"

#include "admin/dnstap/frame_stream.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/thread.h"

#define GATHER_MS 10 /* so that a write takes many queries */
#define RETRY_MS 250
#define IDLE_CHECK_MS 1000
#define STOP_MS 1000

struct dnstap_output {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;

	/* Under the lock: */
	byte_vector queue;
	bool is_idle, is_stopping;
	struct dnstap_report report;

	/* The thread's own: */
	struct frame_stream stream;
	byte_vector batch;
};

static struct timespec time_after(clockid_t clock, uint64_t ms)
{
	uint64_t ns = clock_read_ns(clock) + ms * NS_PER_MS;

	return (struct timespec){ (time_t)(ns / (1000 * NS_PER_MS)),
				  (long)(ns % (1000 * NS_PER_MS)) };
}

/* With the lock held. A stop ends the wait, and so does a frame while `is_idle`. */
static void wait_ms(struct dnstap_output *output, uint64_t ms)
{
	struct timespec until = time_after(CLOCK_MONOTONIC, ms);

	if (!output->is_stopping)
		pthread_cond_clockwait(&output->changed, &output->lock, CLOCK_MONOTONIC, &until);
}

/* Waits for its turn, and refills an empty batch. Returns false if this is the last round. */
static bool take_batch(struct dnstap_output *output)
{
	byte_vector spare = output->batch;
	bool goes_on;

	pthread_mutex_lock(&output->lock);
	output->is_idle = output->report.is_up && !output->queue.count;
	if (output->is_idle)
		wait_ms(output, IDLE_CHECK_MS);
	output->is_idle = false;
	wait_ms(output, output->report.is_up ? GATHER_MS : RETRY_MS);
	if (!spare.count) {
		output->batch = output->queue;
		output->queue = spare;
	}
	goes_on = !output->is_stopping || (output->queue.count && output->report.is_up);
	pthread_mutex_unlock(&output->lock);
	return goes_on;
}

static void write_batch(struct dnstap_output *output)
{
	struct dnstap_report report = dnstap_output_report(output);
	struct error former = report.error;

	*report.error.text = '\0';
	report.is_up = !frame_stream_open(&output->stream, &report.error) &&
		       !frame_stream_write(&output->stream, &output->batch, &report.written,
					   &report.error);
	if (!report.is_up && strcmp(former.text, report.error.text) != 0)
		log_warning("dnstap: %s", report.error.text);
	else if (report.is_up && *former.text)
		log_info("dnstap: writing to %s", output->stream.path);
	pthread_mutex_lock(&output->lock);
	output->report = report;
	pthread_mutex_unlock(&output->lock);
}

static void *run(void *argument)
{
	struct dnstap_output *output = argument;

	do
		write_batch(output);
	while (take_batch(output));
	write_batch(output);
	frame_stream_close(&output->stream);
	return NULL;
}

struct dnstap_output *dnstap_output_start(const char *path, bool is_socket, uint64_t file_max)
{
	struct dnstap_output *output = xzalloc(sizeof(*output));

	pthread_mutex_init(&output->lock, NULL);
	pthread_cond_init(&output->changed, NULL);
	output->stream.path = xstrdup(path);
	output->stream.is_socket = is_socket;
	output->stream.file_max = file_max;
	output->stream.give_up_ms = UINT64_MAX;
	output->stream.fd = -1;
	output->thread = thread_start(run, output, "dnstap");
	return output;
}

void dnstap_output_stop(struct dnstap_output *output)
{
	struct timespec until = time_after(CLOCK_REALTIME, 2ULL * STOP_MS);

	output->stream.give_up_ms = clock_now_ms() + STOP_MS;
	pthread_mutex_lock(&output->lock);
	output->is_stopping = true;
	pthread_cond_signal(&output->changed);
	pthread_mutex_unlock(&output->lock);
	/* A write to a disk that hangs cannot be ended, so the thread keeps its memory. */
	if (pthread_timedjoin_np(output->thread, NULL, &until)) {
		log_warning("dnstap: a write to %s is stuck, so the daemon stops without waiting "
			    "for it",
			    output->stream.path);
		return;
	}
	if (output->batch.count || output->queue.count)
		log_warning("dnstap: the last %zu bytes were not written",
			    output->batch.count + output->queue.count);
	vector_free(&output->batch);
	vector_free(&output->queue);
	free(output->stream.path);
	pthread_cond_destroy(&output->changed);
	pthread_mutex_destroy(&output->lock);
	free(output);
}

bool dnstap_output_add(struct dnstap_output *output, const byte_vector *frames)
{
	bool has_room;

	pthread_mutex_lock(&output->lock);
	has_room = output->queue.count + frames->count <= DNSTAP_QUEUE_BYTES;
	if (has_room)
		vector_append(&output->queue, frames->items, frames->count);
	if (output->is_idle)
		pthread_cond_signal(&output->changed);
	pthread_mutex_unlock(&output->lock);
	return has_room;
}

struct dnstap_report dnstap_output_report(struct dnstap_output *output)
{
	struct dnstap_report report;

	pthread_mutex_lock(&output->lock);
	report = output->report;
	pthread_mutex_unlock(&output->lock);
	return report;
}
