#include "lib/host/systemd.h"

#include <fcntl.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/log.h"

#define FIRST_PASSED_FD 3
#define MESSAGE_SIZE_MAX 1024

/* `passed` may be -1. */
static bool send_message(char *text, int passed, int flags)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(passed))] = { 0 };
	struct msghdr message = { .msg_name = &address,
				  .msg_iov = &(struct iovec){ text, strlen(text) },
				  .msg_iovlen = 1 };
	AUTO_CLOSE int fd = -1;

	if (!path || !*path || strlen(path) >= sizeof(address.sun_path))
		return true;
	memcpy(address.sun_path, path, strlen(path));
	if (*path == '@')
		*address.sun_path = 0; /* in the abstract namespace */
	message.msg_namelen = offsetof(struct sockaddr_un, sun_path) + strlen(path);
	if (passed >= 0) {
		struct cmsghdr *header = (struct cmsghdr *)control;

		*header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(passed)),
					    .cmsg_level = SOL_SOCKET,
					    .cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(header), &passed, sizeof(passed));
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
	}
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	return sendmsg(fd, &message, flags | MSG_NOSIGNAL) >= 0;
}

bool systemd_notify(const char *format, ...)
{
	char text[MESSAGE_SIZE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return send_message(text, -1, MSG_DONTWAIT);
}

static uint64_t number_in(const char *variable)
{
	const char *text = getenv(variable);

	return text ? strtoull(text, NULL, 10) : 0;
}

uint64_t systemd_watchdog_ms(void)
{
	uint64_t pid = number_in("WATCHDOG_PID");

	return !pid || pid == (uint64_t)getpid() ? number_in("WATCHDOG_USEC") / 1000 : 0;
}

void systemd_store(const char *name, int fd)
{
	AUTO_FREE char *text = xformat("FDSTORE=1\nFDNAME=%s", name);

	if (!send_message(text, fd, 0))
		log_warning("systemd does not keep %s across a restart: %s", name, strerror(errno));
}

stored_descriptors systemd_receive(void)
{
	const char *names = getenv("LISTEN_FDNAMES");
	stored_descriptors stored = { 0 };

	if (!names || number_in("LISTEN_PID") != (uint64_t)getpid())
		return stored;
	for (int fd = FIRST_PASSED_FD; *names && stored.count < number_in("LISTEN_FDS"); fd++) {
		size_t length = strcspn(names, ":");

		fcntl(fd, F_SETFD, FD_CLOEXEC);
		fcntl(fd, F_SETFL, O_NONBLOCK);
		vector_push(&stored,
			    (struct stored_descriptor){ must(strndup(names, length)), fd });
		names += length + !!names[length];
	}
	return stored;
}

int systemd_take(stored_descriptors *stored, const char *name)
{
	vector_for_each (each, stored) {
		int fd = each->fd;

		if (fd >= 0 && !strcmp(each->name, name)) {
			each->fd = -1;
			return fd;
		}
	}
	return -1;
}

size_t systemd_discard(stored_descriptors *stored)
{
	size_t count = 0;

	vector_for_each (each, stored) {
		AUTO_FREE char *text = xformat("FDSTOREREMOVE=1\nFDNAME=%s", each->name);

		if (each->fd >= 0) {
			close(each->fd);
			send_message(text, -1, 0);
			count++;
		}
		free(each->name);
	}
	vector_free(stored);
	return count;
}
