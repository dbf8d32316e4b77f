#include "lib/control/words.h"

#include "lib/base/text.h"

__asm__(".pushsection .rodata\n"
	".globl words_json\n"
	".hidden words_json\n"
	"words_json:\n"
	".incbin \"userspace/lib/control/words.json\"\n"
	".byte 0\n"
	".popsection");

static void add_group(json_object *by_path, const char *paths, json_object *group)
{
	AUTO_FREE char *copy = xstrdup(paths);

	for (char *rest = copy, *path; (path = strsep(&rest, " "));) {
		json_object *words = json_get(by_path, path);

		if (!words)
			words = json_set_object(by_path, path);
		json_object_object_foreach (group, word, plain) {
			if (!json_object_object_get_ex(words, word, NULL))
				json_set_text(words, word, json_text(plain));
		}
	}
}

json_object *words_at(const char *path)
{
	static json_object *by_path;

	if (!by_path) {
		AUTO_PUT json_object *groups = must(json_parse(words_json, NULL, NULL));

		by_path = json_object_new_object();
		json_object_object_foreach (groups, paths, group)
			add_group(by_path, paths, group);
	}
	return json_get(by_path, path);
}

char *words_for_key(json_object *words, const char *key)
{
	char *text;

	if (json_get(words, key))
		return xstrdup(json_get_text(words, key));
	text = text_printable(key);
	for (char *at = text; (at = strchr(at, '_'));)
		*at = ' ';
	return text;
}

char *words_for_value(json_object *words, const char *value)
{
	json_object *whole;
	char *text;

	if (*value != '~' && json_object_object_get_ex(words, value, &whole))
		return whole ? xstrdup(json_text(whole)) : NULL;
	text = text_printable(value);
	if (!words)
		return text;
	json_object_object_foreach (words, word, plain) {
		const char *at = *word == '~' ? strstr(text, word + 1) : NULL;

		if (at) {
			AUTO_FREE char *former = text;

			text = xformat("%.*s%s%s", (int)(at - former), former, json_text(plain),
				       at + strlen(word + 1));
		}
	}
	return text;
}
