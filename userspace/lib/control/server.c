#include "lib/control/server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/acceptor.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/list.h"
#include "lib/base/text.h"

#define CALLS_MAX 256
#define CLIENT_TIMEOUT_MS 10000

struct control {
	struct event_base *loop;
	command_finder *find;
	void *context;
	char *path;
	int listener; /* until the acceptor has it */
	struct acceptor *acceptor;
	struct list calls, queue;
	size_t call_count;
	struct call *changing;
	struct event *next_change;
	bool is_stopped;
};

struct call {
	struct list of_control, of_queue;
	struct control *control;
	struct bufferevent *stream;
	json_object *request;
	struct bound_command bound;
	json_object *warnings; /* NULL: there are none */

	/* In place of `control` and `stream`: */
	void *reply_context;
	call_reply_fn *reply;
};

static void call_free(struct call *call)
{
	call->control->call_count--;
	list_remove(&call->of_control);
	list_remove(&call->of_queue);
	bufferevent_free(call->stream);
	json_object_put(call->request);
	free(call);
}

static void on_replied(struct bufferevent *stream UNUSED, void *call)
{
	call_free(call);
}

static void on_hangup(struct bufferevent *stream UNUSED, short events UNUSED, void *call)
{
	call_free(call);
}

static void send_reply(struct call *call, json_object *reply)
{
	struct control *control = call->control;
	const char *text;

	json_object_put(call->warnings);
	if (!control) {
		call->reply(call->reply_context, reply);
		json_object_put(call->request);
		free(call);
		return;
	}
	text = json_format(reply, false);
	if (control->changing == call) {
		control->changing = NULL;
		event_active(control->next_change, 0, 0);
	}
	bufferevent_disable(call->stream, EV_READ);
	bufferevent_setcb(call->stream, NULL, on_replied, on_hangup, call);
	bufferevent_write(call->stream, text, strlen(text));
	bufferevent_write(call->stream, "\n", 1);
	json_object_put(reply);
}

void call_warn(struct call *call, const char *text)
{
	AUTO_FREE char *safe = text_printable(text);

	if (!call->warnings)
		call->warnings = json_object_new_array();
	json_append_text(call->warnings, safe);
}

void call_succeed_page(struct call *call, json_object *result, uint64_t cursor)
{
	json_object *reply = json_object_new_object();

	json_object_object_add(reply, "result", result);
	json_share(reply, "warnings", call->warnings);
	if (cursor)
		json_set_number(reply, "cursor", cursor);
	send_reply(call, reply);
}

void call_succeed(struct call *call, json_object *result)
{
	call_succeed_page(call, result, 0);
}

void call_done(void *call)
{
	call_succeed(call, NULL);
}

static void send_error(struct call *call, const char *text, const char *field)
{
	json_object *reply = json_object_new_object();
	AUTO_FREE char *safe = text_printable(text);

	json_set_text(reply, "error", safe);
	if (field)
		json_set_text(reply, "field", field);
	send_reply(call, reply);
}

void call_fail(struct call *call, const char *format, ...)
{
	va_list arguments;
	AUTO_FREE char *text = NULL;

	va_start(arguments, format);
	text = xvformat(format, arguments);
	va_end(arguments);
	send_error(call, text, NULL);
}

void call_fail_with(struct call *call, const struct error *error)
{
	send_error(call, error->text, error->field);
}

const char *call_argument(const struct call *call, const char *name)
{
	return json_get_text(json_get(call->request, "arguments"), name);
}

json_object *call_arguments(const struct call *call)
{
	return json_get(call->request, "arguments");
}

const struct command *call_command(const struct call *call)
{
	return call->bound.command;
}

uint64_t call_cursor(const struct call *call)
{
	return json_get_number(json_get(call->request, "arguments"), "cursor");
}

void *call_self(const struct call *call)
{
	return call->bound.self;
}

static void run(struct call *call)
{
	call->bound.command->run(call->bound.self, call);
}

void call_directly(struct bound_command bound, json_object *request, call_reply_fn *done,
		   void *context)
{
	struct call call = {
		.request = request, .bound = bound, .reply = done, .reply_context = context
	};

	run(xmemdup(&call, sizeof(call)));
}

static void run_next_change(evutil_socket_t fd UNUSED, short events UNUSED, void *context)
{
	struct control *control = context;

	if (control->changing || list_is_empty(&control->queue))
		return;
	control->changing = container_of(list_shift(&control->queue), struct call, of_queue);
	if (control->is_stopped)
		call_fail(control->changing, "wirednsd is stopping, so nothing was changed");
	else
		run(control->changing);
}

static void dispatch(struct call *call)
{
	const char *name = json_get_text(call->request, "command");
	struct control *control = call->control;

	call->bound = control->find(control->context, name);
	if (!name) {
		call_fail(call, "the request is not a JSON object with a command");
	} else if (!call->bound.command) {
		call_fail(call,
			  "wirednsd " WIREDNS_VERSION " has no command \"%.64s\". If it is older "
			  "than wirednsctl, upgrade or restart it",
			  name);
	} else if (call->bound.command->changes_state) {
		list_append(&control->queue, &call->of_queue);
		event_active(control->next_change, 0, 0);
	} else {
		run(call);
	}
}

static void on_request(struct bufferevent *stream, void *context)
{
	struct evbuffer *input = bufferevent_get_input(stream);
	AUTO_FREE char *line = evbuffer_readln(input, NULL, EVBUFFER_EOL_LF);
	struct call *call = context;

	if (!line) {
		if (evbuffer_get_length(input) > REQUEST_MAX)
			call_fail(call, "the request is longer than %d bytes", REQUEST_MAX);
		return;
	}
	/* With no events, nothing can free the call while its command runs. */
	bufferevent_disable(stream, EV_READ);
	call->request = json_parse(line, NULL, NULL);
	dispatch(call);
}

/* The file's mode says the same, but a copy of it in a container may not. */
static bool is_owner(int fd)
{
	struct ucred peer;

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	       (peer.uid == 0 || peer.uid == geteuid());
}

static void on_accept(void *context, int fd, const struct sockaddr *peer UNUSED)
{
	struct control *control = context;
	struct call *call;

	if (control->call_count >= CALLS_MAX || !is_owner(fd)) {
		close(fd);
		return;
	}
	call = xzalloc(sizeof(*call));
	call->control = control;
	call->stream = must(bufferevent_socket_new(control->loop, fd, BEV_OPT_CLOSE_ON_FREE));
	control->call_count++;
	list_append(&control->calls, &call->of_control);
	bufferevent_setcb(call->stream, on_request, NULL, on_hangup, call);
	bufferevent_set_timeouts(call->stream, AFTER_MS(CLIENT_TIMEOUT_MS),
				 AFTER_MS(CLIENT_TIMEOUT_MS));
	bufferevent_enable(call->stream, EV_READ);
}

/* A killed daemon leaves its socket behind. */
static int clear_path(const char *path, struct error *error)
{
	AUTO_FREE char *folder = path_parent(path);
	int fd, err = folder_make(folder, 0755, error);
	struct stat status;

	if (err || lstat(path, &status))
		return err;
	if (!S_ISSOCK(status.st_mode))
		return error_set(
			error,
			"%s exists, and is not a socket. Remove it, or choose another --socket",
			path);
	fd = control_connect(path, error);
	if (fd == -ECONNREFUSED)
		return unlink(path) ? error_system(error, errno, "cannot remove %s", path) : 0;
	if (fd < 0)
		return fd;
	close(fd);
	return error_set(
		error,
		"%s is in use by another wirednsd. Stop that one, or choose another --socket",
		path);
}

static int open_listener(const char *path, struct error *error)
{
	struct sockaddr_un address;
	int fd, err = control_address(&address, path, error);

	if (err || (err = clear_path(path, error)))
		return err;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	/* Linux gives the file the mode that the socket has before it is bound. */
	if (fd >= 0 && !fchmod(fd, 0600) &&
	    !bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, CALLS_MAX))
		return fd;
	err = error_system(error, errno, "cannot listen on %s", path);
	if (fd >= 0)
		close(fd);
	return err;
}

int control_open(struct control **out, struct event_base *loop, const char *path,
		 command_finder *find, void *context, struct error *error)
{
	int fd = open_listener(path, error);
	struct control *control;

	if (fd < 0)
		return fd;
	*out = control = xzalloc(sizeof(*control));
	control->loop = loop;
	control->find = find;
	control->context = context;
	control->path = xstrdup(path);
	control->listener = fd;
	control->next_change = must(event_new(loop, -1, 0, run_next_change, control));
	list_init(&control->calls);
	list_init(&control->queue);
	return 0;
}

void control_start(struct control *control)
{
	control->acceptor = acceptor_new(control->loop, control->listener, on_accept, control);
}

void control_stop(struct control *control)
{
	if (control->is_stopped)
		return;
	control->is_stopped = true;
	unlink(control->path);
	if (control->acceptor)
		acceptor_free(control->acceptor);
	else
		close(control->listener);
}

bool control_is_busy(const struct control *control)
{
	return control->changing || !list_is_empty(&control->queue);
}

void control_close(struct control *control)
{
	if (!control)
		return;
	control_stop(control);
	list_for_each (member, &control->calls)
		call_free(container_of(member, struct call, of_control));
	event_free(control->next_change);
	free(control->path);
	free(control);
}
