#include "sources/files/hosts.h"

#include "lib/dns/address_name.h"
#include "sources/files/memory.h"

#define SPACE " \t\v\f"

struct hosts_reader {
	const struct decoding *decoding;
	struct changeset *addresses;
	/* What many files say alike, and so is joined and yields in silence. */
	struct changeset *shared;
	unsigned line, first_bad_line;
	bool has_named_loopback[2]; /* by is_ipv6 */
	struct error *error;
};

static void refuse(struct hosts_reader *reader, const struct error *cause)
{
	problems_refuse(reader->decoding->problems, reader->line, "%s", cause->text);
	if (!reader->first_bad_line) {
		reader->first_bad_line = reader->line;
		*reader->error = *cause;
	}
}

/* The addresses of the lines that every system has, and of those that block a name. */
static bool is_no_remote_host(const struct ip *ip)
{
	return ip_is_unspecified(ip) || ip_is_loopback(ip) ||
	       ip->bytes[0] >= (ip->is_ipv6 ? 0xfe : 224);
}

/* Lists of blocked names put thousands at 0.0.0.0 or at 127.0.0.1, after the line for localhost. */
static bool gets_ptr(struct hosts_reader *reader, const struct ip *ip)
{
	bool is_first = !reader->has_named_loopback[ip->is_ipv6];

	if (!ip_is_loopback(ip) || (!ip->is_ipv6 && wire_get_u32(ip->bytes) != INADDR_LOOPBACK))
		return !ip_is_unspecified(ip);
	reader->has_named_loopback[ip->is_ipv6] = true;
	return is_first;
}

static void read_names(struct hosts_reader *reader, const struct ip *ip, char *word, char **rest)
{
	struct changeset *changeset = is_no_remote_host(ip) ? reader->shared : reader->addresses;
	uint32_t ttl = reader->decoding->default_ttl;
	uint8_t name[DNS_NAME_MAX], reverse[DNS_NAME_MAX];
	bool has_ptr = gets_ptr(reader, ip);
	struct error cause;

	address_to_reverse_name(ip, reverse);
	for (; word; word = strtok_r(NULL, SPACE, rest)) {
		int err = name_parse(word, NULL, name, &cause);

		if (!err && (!*name || (name_is_wildcard(name) && !*name_parent(name))))
			err = error_set(&cause, "\"%s\" is not a host's name", word);
		if (err) {
			refuse(reader, &cause);
			continue;
		}
		changeset_add_address(changeset, name, ip, ttl);
		if (has_ptr && !name_is_wildcard(name))
			changeset_add_target(reader->shared, reverse, DNS_PTR, name, ttl);
		if (memory_check_unfinished(reader->shared, &cause) ||
		    memory_check_unfinished(changeset, &cause))
			return;
	}
}

static void read_line(struct hosts_reader *reader, char *line)
{
	char *rest, *address = strtok_r(line, SPACE, &rest), *name;
	struct error cause;
	struct ip ip;

	if (!address)
		return;
	name = strtok_r(NULL, SPACE, &rest);
	*strchrnul(address, '%') = '\0'; /* a link means nothing to another machine */
	if (ip_parse(address, &ip, &cause))
		refuse(reader, &cause);
	else if (name)
		read_names(reader, &ip, name, &rest);
	else
		problems_warn(reader->decoding->problems, reader->line, "%s has no name", address);
}

int hosts_parse(const char *text, const struct decoding *decoding, changeset_vector *changesets,
		struct error *error)
{
	struct hosts_reader reader = { decoding, changeset_new("", VIEW_HOST),
				       changeset_new("shared", VIEW_HOST), .error = error };

	reader.shared->priority = PRIORITY_POOLED;
	vector_push(changesets, reader.addresses);
	vector_push(changesets, reader.shared);
	for (reader.line = 1; *text; reader.line++) {
		AUTO_FREE char *line = must(strndup(text, strcspn(text, "#\n")));

		read_line(&reader, line);
		if (memory_check_unfinished(reader.shared, error) ||
		    memory_check_unfinished(reader.addresses, error))
			return error_wrap(error, "%u", reader.line);
		text = strchrnul(text, '\n');
		text += *text == '\n';
	}
	if (reader.first_bad_line && !reader.addresses->entries.count &&
	    !reader.shared->entries.count) {
		error_prepend(error, "%u", reader.first_bad_line);
		return -ENOMSG;
	}
	changeset_finish(reader.addresses, decoding->problems);
	changeset_finish(reader.shared, decoding->problems);
	return 0;
}
