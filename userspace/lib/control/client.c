#include "lib/control/protocol.h"

#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/file.h"

#define REPLY_MAX (1UL << 30)
#define TIMEOUT_SECONDS 30

int control_address(struct sockaddr_un *address, const char *path, struct error *error)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (strlen(path) >= sizeof(address->sun_path))
		return error_set(error, "the socket's path %s is longer than %zu bytes", path,
				 sizeof(address->sun_path) - 1);
	memcpy(address->sun_path, path, strlen(path));
	return 0;
}

int control_connect(const char *path, struct error *error)
{
	const struct timeval timeout = { .tv_sec = TIMEOUT_SECONDS };
	struct sockaddr_un address;
	int err = control_address(&address, path, error), fd;

	if (err)
		return err;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return error_system(error, errno, "cannot open a socket");
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	err = error_system(error, errno, "cannot reach wirednsd at %s", path);
	close(fd);
	return err;
}

static void send_request(int fd, const char *command, json_object *arguments)
{
	AUTO_PUT json_object *request = json_object_new_object();
	AUTO_FREE char *line = NULL;

	json_set_text(request, "command", command);
	json_object_object_add(request, "arguments", json_object_get(arguments));
	line = xformat("%s\n", json_format_exact(request, false));
	/* If this fails, the daemon's reply, or the lack of one, says why. */
	for (ssize_t done = 0, sent = 0; line[done] && sent >= 0; done += sent > 0 ? sent : 0)
		sent = send(fd, line + done, strlen(line + done), MSG_NOSIGNAL);
}

static int add_advice(int err, struct error *error)
{
	struct error cause = *error;

	if (err == -ENOENT || err == -ECONNREFUSED)
		error_format(error, 0, "%s. Start the daemon, or name its socket with --socket",
			     cause.text);
	else if (err == -EACCES)
		error_format(error, 0, "%s. Run this as root, or as the daemon's user", cause.text);
	return err;
}

int control_ask(const char *path, const char *command, json_object *arguments, json_object **reply,
		struct error *error)
{
	int err, fd = control_connect(path, error);
	AUTO_VECTOR byte_vector text = { 0 };

	*reply = NULL;
	if (fd < 0)
		return add_advice(fd, error);
	send_request(fd, command, arguments);
	err = file_read_fd(fd, REPLY_MAX, &text, error);
	close(fd);
	vector_push(&text, 0);
	*reply = json_parse((char *)text.items, NULL, NULL);

	if (json_get_text(*reply, "error"))
		return error_set(error, "%s", json_get_text(*reply, "error"));
	if (json_object_object_get_ex(*reply, "result", NULL))
		return 0;
	if (err == -EAGAIN)
		return error_set(error,
				 "wirednsd did not reply within %d seconds. It may still carry the "
				 "command out",
				 TIMEOUT_SECONDS);
	return error_set(error,
			 "wirednsd closed the connection with no reply. It may have stopped, so "
			 "see its log; and it serves only root and its own user");
}
