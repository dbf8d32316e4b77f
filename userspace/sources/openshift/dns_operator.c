#include "sources/openshift/dns_operator.h"

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/paths.h"
#include "sources/openshift/dns_resource.h"

#define RESOURCE_VERSION DNS_RESOURCE_GROUP "/v1"
#define RESOURCE_PATH "/apis/" RESOURCE_VERSION "/dnses"
/* A round only reads what the watches have brought. This also bounds the rate of writes. */
#define ROUND_MS 200
#define RETRY_MS 2000

struct delivery {
	struct dns_operator *to;
	struct operator_report report;
};

static int keep_object(const struct reflector_reader *reader UNUSED, json_object *object,
		       void **value, struct error *error UNUSED)
{
	*value = json_object_get(object);
	return 0;
}

static void on_object_changed(void *place, void *former UNUSED, void *object)
{
	*(json_object **)place = object;
}

/* With no `namespace`, the cluster may lack the whole kind. */
static struct watch *watch_object(struct dns_operator *self, const char *version,
				  const char *plural, const char *namespace, const char *name,
				  json_object **place)
{
	static const char *const unused_keys[] = { "managedFields", "annotations", NULL };
	AUTO_FREE char *path = collection_path(version, namespace, plural);
	AUTO_FREE char *selector = xformat("metadata.name=%s", name);
	AUTO_FREE char *label = xformat("%s/%s", plural, name);
	struct watch *watch =
		watch_start(self->thread->client,
			    &(struct watch_options){
				    .name = label,
				    .path = path,
				    .field_selector = selector,
				    .may_be_absent = !namespace,
				    .unused_keys = unused_keys,
				    .reader = { .decode = keep_object, .release = json_release },
				    .listener = { on_object_changed, NULL, (void *)place } });

	vector_push(&self->watches, watch);
	return watch;
}

static void on_written(void *context, json_object *object UNUSED,
		       const struct kube_outcome *outcome)
{
	struct operator_write *write = context;

	write->failure = (struct error){ .text = "" };
	if (outcome->succeeded) {
		log_info("--dns-operator: wrote %s", write->what);
	} else if (outcome->status != HTTP_STATUS_CONFLICT) { /* which the watch is about to mend */
		error_format(&write->failure, 0, "cannot write %s: %s", write->what,
			     outcome->error.text);
		write->not_before_ms = clock_now_ms() + RETRY_MS;
	}
}

/* Takes the body, which is NULL if there is nothing to write. */
static void send_write(struct dns_operator *self, struct operator_write *write, const char *method,
		       const char *path, json_object *body)
{
	if (!body) {
		write->failure = (struct error){ .text = "" };
		write->not_before_ms = 0;
	} else if (!write->call.request && clock_now_ms() >= write->not_before_ms) {
		kube_call(&write->call, self->thread->client, method, path, body, on_written,
			  write);
	}
	json_object_put(body);
}

static void keep_service(struct dns_operator *self, struct error *fault)
{
	const struct service_name *name = &self->settings.service;
	AUTO_FREE char *collection = collection_path("v1", name->namespace, "services");
	AUTO_FREE char *path = xformat("%s/%s", collection, name->name);
	bool exists = self->objects.service;

	send_write(self, &self->service, exists ? "PATCH" : "POST", exists ? path : collection,
		   plan_service(&self->settings, &self->objects, fault));
	if (*self->service.failure.text)
		*fault = self->service.failure;
}

static json_object *make_resource(void)
{
	json_object *resource = json_object_new_object();

	json_set_text(resource, "apiVersion", RESOURCE_VERSION);
	json_set_text(resource, "kind", DNS_RESOURCE_KIND);
	json_set_text(json_set_object(resource, "metadata"), "name", DNS_RESOURCE_NAME);
	json_set_object(resource, "spec");
	return resource;
}

static void keep_resource(struct dns_operator *self, struct error *fault)
{
	bool has_crd = watch_report(self->resource_watch).state != WATCH_ABSENT;

	if (self->objects.resource)
		send_write(self, &self->resource, "PATCH",
			   RESOURCE_PATH "/" DNS_RESOURCE_NAME "/status",
			   plan_status(&self->settings, &self->objects, fault->text));
	else
		send_write(self, &self->resource, "POST", RESOURCE_PATH,
			   has_crd ? make_resource() : NULL);
	if (!*fault->text)
		*fault = self->resource.failure;
}

/* What it cannot see may be another operator, or a managementState. */
static bool sees_everything(const struct dns_operator *self, struct error *problem)
{
	bool is_current = true;

	vector_for_each (watch, &self->watches) {
		is_current &= watch_is_current(*watch);
		if (!watch_is_current(*watch) && watch_report(*watch).failures)
			error_format(problem, 0,
				     "the controller writes nothing until it can watch %s: see "
				     "`wirednsctl status`",
				     watch_name(*watch));
	}
	return is_current;
}

/* Returns the state. */
static const char *reconcile(struct dns_operator *self, struct error *problem)
{
	if (!lease_is_held(self->lease))
		return "standby";
	if (!sees_everything(self, problem))
		return "waiting";
	if (why_operator_yields(&self->objects)) {
		error_format(problem, 0, "%s", why_operator_yields(&self->objects));
		return "yielding";
	}
	keep_service(self, problem);
	keep_resource(self, problem);
	return operator_is_unmanaged(&self->objects) ? "unmanaged" : "managed";
}

static void on_reported(void *context)
{
	AUTO_FREE struct delivery *delivery = context;
	struct problems *problems = &delivery->to->problems;

	delivery->to->state = delivery->report.state;
	problems_clear(problems);
	if (*delivery->report.problem.text)
		problems_warn(problems, 0, "%s", delivery->report.problem.text);
	problems_log(problems);
}

static void on_round(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct dns_operator *self = context;
	struct delivery delivery = { .to = self };

	delivery.report.state = reconcile(self, &delivery.report.problem);
	if (text_equal(delivery.report.state, self->reported.state) &&
	    !strcmp(delivery.report.problem.text, self->reported.problem.text))
		return;
	self->reported = delivery.report;
	mailbox_post(self->thread->outbox, on_reported, xmemdup(&delivery, sizeof(delivery)));
}

void dns_operator_start(struct dns_operator *self, struct kube_thread *thread,
			const struct lease *lease)
{
	const struct service_name *service = &self->settings.service;
	struct operator_objects *objects = &self->objects;

	self->thread = thread;
	self->lease = lease;
	self->state = "standby";
	self->problems.origin = "--dns-operator";
	self->service.what = xformat("the Service %s/%s", service->namespace, service->name);
	self->resource.what = xstrdup("the DNS resource");
	self->resource_watch = watch_object(self, RESOURCE_VERSION, "dnses", NULL,
					    DNS_RESOURCE_NAME, &objects->resource);
	watch_object(self, "v1", "services", service->namespace, service->name, &objects->service);
	watch_object(self, "apps/v1", "daemonsets", service->namespace,
		     self->settings.daemonset.name, &objects->daemonset);
	watch_object(self, "apps/v1", "deployments", OPENSHIFT_OPERATOR_NAMESPACE,
		     OPENSHIFT_OPERATOR_NAME, &objects->deployment);
	if (!self->settings.has_address) {
		watch_object(self, "config.openshift.io/v1", "networks", NULL, "cluster",
			     &objects->network);
		watch_object(self, "networking.k8s.io/v1", "servicecidrs", NULL, "kubernetes",
			     &objects->service_cidr);
	}
	self->timer = must(event_new(thread->loop, -1, EV_PERSIST, on_round, self));
	evtimer_add(self->timer, AFTER_MS(ROUND_MS));
}

void dns_operator_stop(struct dns_operator *self)
{
	if (!self->timer)
		return;
	event_free(self->timer);
	kube_call_cancel(&self->service.call);
	kube_call_cancel(&self->resource.call);
	free(self->service.what);
	free(self->resource.what);
	vector_for_each (watch, &self->watches)
		watch_free(*watch);
	vector_free(&self->watches);
	problems_clear(&self->problems);
}
