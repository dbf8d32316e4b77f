#include "sources/files/set_words.h"

#include <strings.h>

#include "lib/base/text.h"
#include "lib/dns/rdata.h"

/* But for case, and a letter that is added, lost, changed or swapped with the next. */
static bool is_nearly(const char *word, const char *keyword)
{
	for (; *word && !strncasecmp(word, keyword, 1); word++)
		keyword++;
	if (!*word || !*keyword)
		return strlen(word) + strlen(keyword) <= 1;
	return !strcasecmp(word + 1, keyword) || !strcasecmp(word, keyword + 1) ||
	       !strcasecmp(word + 1, keyword + 1) ||
	       (word[0] == keyword[1] && word[1] == keyword[0] &&
		!strcasecmp(word + 2, keyword + 2));
}

static bool parses(uint16_t type, const char *text)
{
	AUTO_VECTOR byte_vector rdata = { 0 };
	struct error ignored;

	return !rdata_parse_target(type, text, strlen(text), &rdata, &ignored);
}

static int check_quoting(const char *name, json_object *data, struct error *error)
{
	AUTO_FREE char *joined = xstrdup(json_text_item(data, 0));
	uint16_t type;

	if (!name || type_parse(name, &type, error) || parses(type, joined))
		return 0;
	/* No type's data has more words than a SOA's. */
	for (size_t i = 1; i < json_text_count(data) && i < 7; i++) {
		char *longer = xformat("%s %s", joined, json_text_item(data, i));

		free(joined);
		joined = longer;
		if (parses(type, joined))
			return error_set_in(error, "data",
					    "each word is one record's data, so quote it: %s '%s'",
					    name, joined);
	}
	return 0;
}

int check_set_words(const char *type, json_object *data, struct error *error)
{
	size_t count = json_text_count(data);

	for (size_t i = 1; i + 1 < count; i++) {
		const char *word = json_text_item(data, i);

		for (const char *const *keyword = TEXTS("ttl", "vdns", "view", "external");
		     *keyword; keyword++) {
			if (is_nearly(word, *keyword))
				return error_set_in(error, "data",
						    "is %s meant to be the keyword %s? If it is a "
						    "text, write it as '\"%s\"'",
						    word, *keyword, word);
		}
	}
	return count > 1 ? check_quoting(type, data, error) : 0;
}
