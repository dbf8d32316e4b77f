/* Names in uncompressed wire form. Those from name_parse() and name_read() are in lower case. */
#pragma once

#include "headers/dns.h"
#include "lib/base/error.h"
#include "lib/base/hashmap.h"

#define NAME_ROOT ((const uint8_t *)"")

/* Returned by value, so that `name_text(name).text` can be an argument. */
struct name_text {
	char text[4 * DNS_NAME_MAX + 2];
};

static inline const uint8_t *name_parent(const uint8_t *name)
{
	return name + 1 + name[0];
}

/* Counts the root's byte. */
static inline size_t name_length(const uint8_t *name)
{
	const uint8_t *at = name;

	while (*at)
		at = name_parent(at);
	return (size_t)(at - name) + 1;
}

/* Its ancestor, or itself, that has this length. */
static inline const uint8_t *name_suffix(const uint8_t *name, size_t length)
{
	return name + name_length(name) - length;
}

static inline unsigned name_label_count(const uint8_t *name)
{
	unsigned count = 0;

	for (; *name; name = name_parent(name))
		count++;
	return count;
}

static inline uint64_t name_hash(const uint8_t *name, uint64_t salt)
{
	return hash_bytes(name, name_length(name), salt);
}

static inline bool name_is_wildcard(const uint8_t *name)
{
	return name[0] == 1 && name[1] == '*';
}

bool name_equal(const uint8_t *a, const uint8_t *b);
/* Whether `name` is `ancestor` or below it. */
bool name_is_within(const uint8_t *name, const uint8_t *ancestor);
void name_copy(uint8_t to[DNS_NAME_MAX], const uint8_t *name);
/* Puts a label before `parent`, which `name` may be. Returns false if that is too long. */
MUST_CHECK bool name_make_child(uint8_t name[DNS_NAME_MAX], const char *label,
				const uint8_t *parent);
/* Whether the first label is of letters, digits and dashes alone. */
bool label_is_host_name(const uint8_t *name);

/* Returns the length of the name that starts `size` untrusted bytes; 0 if there is none. */
size_t name_check(const uint8_t *wire, size_t size);
/* The same, and makes a lower-case copy. */
size_t name_read(const uint8_t *wire, size_t size, uint8_t name[DNS_NAME_MAX]);
/*
 * Copies the name at `*cursor` of an untrusted message, following pointers and keeping its letter
 * case, and moves past it. Returns its length; 0 if there is none before `end`.
 */
size_t name_expand(const uint8_t *wire, size_t end, size_t *cursor, uint8_t name[DNS_NAME_MAX]);

/*
 * With an `origin`, the text is as in a zone file: any characters, with escapes, "@", and
 * relative unless it ends in a dot. With none it is a host name, always absolute, in which only
 * letters, digits, "-", "_", "/" and a leading "*." may appear.
 */
MUST_CHECK int name_parse(const char *text, const uint8_t *origin, uint8_t name[DNS_NAME_MAX],
			  struct error *error);
/* As in a zone file, but it keeps its letter case and any bytes, so it is not for look-ups. */
MUST_CHECK int name_parse_as_written(const char *text, const uint8_t *origin,
				     uint8_t name[DNS_NAME_MAX], struct error *error);

/* A suffix is often written with its dot, or as a wildcard. Returns the text after that. */
static inline const char *suffix_name_text(const char *text)
{
	text += !strncmp(text, "*.", 2);
	return text + (text[0] == '.' && text[1]);
}

/* With a final dot, and escaped as in a zone file. */
struct name_text name_text(const uint8_t *name);

/* Reads a character of zone-file text, which may be \X or \DDD. Returns it, or -1 if malformed. */
int text_unescape(const char **at);
