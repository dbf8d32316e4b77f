#include "sources/vdns/model/lease_file.h"

#include <ctype.h>

#include "lib/base/json.h"
#include "lib/base/text.h"

/* A DHCPv4 client identifier may be ff, an IAID and then a DUID (RFC 4361). */
#define DUID_IN_CLIENT_ID "ff:00:00:00:00:"

/* The texts are the file's, and any may be NULL. */
struct entry {
	const char *mac, *address, *client_id;
	uint64_t expiry;
};

struct client {
	const char *duid, *mac;
};

typedef VECTOR(struct entry) entry_vector;
typedef VECTOR(struct client) client_vector;

static bool copy_mac(char mac[MAC_TEXT_SIZE], const char *text)
{
	if (!text || strlen(text) != MAC_TEXT_SIZE - 1 || text[2] != ':')
		return false;
	for (size_t i = 0; i < MAC_TEXT_SIZE; i++)
		mac[i] = (char)tolower((unsigned char)text[i]);
	return true;
}

/* Two kinds of DUID end in an Ethernet address: one has a time before it (RFC 8415). */
static const char *mac_in_duid(const char *duid)
{
	static const char *const heads[] = { "00:01:00:01:tt:tt:tt:tt:", "00:03:00:01:" };

	for (size_t i = 0; i < ARRAY_SIZE(heads); i++) {
		if (!strncmp(duid, heads[i], strlen(heads[1])) && strlen(duid) > strlen(heads[i]))
			return duid + strlen(heads[i]);
	}
	return NULL;
}

/* A DUID that several MACs have sent, as clones do, stands for none of them. */
static client_vector clients_by_duid(const entry_vector *entries)
{
	client_vector clients = { 0 };

	vector_for_each (entry, entries) {
		if (entry->mac && entry->client_id && !strncmp(entry->client_id, "ff:", 3) &&
		    strlen(entry->client_id) > strlen(DUID_IN_CLIENT_ID))
			vector_push(&clients,
				    (struct client){ entry->client_id + strlen(DUID_IN_CLIENT_ID),
						     entry->mac });
	}
	vector_sort(&clients, string_compare);
	for (size_t start = 0, end; start < clients.count; start = end) {
		const struct client first = clients.items[start];
		bool is_shared = false;

		for (end = start;
		     end < clients.count && !strcmp(clients.items[end].duid, first.duid); end++)
			is_shared |= strcmp(clients.items[end].mac, first.mac) != 0;
		for (size_t i = start; is_shared && i < end; i++)
			clients.items[i].mac = NULL;
	}
	return clients;
}

static const char *mac_of_duid(const client_vector *clients, const char *duid)
{
	const struct client *client = vector_find(clients, &duid, string_compare);

	return client ? client->mac : mac_in_duid(duid);
}

static void add_leases(const entry_vector *entries, dhcp_leases *leases)
{
	AUTO_VECTOR client_vector clients = clients_by_duid(entries);
	struct error ignored;

	vector_for_each (entry, entries) {
		struct dhcp_lease lease = { .expiry = entry->expiry };

		if (!entry->address || ip_parse(entry->address, &lease.ip, &ignored) ||
		    ip_is_unspecified(&lease.ip))
			continue;
		if (!copy_mac(lease.mac, entry->mac) && lease.ip.is_ipv6 && entry->client_id)
			copy_mac(lease.mac, mac_of_duid(&clients, entry->client_id));
		vector_push(leases, lease);
	}
}

/* Each has an expiry, a MAC or an IAID, an address, a host name and the client's identifier. */
static int read_lines(char *text, entry_vector *entries, struct error *error)
{
	unsigned number = 1;

	for (char *line = strsep(&text, "\n"); text || *line;
	     line = strsep(&text, "\n"), number++) {
		const char *words[5];

		if (!text)
			return error_set(error,
					 "line %u has no end, so the file may be only half written",
					 number);
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = strtok_r(i ? NULL : line, " \t\r", &line);
		/* Other lines, such as the server's own DUID, start with a word. */
		if (words[2] && isdigit((unsigned char)*words[0]))
			vector_push(entries, (struct entry){ words[1], words[2], words[4],
							     strtoull(words[0], NULL, 10) });
		else if (number == 1 && words[0] && strcmp(words[0], "duid") != 0)
			return error_set(error, "line 1 is not a lease in dnsmasq's format");
	}
	return 0;
}

int lease_file_parse(char *text, dhcp_leases *leases, struct error *error)
{
	AUTO_VECTOR entry_vector entries = { 0 };
	AUTO_PUT json_object *list = NULL;

	if (text[strspn(text, " \r\n")] != '[') {
		if (read_lines(text, &entries, error))
			return -EINVAL;
	} else if (!(list = json_parse(text, NULL, error))) {
		return -EINVAL;
	}
	json_for_each (lease, list)
		vector_push(&entries, (struct entry){ json_get_text(lease, "mac-address"),
						      json_get_text(lease, "ip-address"),
						      json_get_text(lease, "client-id"),
						      json_get_number(lease, "expiry-time") });
	add_leases(&entries, leases);
	return 0;
}
