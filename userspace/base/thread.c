#include "base/thread.h"

#include <signal.h>

#include "base/alloc.h"

pthread_t thread_start(void *(*run)(void *argument), void *argument, const char *name)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	must(pthread_create(&thread, NULL, run, argument) ? NULL : &thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_setname_np(thread, name);
	return thread;
}

static void *dispatch(void *loop)
{
	event_base_dispatch(loop);
	return NULL;
}

pthread_t thread_start_loop(struct event_base *loop, const char *name)
{
	return thread_start(dispatch, loop, name);
}

static void break_loop(void *loop)
{
	event_base_loopbreak(loop);
}

void thread_stop_loop(pthread_t thread, struct event_base *loop, struct mailbox *inbox)
{
	mailbox_post(inbox, break_loop, loop);
	pthread_join(thread, NULL);
}
