/*
 * A whole daemon in a thread. Each line goes to its control socket. A POST goes to its webhook, and
 * "API METHOD PATH BODY" to --admin.
 */
#include "selftests/fuzz/fuzz.h"

#include <unistd.h>

#include "cmd/wirednsd/daemon.h"
#include "lib/base/address.h"
#include "lib/base/file.h"
#include "lib/base/thread.h"
#include "lib/control/protocol.h"

#define SOCKET "/run/fuzz.sock"
#define WEBHOOK "127.0.0.1:8888"
#define POST "POST "
#define ADMIN "127.0.0.1:8082"
#define API "API "
#define TOKEN "0123456789abcdef"
#define TOKEN_FILE "/run/fuzz.token"

static void *run_daemon(void *context UNUSED)
{
	static char *flags[] = { "wirednsd",
				 "--socket",
				 SOCKET,
				 "--state-dir=/run/fuzz",
				 "--pin-dir=/sys/fs/bpf/fuzz",
				 "--upstream=127.0.0.9",
				 "--zone=z.test",
				 "--webhook",
				 WEBHOOK,
				 "--admin",
				 ADMIN,
				 "--admin-token-file",
				 TOKEN_FILE,
				 NULL };

	daemon_main(ARRAY_SIZE(flags) - 1, flags);
	abort();
}

static void start_daemon(void)
{
	struct error error;
	int fd;

	/* Its commands attach to links. */
	must_hold(getenv("WIREDNS_SANDBOX"));
	must_hold(!file_replace(TOKEN_FILE, TOKEN, strlen(TOKEN), &error));
	thread_start(run_daemon, NULL, "daemon");
	while ((fd = control_connect(SOCKET, &error)) < 0)
		usleep(1000);
	close(fd);
}

/* Returns the whole reply. */
static char *exchange(int fd, const char *request)
{
	byte_vector reply = { 0 };
	struct error error;

	must_hold(fd >= 0 && write(fd, request, strlen(request)) > 0);
	must_hold(!file_read_fd(fd, SIZE_MAX - 1, &reply, &error) || reply.count);
	vector_push(&reply, 0);
	close(fd);
	return (char *)reply.items;
}

static void ask_control(const char *line)
{
	char *request = xformat("%s\n", line), *reply;
	struct error error;
	json_object *json;

	reply = exchange(control_connect(SOCKET, &error), request);
	json = json_parse(reply, NULL, NULL);
	must_hold(json_object_object_get_ex(json, "result", NULL) || json_get_text(json, "error"));
	json_object_put(json);
	free(reply);
	free(request);
}

static void ask_http(const char *server, const char *target, const char *body)
{
	char *request = xformat("%s HTTP/1.1\r\nHost: %s\r\nX-Auth-Token: " TOKEN
				"\r\nContent-Type: application/json\r\nConnection: close"
				"\r\nContent-Length: %zu\r\n\r\n%s",
				target, server, strlen(body), body),
	     *reply;
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	union sockaddr_any address;
	struct error error;

	must_hold(!sockaddr_parse(server, 0, &address, &error));
	must_hold(fd >= 0 && !connect(fd, &address.any, sockaddr_size(&address)));
	reply = exchange(fd, request);
	must_hold(!strncmp(reply, "HTTP/1.1 ", 9));
	free(reply);
	free(request);
}

static void ask_webhook(const char *body)
{
	ask_http(WEBHOOK, *body == '[' ? "POST /adjustendpoints" : "POST /records", body);
}

static void ask_api(const char *line)
{
	const char *path = strchrnul(line, ' '), *body = *path ? strchrnul(path + 1, ' ') : path;
	char *target = xformat("%.*s", (int)(body - line), line);

	/* That would be another request than the one that we wait for. */
	if (*line != ' ' && *path && !strchr(target, '\r'))
		ask_http(ADMIN, target, body);
	free(target);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool is_started;
	char *text = text_of(data, size), *rest = text;

	if (!is_started)
		start_daemon();
	is_started = true;
	for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
		if (!strncmp(line, POST, strlen(POST)))
			ask_webhook(line + strlen(POST));
		else if (!strncmp(line, API, strlen(API)))
			ask_api(line + strlen(API));
		else
			ask_control(line);
	}
	free(text);
	return 0;
}
