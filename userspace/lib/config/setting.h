/* A setting is a flag, and a key of the config file. One row gives its parsing and its help. */
#pragma once

#include <stddef.h>

#include "lib/base/address.h"
#include "lib/dns/name.h"

/* The argument of a setting that is on if its flag stands alone. */
#define ON_BY_ITSELF "[on|off]"
#define TIMEOUT_SECONDS_MAX 3600

struct setting {
	const char *name;
	const char *argument; /* NULL if it takes none, and so is no key */
	const char *help;
	const char *initial;
	bool repeats, splits_at_commas, is_flag_only;
	int (*check)(const char *value, struct error *error); /* may be NULL */
	/* For one that repeats, but takes one value for each thing: how much of it names that. */
	size_t (*key_length)(const char *value);

	/* Either a function of its own, or what one of the SET_ macros gives. */
	int (*set)(void *owner, const char *value, struct error *error);
	int (*parse)(const struct setting *setting, void *field, const char *value,
		     struct error *error);
	void (*free)(void *field);
	size_t offset;
	size_t given_at; /* from TELLS_GIVEN */
	unsigned min, max;
	const char *const *choices;
};

/* Flags of a program whose other flags are settings here, and what to do about them. */
struct refused_flags {
	const char *const *patterns; /* globs, without the dashes in front */
	const char *reason;          /* follows the flag in a sentence */
};

struct zone_name {
	uint8_t name[DNS_NAME_MAX];
};

typedef VECTOR(struct zone_name) zone_names;

/* Each of these fills a field of the struct that the table's file defines as SETTINGS. */
#define SET_TRUE(field) SET_FIELD(field, bool, flag)
#define SET_SWITCH(field) SET_FIELD(field, bool, switch)
#define SET_EITHER(field, off, on) SET_FIELD(field, bool, either), .choices = TEXTS(off, on)
/* The first choice is the enum's `min`. */
#define SET_CHOICE(field, texts) SET_FIELD(field, unsigned, choice), .choices = (texts)
#define SET_NUMBER(field, low, high) SET_FIELD(field, unsigned, number), .min = (low), .max = (high)
#define SET_SECONDS(field, low, high) \
	SET_FIELD(field, unsigned, seconds), .min = (low), .max = (high)
#define SET_TIMEOUT(field) SET_SECONDS(field, 1, TIMEOUT_SECONDS_MAX)
#define SET_TTL(field) SET_FIELD(field, uint32_t, ttl)
#define SET_TEXT(field) SET_FIELD(field, char *, text), .free = free_pointer_at
#define ADD_TEXT(field, most) ADD_TO(field, string_vector, texts, most), .free = setting_free_texts
#define ADD_PREFIX(field) ADD_TO(field, prefix_vector, prefixes, 4096), .free = free_pointer_at
#define ADD_SOCKADDR(field, most) \
	ADD_TO(field, sockaddr_vector, sockaddrs, most), .free = free_pointer_at

/* Also sets this field, unless the setting has only its initial value. */
#define TELLS_GIVEN(field) .given_at = (1 + OFFSET_OF_TYPE(SETTINGS, field, bool))

#define SET_FIELD(field, type, form) \
	.parse = setting_parse_##form, .offset = OFFSET_OF_TYPE(SETTINGS, field, type)
#define ADD_TO(field, type, form, most) SET_FIELD(field, type, form), .max = (most), .repeats = true

typedef int setting_parse_fn(const struct setting *setting, void *field, const char *value,
			     struct error *error);
setting_parse_fn setting_parse_flag, setting_parse_switch, setting_parse_either,
	setting_parse_choice, setting_parse_number, setting_parse_seconds, setting_parse_ttl,
	setting_parse_text, setting_parse_texts, setting_parse_prefixes, setting_parse_sockaddrs;
void setting_free_texts(void *field);
extern const char *const setting_switch_choices[];

/* For functions of their own. The lists take nothing twice. */
int setting_replace(char **text, const char *value);
MUST_CHECK int setting_add_text(string_vector *texts, size_t max, const char *text,
				struct error *error);
MUST_CHECK int setting_add_sockaddr(sockaddr_vector *list, size_t max, bool may_be_any,
				    const char *value, struct error *error);
MUST_CHECK int setting_add_zone(zone_names *names, const char *value, struct error *error);
