#include "datapath/attach/self_check.h"

#include <bpf/bpf.h>
#include <linux/pkt_cls.h>

#include "lib/dns/wire.h"
#include "lib/dns/writer.h"

/* Real frames may disturb a run, and a name may be changing. */
#define TRIES 3

static void make_query(struct frame *frame, const struct ip *client,
		       const union sockaddr_any *server, const uint8_t *zone)
{
	struct query query = query_make(zone, DNS_SOA, 0);
	struct ip ip = sockaddr_ip(server);
	struct writer writer;

	/* Written as a reply, and turned around. */
	*frame = (struct frame){ .is_ipv6 = ip.is_ipv6 };
	frame->head_length = (uint8_t)(ETH_HLEN + frame_ip_and_udp_length(frame));
	wire_set_u16(frame_start(frame) + ETH_HLEN - 2, ip.is_ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	if (ip.is_ipv6) {
		frame->ipv6.protocol = FRAME_PROTOCOL_UDP;
		memcpy(frame->ipv6.source, ip.bytes, ip_size(&ip));
		memcpy(frame->ipv6.destination, client->bytes, ip_size(&ip));
	} else {
		frame->ipv4.version_and_words = 0x45;
		frame->ipv4.protocol = FRAME_PROTOCOL_UDP;
		memcpy(&frame->ipv4.source, ip.bytes, ip_size(&ip));
		memcpy(&frame->ipv4.destination, client->bytes, ip_size(&ip));
	}
	frame->udp.source = htons(sockaddr_port(server));
	frame->udp.destination = htons(DISCARD_PORT);
	writer_start(&writer, &query, frame->message, MESSAGE_MAX);
	frame->message_length = (uint16_t)writer_finish(&writer, 0, DNS_NOERROR);
	frame_turn_around(frame);
	frame->udp.checksum =
		checksum_udp(frame_pseudo_header_sum(frame), frame_datagram_sum(frame));
}

static bool is_answered(const struct programs *programs, const struct host_link *link,
			struct frame *frame)
{
	struct __sk_buff context = { .ifindex = link->ifindex };
	struct frame reply = { .head_length = frame->head_length };
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame_start(frame),
		    .data_size_in = frame->head_length + frame->message_length, .ctx_in = &context,
		    .ctx_size_in = sizeof(context), .data_out = frame_start(&reply),
		    .data_size_out = reply.head_length + MESSAGE_MAX);

	/* A link that has just gone is no fault of the programs'. */
	if (bpf_prog_test_run_opts(programs->fds[PROGRAM_TC], &run))
		return errno == ENODEV;
	/* On netkit a reply goes on to tc ingress, and a miss is redirected to nowhere. */
	if (run.retval != (link_is(link, "netkit") ? TC_ACT_OK : TC_ACT_REDIRECT))
		return false;
	programs->shared->checks++;
	programs->shared->reported.types[DNS_SOA]++;
	programs->shared->reported.rcodes[reply.message[3] & DNS_RCODE_MASK]++;
	return true;
}

int self_check(const struct programs *programs, const link_states *links,
	       const struct access_policy *access, const sockaddr_vector *intercept,
	       const uint8_t *zone, struct error *error)
{
	struct frame frame;

	vector_for_each (state, links) {
		vector_for_each (server, intercept) {
			unsigned path = sockaddr_ip(server).is_ipv6 ? PATH_IPV6 : 0;
			const struct ip *client = &state->spec.client_ips[path];

			if (state->hook == HOOK_NONE || !state->spec.client ||
			    (state->spec.closed_paths & 1U << path) || ip_is_unspecified(client) ||
			    access_of_client(access, client) == ACCESS_DENIED)
				continue;
			make_query(&frame, client, server, zone);
			for (int try = 0; try < TRIES; try++) {
				if (is_answered(programs, &state->link, &frame))
					return 0;
			}
			return error_set(
				error, "a test query from %s to %s gets no answer from the kernel",
				state->spec.client, sockaddr_text(server).text);
		}
	}
	return 0;
}
