#include "lib/base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* For the states that are active at once. Each takes six numbers. */
#define WORKSPACE_NUMBERS 24576

int regex_parse(const char *text, struct regex **regex, struct error *error)
{
	PCRE2_UCHAR cause[128];
	PCRE2_SIZE offset;
	uint32_t references = 0;
	int code;
	pcre2_code *compiled =
		pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);

	if (!compiled) {
		pcre2_get_error_message(code, cause, sizeof(cause));
		return error_set(error, "%s, at character %zu of \"%s\"", cause, offset, text);
	}
	pcre2_pattern_info(compiled, PCRE2_INFO_BACKREFMAX, &references);
	if (references) {
		pcre2_code_free(compiled);
		return error_set(error, "\"%s\" has a back-reference, which is not supported",
				 text);
	}
	*regex = (struct regex *)compiled;
	return 0;
}

bool regex_matches(const struct regex *regex, const char *text)
{
	pcre2_match_data *match = must(pcre2_match_data_create(1, NULL));
	AUTO_FREE int *workspace = xrealloc(NULL, WORKSPACE_NUMBERS * sizeof(*workspace));
	int result =
		pcre2_dfa_match((const pcre2_code *)regex, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
				0, PCRE2_DFA_SHORTEST, match, NULL, workspace, WORKSPACE_NUMBERS);

	pcre2_match_data_free(match);
	return result >= 0;
}

void regex_free(struct regex *regex)
{
	pcre2_code_free((pcre2_code *)regex);
}
