/* Requests that block, for a thread that has nothing else to do meanwhile. */
#pragma once

#include "lib/kube/call.h"

struct kube_session;

/* A request fails soon after `*gives_up` turns true. It and `origin` must stay in place. */
MUST_CHECK int kube_session_open(struct kube_session **session, const struct kube_origin *origin,
				 unsigned silence_ms, const _Atomic bool *gives_up,
				 struct error *error);
void kube_session_close(struct kube_session *session);

/* As kube_call(). The caller owns `*reply`; `reply` may be NULL. A 404 gives -ENOENT, a 409
 * -EBUSY, and a refusal by a role, a schema or an admission policy -EPERM. */
MUST_CHECK int kube_session_call(struct kube_session *session, const char *method, const char *path,
				 json_object *body, json_object **reply, struct error *error);
