/* Prints a name's addresses, as c-ares finds them. */
#include <ares.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/select.h>

static void print(void *context, int status, int timeouts, struct ares_addrinfo *found)
{
	char text[NI_MAXHOST];

	(void)context;
	if (status || timeouts) {
		puts(status == ARES_ENOTFOUND ? "not-found" : ares_strerror(status));
		return;
	}
	for (const struct ares_addrinfo_node *one = found->nodes; one; one = one->ai_next) {
		if (!getnameinfo(one->ai_addr, one->ai_addrlen, text, sizeof(text), NULL, 0,
				 NI_NUMERICHOST))
			puts(text);
	}
	ares_freeaddrinfo(found);
}

int main(int argc, char **argv)
{
	struct ares_addrinfo_hints hints = { .ai_socktype = SOCK_STREAM };
	ares_channel channel;

	if (argc != 2 || ares_init(&channel))
		return 1;
	ares_getaddrinfo(channel, argv[1], NULL, &hints, print, NULL);
	for (;;) {
		fd_set readable = { 0 }, writable = { 0 };
		int count = ares_fds(channel, &readable, &writable);
		struct timeval wait;

		if (!count)
			break;
		select(count, &readable, &writable, NULL, ares_timeout(channel, NULL, &wait));
		ares_process(channel, &readable, &writable);
	}
	ares_destroy(channel);
	return 0;
}
