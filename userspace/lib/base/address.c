#include "lib/base/address.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <stdio.h>

#include "lib/base/text.h"

struct ip ip_from_bytes(const void *bytes, bool is_ipv6)
{
	struct ip ip = { .is_ipv6 = is_ipv6 };

	memcpy(ip.bytes, bytes, is_ipv6 ? 16 : 4);
	return ip;
}

bool ip_equal(const struct ip *a, const struct ip *b)
{
	return a->is_ipv6 == b->is_ipv6 && !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

bool ip_is_unspecified(const struct ip *ip)
{
	return !memcmp(ip->bytes, &in6addr_any, sizeof(ip->bytes));
}

bool ip_is_loopback(const struct ip *ip)
{
	return ip->is_ipv6 ? !memcmp(ip->bytes, &in6addr_loopback, 16) : ip->bytes[0] == 127;
}

bool ip_is_link_local(const struct ip *ip)
{
	return ip->is_ipv6 && ip->bytes[0] == 0xfe && (ip->bytes[1] & 0xc0) == 0x80;
}

int ip_parse(const char *text, struct ip *ip, struct error *error)
{
	*ip = (struct ip){ .is_ipv6 = strchr(text, ':') != NULL };
	if (inet_pton(ip->is_ipv6 ? AF_INET6 : AF_INET, text, ip->bytes) != 1)
		return error_set(error, "\"%s\" is not an IP address", text);
	return 0;
}

struct address_text ip_text(const struct ip *ip)
{
	struct address_text out;

	inet_ntop(ip->is_ipv6 ? AF_INET6 : AF_INET, ip->bytes, out.text, sizeof(out.text));
	return out;
}

struct prefix prefix_make(struct ip ip, unsigned length)
{
	for (unsigned i = length / 8; i < sizeof(ip.bytes); i++)
		ip.bytes[i] &= i == length / 8 ? 0xff00 >> length % 8 : 0;
	return (struct prefix){ .ip = ip, .length = (uint8_t)length };
}

int prefix_parse(const char *text, struct prefix *prefix, struct error *error)
{
	AUTO_FREE char *address = xstrdup(text);
	char *slash = strchr(address, '/');
	uint64_t length;
	struct ip ip;

	if (slash)
		*slash = '\0';
	if (ip_parse(address, &ip, error))
		return -EINVAL;
	length = ip.is_ipv6 ? 128 : 32;
	if (slash && text_to_number(slash + 1, length, &length, error))
		return error_wrap(error, "the prefix length");
	*prefix = prefix_make(ip, (unsigned)length);
	return 0;
}

bool prefix_covers(const struct prefix *outer, const struct prefix *inner)
{
	unsigned whole = outer->length / 8, bits = outer->length % 8;

	if (outer->ip.is_ipv6 != inner->ip.is_ipv6 || outer->length > inner->length)
		return false;
	for (unsigned i = 0; i < whole; i++) {
		if (outer->ip.bytes[i] != inner->ip.bytes[i])
			return false;
	}
	return !bits || !((outer->ip.bytes[whole] ^ inner->ip.bytes[whole]) >> (8 - bits));
}

union sockaddr_any sockaddr_make(const struct ip *ip, uint16_t port)
{
	union sockaddr_any sockaddr;

	memset(&sockaddr, 0, sizeof(sockaddr));
	if (ip->is_ipv6) {
		sockaddr.ipv6.sin6_family = AF_INET6;
		sockaddr.ipv6.sin6_port = htons(port);
		memcpy(&sockaddr.ipv6.sin6_addr, ip->bytes, 16);
	} else {
		sockaddr.ipv4.sin_family = AF_INET;
		sockaddr.ipv4.sin_port = htons(port);
		memcpy(&sockaddr.ipv4.sin_addr, ip->bytes, 4);
	}
	return sockaddr;
}

/* Cuts `text` in place. Returns the address, or NULL if the brackets are wrong. */
static char *split_sockaddr(char *text, char **port, char **scope)
{
	char *colon = strchr(text, ':'), *end = strchr(text, ']');

	if (*text == '[') {
		if (!end || (end[1] && end[1] != ':'))
			return NULL;
		*port = end[1] ? end + 2 : NULL;
		*end = '\0';
		text++;
	} else if (colon && !strchr(colon + 1, ':')) {
		*port = colon + 1;
		*colon = '\0';
	}
	*scope = strchr(text, '%');
	if (*scope)
		*(*scope)++ = '\0';
	return text;
}

/* An interface's name, or else its index (RFC 4007, section 11.2). Returns 0 for neither. */
static uint32_t scope_index(const char *scope)
{
	uint64_t index = if_nametoindex(scope);
	struct error ignored;

	return index || !text_to_number(scope, UINT32_MAX, &index, &ignored) ? (uint32_t)index : 0;
}

int sockaddr_parse(const char *text, uint16_t default_port, union sockaddr_any *sockaddr,
		   struct error *error)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *port_text = NULL, *scope = NULL, *address = split_sockaddr(copy, &port_text, &scope);
	uint64_t port = default_port;
	struct ip ip;

	if (!address)
		return error_set(error, "an IPv6 address with a port is written [ADDR]:PORT");
	if (ip_parse(address, &ip, error))
		return -EINVAL;
	if (port_text && (text_to_number(port_text, UINT16_MAX, &port, error) || !port))
		return error_set(error, "\"%s\" is not a port from 1 to 65535", port_text);
	if (scope && (!ip.is_ipv6 || !scope_index(scope)))
		return error_set(
			error,
			"%%%s must name an interface of this host, and follow an IPv6 address",
			scope);

	*sockaddr = sockaddr_make(&ip, (uint16_t)port);
	if (scope)
		sockaddr->ipv6.sin6_scope_id = scope_index(scope);
	return 0;
}

struct ip sockaddr_ip(const union sockaddr_any *sockaddr)
{
	return sockaddr->any.sa_family == AF_INET6 ? ip_from_bytes(&sockaddr->ipv6.sin6_addr, true)
						   : ip_from_bytes(&sockaddr->ipv4.sin_addr, false);
}

uint16_t sockaddr_port(const union sockaddr_any *sockaddr)
{
	return ntohs(sockaddr->any.sa_family == AF_INET6 ? sockaddr->ipv6.sin6_port
							 : sockaddr->ipv4.sin_port);
}

socklen_t sockaddr_size(const union sockaddr_any *sockaddr)
{
	return sockaddr->any.sa_family == AF_INET6 ? sizeof(sockaddr->ipv6)
						   : sizeof(sockaddr->ipv4);
}

bool sockaddr_equal(const union sockaddr_any *a, const union sockaddr_any *b)
{
	return a->any.sa_family == b->any.sa_family && !memcmp(a, b, sockaddr_size(a));
}

bool sockaddrs_equal(const sockaddr_vector *a, const sockaddr_vector *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++) {
		if (!sockaddr_equal(&a->items[i], &b->items[i]))
			return false;
	}
	return a->count == b->count;
}

bool sockaddrs_hold(const sockaddr_vector *sockaddrs, const union sockaddr_any *wanted)
{
	vector_for_each (sockaddr, sockaddrs) {
		if (sockaddr_equal(sockaddr, wanted))
			return true;
	}
	return false;
}

struct address_text sockaddr_text(const union sockaddr_any *sockaddr)
{
	struct ip ip = sockaddr_ip(sockaddr);
	struct address_text out;

	snprintf(out.text, sizeof(out.text), ip.is_ipv6 ? "[%.45s]:%u" : "%.45s:%u",
		 ip_text(&ip).text, sockaddr_port(sockaddr));
	return out;
}

bool prefix_holds(const struct prefix *prefix, const struct ip *ip)
{
	return prefix_covers(prefix, &(struct prefix){ *ip, (uint8_t)(8 * ip_size(ip)) });
}
