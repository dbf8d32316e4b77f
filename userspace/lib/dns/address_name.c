#include "lib/dns/address_name.h"

#include <arpa/inet.h>

static char *put_digits(char *at, unsigned byte)
{
	if (byte >= 100)
		*at++ = (char)('0' + byte / 100);
	if (byte >= 10)
		*at++ = (char)('0' + byte / 10 % 10);
	*at++ = (char)('0' + byte % 10);
	return at;
}

static uint8_t *put_decimal(uint8_t *at, unsigned byte)
{
	*at = 1 + (byte >= 10) + (byte >= 100);
	return (uint8_t *)put_digits((char *)at + 1, byte);
}

static uint8_t *put_nibble(uint8_t *at, unsigned nibble)
{
	at[0] = 1;
	at[1] = (uint8_t) "0123456789abcdef"[nibble];
	return at + 2;
}

void address_to_reverse_name(const struct ip *ip, uint8_t name[DNS_NAME_MAX])
{
	const uint8_t *zone = ip->is_ipv6 ? REVERSE_ZONE_IPV6 : REVERSE_ZONE_IPV4;

	for (unsigned i = ip_size(ip); i--;) {
		name = ip->is_ipv6
			       ? put_nibble(put_nibble(name, ip->bytes[i] & 15), ip->bytes[i] >> 4)
			       : put_decimal(name, ip->bytes[i]);
	}
	memcpy(name, zone, name_length(zone));
}

/* A large Service needs thousands of these, and inet_ntop() is slow. */
static struct address_text ipv4_to_label(const struct ip *ip)
{
	struct address_text label;
	char *at = label.text;

	for (unsigned i = 0; i < 4; i++) {
		at = put_digits(at, ip->bytes[i]);
		*at++ = i < 3 ? '-' : '\0';
	}
	return label;
}

struct address_text address_to_label(const struct ip *ip)
{
	struct address_text label;
	char *at = label.text;

	if (!ip->is_ipv6)
		return ipv4_to_label(ip);
	label = ip_text(ip);
	for (; *at; at++) {
		if (*at == '.' || *at == ':')
			*at = '-';
	}
	if (at[-1] == '-')
		memcpy(at, "0", 2);
	return label;
}

static bool parse_with(const uint8_t *name, char separator, int family, struct ip *ip)
{
	char text[DNS_LABEL_MAX + 1] = "";

	for (unsigned i = 0; i < name[0]; i++)
		text[i] = (char)(name[1 + i] == '-' ? separator : name[1 + i]);
	*ip = (struct ip){ .is_ipv6 = family == AF_INET6 };
	return inet_pton(family, text, ip->bytes) == 1;
}

bool label_to_address(const uint8_t *name, struct ip *ip)
{
	return label_is_host_name(name) &&
	       (parse_with(name, '.', AF_INET, ip) || parse_with(name, ':', AF_INET6, ip));
}

bool name_spells_address(const uint8_t *name, struct ip *ip)
{
	struct name_text spelled = name_text(name);
	struct error ignored;

	spelled.text[strlen(spelled.text) - 1] = '\0';
	return !ip_parse(spelled.text, ip, &ignored);
}
