#pragma once

#include <pthread.h>

/* With every signal blocked: they are the main loop's, and would abort the BPF verifier's run. */
pthread_t thread_start(void *(*run)(void *argument), void *argument, const char *name);
