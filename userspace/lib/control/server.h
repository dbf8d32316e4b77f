/* The daemon's end of the control socket. Only its owner may use it. */
#pragma once

#include <event2/event.h>

#include "lib/control/command.h"
#include "lib/control/protocol.h"

struct control;

struct bound_command {
	const struct command *command; /* NULL: there is none */
	void *self;
};

typedef struct bound_command command_finder(void *context, const char *name);

/* Clients wait until control_start(). */
MUST_CHECK int control_open(struct control **control, struct event_base *loop, const char *path,
			    command_finder *find, void *context, struct error *error);
void control_start(struct control *control);
/* Takes no more requests, and fails those that have not started. */
void control_stop(struct control *control);
bool control_is_busy(const struct control *control);
/* It must not be busy. */
void control_close(struct control *control);

/* Takes the reply, which is as protocol.h has it. */
typedef void call_reply_fn(void *context, json_object *reply);

/* Runs a command that changes nothing, with no socket. It takes the request. */
void call_directly(struct bound_command bound, json_object *request, call_reply_fn *done,
		   void *context);

/* NULL if the request has none. */
const char *call_argument(const struct call *call, const char *name);
/* All of them, or NULL. */
json_object *call_arguments(const struct call *call);
const struct command *call_command(const struct call *call);
uint64_t call_cursor(const struct call *call);
void *call_self(const struct call *call);

/* Tells of something that the command asked for and that is not served, if it goes on to succeed.
 */
void call_warn(struct call *call, const char *text);

/* Each of these ends the call, and takes the result. A cursor of 0 means the last page. */
void call_succeed(struct call *call, json_object *result);
void call_succeed_page(struct call *call, json_object *result, uint64_t cursor);
void call_done(void *call); /* as a callback, with no result */
void call_fail(struct call *call, const char *format, ...) PRINTF_LIKE(2);
void call_fail_with(struct call *call, const struct error *error);
