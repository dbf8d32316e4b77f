/* The control socket. */
#include "core/env.h"
#include "lib/base/log.h"
#include "lib/host/privileges.h"

struct control_socket {
	struct env *env;
	char *path; /* NULL: the default */
	struct control *control;
};

static int check_path(const char *value, struct error *error)
{
	return control_address(&(struct sockaddr_un){ 0 }, value, error);
}

static int configure(void *self, struct error *error UNUSED)
{
	struct control_socket *socket = self;

	socket->env->socket = socket->path ? socket->path : SOCKET_DEFAULT;
	socket->env->capabilities |= capabilities_to_write(socket->path, true);
	return 0;
}

static int open_socket(void *self, struct error *error)
{
	struct control_socket *socket = self;
	struct env *env = socket->env;

	if ((env->is_controller && !socket->path) ||
	    !control_open(&socket->control, env->loop, env->socket, env_find_command, env, error))
		return 0;
	if (socket->path)
		return error_wrap(error, "--socket");
	log_warning("there is no control socket, so wirednsctl cannot reach this daemon (see "
		    "--socket): %s",
		    error->text);
	return 0;
}

static void notify(void *self, enum env_event event)
{
	struct control_socket *socket = self;

	/* A node's API may be away for long, and `status` and `bypass` must work meanwhile. */
	if (socket->control && event == (socket->env->node_name ? EVENT_STARTED : EVENT_READY))
		control_start(socket->control);
	else if (socket->control && event == EVENT_STOPPING)
		control_stop(socket->control);
}

static bool is_busy(void *self, uint64_t stage_ms UNUSED)
{
	const struct control_socket *socket = self;

	return socket->env->stop_stage == EVENT_DRAINING && socket->control &&
	       control_is_busy(socket->control);
}

static void close_socket(void *self)
{
	control_close(((struct control_socket *)self)->control);
}

#define SETTINGS struct control_socket
static const struct setting settings[] = {
	{ "socket", "PATH", "The control socket (default " SOCKET_DEFAULT ")", SET_TEXT(path),
	  .check = check_path },
	{ 0 },
};

const struct component control_component = {
	.size = sizeof(struct control_socket),
	.settings = settings,
	.configure = configure,
	.open = open_socket,
	.close = close_socket,
	.notify = notify,
	.is_busy = is_busy,
};
