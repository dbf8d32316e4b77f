/* A client's bytes, through the resolver to a reply. */
#include "selftests/fuzz/fuzz.h"

#include "selftests/support/forwarding.h"
#include "sources/ddns/draft.h"
#include "sources/files/zone.h"

static const char zone[] =
	"@ SOA ns admin 1 2 3 4 5\n@ NS ns\n@ MX 1 web\nweb A 192.0.2.1\nweb A 192.0.2.2\n"
	"www CNAME web\nloop CNAME pool\npool CNAME loop\nout CNAME far.example.\n*.wild AAAA ::1\n"
	"moved DNAME a.much.longer.name.wild\nchild NS ns.child\nns.child A 192.0.2.3\n";

static void set_up(void)
{
	struct problems problems = { .origin = "z.test.zone" };
	struct update *update = update_new();
	changeset_vector changesets = { 0 };
	struct error error;

	start_with(0, 0);
	must_hold(!zone_parse(zone, &(struct zone_file){ .path = problems.origin },
			      &(struct decoding){ 60, &problems }, &changesets, &error));
	update_replace_origin(update, problems.origin, &changesets);
	apply(&store, update);
}

static void on_late_reply(void *reply_context UNUSED, const uint8_t *wire, size_t size)
{
	check_message(wire, size);
}

/* Every name starts with an address, which is another source's at every second one. */
static void try_as_update(const uint8_t *data, size_t size)
{
	struct record address = { .rdata = (const uint8_t *)"\300\000\002\001",
				  .type = DNS_A,
				  .length = 4 };
	struct update_message message;
	struct draft draft = { 0 };
	struct query query;

	if (query_parse(&query, data, size) != QUERY_UPDATE)
		return;
	if (!update_message_parse(&message, &query, data, size, &draft.cause) &&
	    !draft_start(&draft, &message)) {
		for (size_t i = 0; i < draft.names.count; i++)
			draft_put(&draft, &draft.names.items[i],
				  (struct draft_record){ address,
							 i % 2 ? HELD_BY_OTHER : HELD_BY_US, true,
							 .source = "a file" });
		if (!draft_apply(&draft))
			free(draft_describe(&draft));
		for (size_t i = 1; i < draft.names.count && !draft.rcode; i += 2)
			must_hold(!draft.names.items[i].records.items->is_deleted);
	}
	draft_free(&draft);
	update_message_free(&message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t out[DNS_MESSAGE_MAX];

	if (!resolver)
		set_up();
	try_as_update(data, size);
	for (int is_stream = 0; is_stream < 2; is_stream++) {
		struct request request = { .wire = data,
					   .size = size,
					   .client = { .bytes = { is_stream ? 10 : 192, 0, 2, 9 } },
					   .is_stream = is_stream,
					   .reply = on_late_reply,
					   .reply_context = out };
		size_t length = resolver_resolve(resolver, &request, out);

		event_base_loop(loop, EVLOOP_NONBLOCK);
		must_hold(!length == (size < DNS_HEADER_SIZE || data[2] & DNS_FLAG_QR >> 8));
		if (!length || length == RESOLVE_LATER)
			continue;
		must_hold(!memcmp(out, data, 2) && (is_stream || length <= MESSAGE_MAX));
		if (wire_get_u16(out + 4))
			check_message(out, length);
	}
	return 0;
}
