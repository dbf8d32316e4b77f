/*
 * usage: flood rate|latency FRAMES IFACE SECONDS
 *
 * `rate` sends as fast as a packet socket can, and counts the replies. `latency` asks one query at
 * a time. FRAMES has `struct query`s: IPv4 frames, whose DNS ID is their place in the file.
 */
#include <linux/filter.h>
#include <linux/sock_diag.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <stdio.h>
#include <unistd.h>

#include "headers/dns.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/dns/wire.h"

#define BATCH 64
#define FIRST_PORT 40000
#define PORTS 8
/* One reply in so many is read and checked. The kernel counts the rest, and drops them. */
#define CHECKED_SHARE 64
#define MESSAGE_AT 42
#define ANY_COUNT 0xff

struct query {
	uint8_t frame[189];
	uint8_t length, rcode, answers;
};

struct run {
	const struct query *queries;
	size_t count;
	uint64_t until_ns, sent, answered, wrong;
};

static int or_die(long result, const char *what)
{
	if (result >= 0)
		return (int)result;
	perror(what);
	exit(EXIT_FAILURE);
}

static void check(struct run *run, const uint8_t *reply, ssize_t size)
{
	const struct query *query = size >= DNS_HEADER_SIZE && wire_get_u16(reply) < run->count
					    ? &run->queries[wire_get_u16(reply)]
					    : NULL;

	run->answered++;
	run->wrong +=
		!query || !(wire_get_u16(reply + 2) & DNS_FLAG_QR) ||
		(query->answers != ANY_COUNT && ((reply[3] & DNS_RCODE_MASK) != query->rcode ||
						 wire_get_u16(reply + 6) != query->answers));
}

static int open_receiver(uint16_t port)
{
	struct sock_filter sample[] = {
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 8),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CHECKED_SHARE - 1, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 0), BPF_STMT(BPF_RET | BPF_K, UINT16_MAX)
	};
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
	int fd = or_die(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0), "socket");

	or_die(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER,
			  &(struct sock_fprog){ ARRAY_SIZE(sample), sample },
			  sizeof(struct sock_fprog)),
	       "filter");
	or_die(bind(fd, (struct sockaddr *)&address, sizeof(address)), "bind");
	return fd;
}

static void drain(struct run *run, const int *receivers)
{
	uint8_t reply[DNS_PLAIN_UDP_MAX];

	for (int i = 0; i < PORTS; i++) {
		for (ssize_t size; (size = recv(receivers[i], reply, sizeof(reply), 0)) >= 0;)
			check(run, reply, size);
	}
}

static void measure_rate(struct run *run, const char *link)
{
	struct sockaddr_ll flow = { .sll_family = AF_PACKET,
				    .sll_ifindex = (int)if_nametoindex(link) };
	int sender = or_die(socket(AF_PACKET, SOCK_RAW, 0), "packet socket"), receivers[PORTS];
	struct mmsghdr messages[BATCH];
	struct iovec frames[BATCH];

	or_die(bind(sender, (struct sockaddr *)&flow, sizeof(flow)), link);
	for (int i = 0; i < PORTS; i++)
		receivers[i] = open_receiver(FIRST_PORT + i);
	for (unsigned batch = 1; clock_read_ns(CLOCK_MONOTONIC) < run->until_ns; batch++) {
		int sent;

		for (size_t i = 0; i < BATCH; i++) {
			const struct query *query = &run->queries[(run->sent + i) % run->count];

			frames[i] = (struct iovec){ (void *)query->frame, query->length };
			messages[i].msg_hdr =
				(struct msghdr){ .msg_iov = &frames[i], .msg_iovlen = 1 };
		}
		sent = sendmmsg(sender, messages, BATCH, 0);
		run->sent += sent > 0 ? (unsigned)sent : 0;
		if (batch % CHECKED_SHARE == 0)
			drain(run, receivers);
	}
	drain(run, receivers);
	for (int i = 0; i < PORTS; i++) {
		uint32_t figures[SK_MEMINFO_VARS];

		or_die(getsockopt(receivers[i], SOL_SOCKET, SO_MEMINFO, figures,
				  &(socklen_t){ sizeof(figures) }),
		       "SO_MEMINFO");
		run->answered += figures[SK_MEMINFO_DROPS];
	}
}

static int by_size(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static double percentile_us(const uint64_t *sorted, size_t count, unsigned percent)
{
	size_t at = count * percent / 100;

	return (double)sorted[at] / 1000;
}

/* No query is asked twice, so a miss stays one. */
static void measure_latency(struct run *run)
{
	struct sockaddr_in server = { .sin_family = AF_INET };
	int fd = or_die(socket(AF_INET, SOCK_DGRAM, 0), "socket");
	uint64_t *times = xzalloc(run->count * sizeof(*times)), now = 0;
	uint8_t reply[DNS_PLAIN_UDP_MAX];

	memcpy(&server.sin_addr, run->queries->frame + 30, sizeof(server.sin_addr));
	memcpy(&server.sin_port, run->queries->frame + 36, sizeof(server.sin_port));
	or_die(connect(fd, (struct sockaddr *)&server, sizeof(server)), "connect");
	or_die(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_usec = 500000 },
			  sizeof(struct timeval)),
	       "timeout");
	while (run->sent < run->count && now < run->until_ns) {
		const struct query *query = &run->queries[run->sent++];
		uint64_t started = clock_read_ns(CLOCK_MONOTONIC);
		ssize_t size;

		or_die(send(fd, query->frame + MESSAGE_AT, query->length - MESSAGE_AT, 0), "send");
		size = recv(fd, reply, sizeof(reply), 0);
		now = clock_read_ns(CLOCK_MONOTONIC);
		times[run->answered] = now - started;
		if (size >= 0)
			check(run, reply, size);
	}
	qsort(times, run->answered, sizeof(*times), by_size);
	printf("\"p50_us\": %.3f, \"p99_us\": %.3f, ", percentile_us(times, run->answered, 50),
	       percentile_us(times, run->answered, 99));
	free(times);
}

int main(int argc, char **argv)
{
	struct error error = { .text = "usage: flood rate|latency FRAMES IFACE SECONDS" };
	byte_vector file = { 0 };
	uint64_t started;
	struct run run;

	if (argc != 5 || file_read(argv[2], sizeof(struct query) << 16, &file, &error) ||
	    file.count < sizeof(struct query)) {
		fprintf(stderr, "%s\n", error.text);
		return EXIT_FAILURE;
	}
	started = clock_read_ns(CLOCK_MONOTONIC);
	run = (struct run){ (const struct query *)file.items, file.count / sizeof(struct query),
			    .until_ns = started + (uint64_t)(strtod(argv[4], NULL) * 1e9) };
	putchar('{');
	if (!strcmp(argv[1], "rate"))
		measure_rate(&run, argv[3]);
	else
		measure_latency(&run);
	printf("\"sent\": %llu, \"answered\": %llu, \"wrong\": %llu, \"seconds\": %f}\n",
	       (unsigned long long)run.sent, (unsigned long long)run.answered,
	       (unsigned long long)run.wrong,
	       (double)(clock_read_ns(CLOCK_MONOTONIC) - started) / 1e9);
	vector_free(&file);
	return EXIT_SUCCESS;
}
