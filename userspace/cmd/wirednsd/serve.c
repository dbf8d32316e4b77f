#include "cmd/wirednsd/serve.h"

#include <signal.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"

/* The sockets wait this long for the kernel path, so that a first answer means all is in place. */
#define START_TIMEOUT_MS 3000
#define POLL_MS 20

struct run {
	struct env *env;
	struct event *stop_timer;
	uint64_t delay_ms, stage_since_ms;
};

static void on_start_timeout(evutil_socket_t fd UNUSED, short events UNUSED, void *env)
{
	env_start_serving(env);
}

static void enter_stage(struct run *run, enum env_event stage)
{
	run->env->stop_stage = stage;
	run->stage_since_ms = clock_now_ms();
	env_notify(run->env, stage);
}

static void on_stop_timer(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct run *run = context;
	struct env *env = run->env;
	uint64_t stage_ms = clock_now_ms() - run->stage_since_ms;

	if ((env->stop_stage == EVENT_STOPPING && stage_ms < run->delay_ms) ||
	    env_is_busy(env, stage_ms)) {
		evtimer_add(run->stop_timer, AFTER_MS(POLL_MS));
	} else if (env->stop_stage == EVENT_DRAINING) {
		/* One more turn sends the last replies. */
		event_base_loopexit(env->loop, AFTER_MS(1));
	} else {
		enter_stage(run, env->stop_stage + 1);
		evtimer_add(run->stop_timer,
			    AFTER_MS(env->stop_stage == EVENT_FALLING_BACK ? POLL_MS : 0));
	}
}

static void on_signal(evutil_socket_t signal UNUSED, short events UNUSED, void *context)
{
	struct run *run = context;

	if (run->env->stop_stage)
		return;
	log_info("stopping");
	enter_stage(run, EVENT_STOPPING);
	on_stop_timer(-1, 0, run);
}

int serve(struct env *env, unsigned stop_delay_seconds)
{
	struct run run = { .env = env, .delay_ms = stop_delay_seconds * 1000ULL };
	struct event *term = must(evsignal_new(env->loop, SIGTERM, on_signal, &run));
	struct event *interrupt = must(evsignal_new(env->loop, SIGINT, on_signal, &run));
	struct event *start_timer = must(evtimer_new(env->loop, on_start_timeout, env));
	sigset_t stops;
	int err;

	run.stop_timer = must(evtimer_new(env->loop, on_stop_timer, &run));
	evsignal_add(term, NULL);
	evsignal_add(interrupt, NULL);
	env_start(env);
	evtimer_add(start_timer, AFTER_MS(START_TIMEOUT_MS));
	err = dispatch_measured(env->loop, &env->stalls);

	/* Freeing the events restores the default action, and a second signal would cut us short.
	 */
	sigemptyset(&stops);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGINT);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);
	event_free(term);
	event_free(interrupt);
	event_free(start_timer);
	event_free(run.stop_timer);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
