/* The controller in the place of OpenShift's DNS operator. It works in the API's thread. */
#pragma once

#include "core/store/problems.h"
#include "lib/kube/lease.h"
#include "lib/kube/thread.h"
#include "lib/kube/watch.h"
#include "sources/openshift/operator_plan.h"

/* Each object has one write under way at most. */
struct operator_write {
	struct kube_call call;
	char *what;
	uint64_t not_before_ms;
	struct error failure; /* empty unless the last one failed */
};

struct operator_report {
	const char *state; /* a static text */
	struct error problem;
};

struct dns_operator {
	struct operator_settings settings;

	/* The main loop's: */
	const char *state; /* NULL until it is started */
	struct problems problems;

	struct kube_thread *thread;
	const struct lease *lease;
	VECTOR(struct watch *) watches;
	struct watch *resource_watch;
	struct operator_objects objects; /* the watches own them */
	struct event *timer;
	struct operator_write service, resource;
	struct operator_report reported;
};

void dns_operator_start(struct dns_operator *self, struct kube_thread *thread,
			const struct lease *lease);
void dns_operator_stop(struct dns_operator *self);
