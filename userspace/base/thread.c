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
