/* Prints a name's addresses, as the C library that it is linked with finds them. */
#include <netdb.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	int err = argc == 2 ? getaddrinfo(argv[1], NULL, &hints, &found) : EAI_FAIL;
	char text[NI_MAXHOST];

	if (err) {
		puts(err == EAI_NONAME ? "not-found" : gai_strerror(err));
		return 0;
	}
	for (const struct addrinfo *one = found; one; one = one->ai_next) {
		if (!getnameinfo(one->ai_addr, one->ai_addrlen, text, sizeof(text), NULL, 0,
				 NI_NUMERICHOST))
			puts(text);
	}
	freeaddrinfo(found);
	return 0;
}
