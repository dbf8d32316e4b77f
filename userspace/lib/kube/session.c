#include "lib/kube/session.h"

#include "lib/base/clock.h"

#define POLL_MS 50

struct kube_session {
	struct event_base *loop;
	struct kube_client *client;
	struct event *poll;
	const _Atomic bool *gives_up;
	json_object *reply;
	struct kube_outcome outcome;
};

/* It only makes the loop return. */
static void on_poll(evutil_socket_t fd UNUSED, short events UNUSED, void *unused UNUSED)
{
}

int kube_session_open(struct kube_session **out, const struct kube_origin *origin,
		      unsigned silence_ms, const _Atomic bool *gives_up, struct error *error)
{
	struct kube_client *client;

	if (kube_client_open(&client, origin, silence_ms, error))
		return -EINVAL;
	*out = xzalloc(sizeof(**out));
	**out = (struct kube_session){ .loop = kube_client_loop(client),
				       .client = client,
				       .gives_up = gives_up };
	(*out)->poll = must(event_new((*out)->loop, -1, EV_PERSIST, on_poll, NULL));
	evtimer_add((*out)->poll, AFTER_MS(POLL_MS));
	return 0;
}

void kube_session_close(struct kube_session *session)
{
	event_free(session->poll);
	kube_client_close(session->client);
	free(session);
}

static void on_done(void *context, json_object *object, const struct kube_outcome *outcome)
{
	struct kube_session *session = context;

	session->reply = json_object_get(object);
	session->outcome = *outcome;
}

int kube_session_call(struct kube_session *session, const char *method, const char *path,
		      json_object *body, json_object **reply, struct error *error)
{
	struct kube_call call = { 0 };

	/* So that a connection that was closed meanwhile is seen to be. */
	event_base_loop(session->loop, EVLOOP_NONBLOCK);
	session->reply = NULL;
	session->outcome = (struct kube_outcome){ .error = { .text = "wiredns is stopping" } };
	kube_call(&call, session->client, method, path, body, on_done, session);
	while (call.request && !*session->gives_up)
		event_base_loop(session->loop, EVLOOP_ONCE);
	kube_call_cancel(&call);
	if (reply)
		*reply = session->reply;
	else
		json_object_put(session->reply);
	if (session->outcome.succeeded)
		return 0;
	error_format(error, 0, "%s %.*s: %s", method, (int)strcspn(path, "?"), path,
		     session->outcome.error.text);
	if (session->outcome.status == HTTP_STATUS_CONFLICT)
		return -EBUSY;
	if (session->outcome.status == HTTP_STATUS_BAD_REQUEST ||
	    session->outcome.status == HTTP_STATUS_FORBIDDEN ||
	    session->outcome.status == HTTP_STATUS_UNPROCESSABLE)
		return -EPERM;
	return session->outcome.status == HTTP_STATUS_NOT_FOUND ? -ENOENT : -EIO;
}
