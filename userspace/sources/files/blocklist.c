#include "sources/files/blocklist.h"

#include "lib/base/text.h"
#include "sources/files/memory.h"

int blocklist_add(struct changeset *changeset, const char *domain, struct error *error)
{
	uint8_t name[DNS_NAME_MAX];

	if (strpbrk(domain, " \t"))
		return error_set(error,
				 "\"%.100s\" is more than one word: give one domain at a time",
				 domain);
	if (name_parse(suffix_name_text(domain), NULL, name, error))
		return -EINVAL;
	if (!*name || (name_is_wildcard(name) && !*name_parent(name)))
		return error_set(error, "\"%s\" would block every name", domain);
	if (name_is_wildcard(name))
		return error_set(
			error,
			"\"%.100s\" has a wildcard after its start: only one leading *. is allowed",
			domain);
	changeset_mark(changeset, name, CLAIM_BLOCKED);
	return 0;
}

int blocklist_parse(const char *text, struct problems *problems, changeset_vector *changesets,
		    struct error *error)
{
	struct changeset *changeset = changeset_new("", VIEW_HOST);
	AUTO_FREE char *copy = xstrdup(text);
	char *lines = copy;
	unsigned first_bad_line = 0;

	vector_push(changesets, changeset);
	for (unsigned line = 1; lines; line++) {
		char *rest = strsep(&lines, "\n");
		AUTO_FREE char *domain = text_trimmed(strsep(&rest, "#"));
		struct error cause;

		if (*domain && blocklist_add(changeset, domain, &cause)) {
			problems_refuse(problems, line, "%s", cause.text);
			if (!first_bad_line) {
				first_bad_line = line;
				*error = cause;
			}
		}
		if (memory_check_unfinished(changeset, error))
			return error_wrap(error, "%u", line);
	}
	if (first_bad_line && !changeset->entries.count)
		return error_wrap(error, "%u", first_bad_line);
	changeset_finish(changeset, problems);
	return 0;
}
