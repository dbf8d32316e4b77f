#include "lib/config/config.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "lib/base/document.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#define CONFIG_FILE_MAX (1 << 20)

/* Each round has a `group` too. */
#define for_each_setting(setting, config) \
	vector_for_each (group, &(config)->groups) \
		for (const struct setting *(setting) = group->settings; (setting)->name; \
		     (setting)++)

struct owned_setting {
	const struct setting *setting; /* NULL: there is none */
	void *owner;
};

static int apply_one(const struct setting *setting, void *owner, const char *value,
		     struct error *error)
{
	if (setting->check && setting->check(value, error))
		return -EINVAL;
	return setting->set
		       ? setting->set(owner, value, error)
		       : setting->parse(setting, (char *)owner + setting->offset, value, error);
}

static int apply(const struct setting *setting, void *owner, const char *value, struct error *error)
{
	AUTO_STRINGS string_vector items = { 0 };
	int err;

	if (setting->argument && (!value || !*value))
		return error_set(error, "it needs a value: %s", setting->argument);
	if (!setting->splits_at_commas)
		return apply_one(setting, owner, value, error);
	text_split(value, &items);
	err = items.count ? 0 : error_set(error, "it needs a value: %s", setting->argument);
	for (size_t i = 0; i < items.count && !err; i++)
		err = apply_one(setting, owner, items.items[i], error);
	return err;
}

static void note_given(struct config *config, const struct setting *setting, const char *value,
		       bool is_flag)
{
	char *key = must(strndup(value, setting->key_length ? setting->key_length(value) : 0));

	vector_for_each (given, &config->given) {
		if (given->setting == setting && !strcmp(given->key, key)) {
			given->has_rival |= (!setting->repeats || setting->key_length) &&
					    strcmp(value, given->value) != 0;
			free(key);
			return;
		}
	}
	vector_push(&config->given,
		    (struct given_setting){ setting, key, xstrdup(value), is_flag, false });
}

static int apply_given(struct config *config, struct owned_setting found, const char *value,
		       bool is_flag, struct error *error)
{
	const struct setting *setting = found.setting;

	note_given(config, setting, value ? value : "", is_flag);
	if (setting->given_at)
		((bool *)found.owner)[setting->given_at - 1] = true;
	return apply(setting, found.owner, value, error);
}

static struct owned_setting find_flag(const struct config *config, const char *name)
{
	for_each_setting (setting, config) {
		if (!strcmp(name, setting->name))
			return (struct owned_setting){ setting, group->owner };
	}
	return (struct owned_setting){ 0 };
}

static bool is_key(const struct setting *setting)
{
	return setting->argument && !setting->is_flag_only;
}

/* NULL unless it is another program's flag. */
static const char *why_refused(const struct config *config, const char *name)
{
	vector_for_each (group, &config->groups) {
		for (const struct refused_flags *row = group->refused; row && row->reason; row++) {
			for (const char *const *pattern = row->patterns; *pattern; pattern++) {
				if (!fnmatch(*pattern, name, 0))
					return row->reason;
			}
		}
	}
	return NULL;
}

static bool can_be_negated(const struct setting *setting)
{
	return !setting->argument || text_equal(setting->argument, ON_BY_ITSELF);
}

/* Among the settings that `fits` takes, or among all if it is NULL. */
static char *suggest(const struct config *config, const char *name,
		     bool (*fits)(const struct setting *setting), const char *format)
{
	AUTO_VECTOR word_vector names = { 0 };

	for_each_setting (setting, config) {
		if (!fits || fits(setting))
			vector_push(&names, setting->name);
	}
	return words_suggest(name, &names, format);
}

/* --no-NAME turns a switch off. For a flag that takes no value, it is as if that were not given. */
static int read_negated_flag(struct config *config, const char *name, const char *value,
			     struct error *error)
{
	struct owned_setting found = find_flag(config, name);

	if (!found.setting || !can_be_negated(found.setting)) {
		const char *reason = why_refused(config, name);
		AUTO_FREE char *hint =
			found.setting ? xformat("; give --%s a value, or leave it out", name)
				      : suggest(config, name, can_be_negated, "--no-%s");

		return reason ? error_set(error, "--no-%s %s", name, reason)
			      : error_set(error, "--no-%s is not a flag%s", name, hint);
	}
	if (value)
		return error_set(error, "--no-%s takes no value", name);
	return found.setting->argument ? apply_given(config, found, "off", true, error) : 0;
}

static bool takes_word(const struct setting *setting, const char *word)
{
	struct error ignored;
	bool is_on;

	if (!setting->argument || !word || !strncmp(word, "--", 2))
		return false;
	return !text_equal(setting->argument, ON_BY_ITSELF) ||
	       !setting_parse_switch(setting, &is_on, word, &ignored);
}

/* Returns how many words the flag took. */
static int read_flag(struct config *config, char **words, struct error *error)
{
	const char *flag = !strcmp(words[0], "-h") ? "--help" : words[0];
	const char *end = strchrnul(flag, '='), *value = *end ? end + 1 : NULL;
	AUTO_FREE char *written = must(strndup(flag, (size_t)(end - flag)));
	const char *name = strncmp(written, "--", 2) ? "" : written + 2;
	struct owned_setting found = find_flag(config, name);
	const struct setting *setting = found.setting;
	int taken = 1;

	if (!setting && !strncmp(name, "no-", 3))
		return read_negated_flag(config, name + 3, value, error) ? -EINVAL : taken;
	if (!setting) {
		const char *reason = why_refused(config, name);
		AUTO_FREE char *hint = suggest(config, written, NULL, "--%s");

		return reason ? error_set(error, "%s %s", written, reason)
			      : error_set(error, "%s is not a flag%s", written, hint);
	}
	if (!setting->argument && value)
		return error_set(error, "--%s takes no value", setting->name);
	if (!value && takes_word(setting, words[1]))
		value = words[taken++];
	if (!value && text_equal(setting->argument, ON_BY_ITSELF))
		value = "on";
	if (apply_given(config, found, value, true, error))
		return error_wrap(error, "--%s", setting->name);
	return taken;
}

/* Takes back the last of the errors. */
static int finish_reading(struct config *config, struct error *error)
{
	AUTO_FREE char *last = NULL;

	if (!config->earlier_errors.count)
		return 0;
	last = config->earlier_errors.items[--config->earlier_errors.count];
	return error_set(error, "%s", last);
}

/* For a bad flag. The words up to the next flag may be its value. */
static int count_words(int argc, char **words)
{
	int count = 1;

	while (count < argc && strncmp(words[count], "--", 2) != 0)
		count++;
	return count;
}

int config_read_flags(struct config *config, int argc, char **argv, struct error *error)
{
	for_each_setting (setting, config) {
		if (setting->initial && apply(setting, group->owner, setting->initial, error))
			return -EINVAL;
	}
	for (int at = 1, taken; at < argc; at += taken) {
		taken = read_flag(config, argv + at, error);
		if (taken < 0) {
			vector_push(&config->earlier_errors, xstrdup(error->text));
			taken = count_words(argc - at, argv + at);
		}
	}
	return finish_reading(config, error);
}

/* state-dir, state_dir and stateDir are one key. */
static bool is_key_of(const char *key, const char *name)
{
	for (;; key++, name++) {
		key += strspn(key, "-_");
		name += *name == '-';
		if (tolower((unsigned char)*key) != *name)
			return false;
		if (!*name)
			return true;
	}
}

static int read_value(struct config *config, struct owned_setting found, json_object *value,
		      struct error *error)
{
	const struct setting *setting = found.setting;
	AUTO_FREE char *text = text_trimmed(json_text(value) ? json_text(value) : "");

	if (value && !json_text(value))
		return error_set(error, "it takes %s%s", setting->repeats ? "a list of " : "one ",
				 setting->argument);
	return apply_given(config, found, text, false, error);
}

static struct owned_setting find_key(const struct config *config, const char *key)
{
	for_each_setting (setting, config) {
		if (is_key(setting) && is_key_of(key, setting->name))
			return (struct owned_setting){ setting, group->owner };
	}
	return (struct owned_setting){ 0 };
}

static bool has_flag(const struct config *config, const struct setting *setting)
{
	vector_for_each (given, &config->given) {
		if (given->setting == setting && given->is_flag)
			return true;
	}
	return false;
}

static int refuse_key(const struct config *config, const char *key, unsigned line,
		      struct error *error)
{
	const char *reason = why_refused(config, key);
	AUTO_FREE char *hint = find_flag(config, key).setting
				       ? xformat("; give --%s on the command line", key)
				       : suggest(config, key, is_key, "\"%s\"");

	return reason ? error_set(error, "%u: \"%s\" %s", line, key, reason)
		      : error_set(error, "%u: \"%s\" is not a setting%s", line, key, hint);
}

static int read_key(struct config *config, const char *key, json_object *value, unsigned line,
		    struct error *error)
{
	struct owned_setting found = find_key(config, key);
	const struct setting *setting = found.setting;
	json_object *texts;
	bool is_list;

	if (!setting)
		return refuse_key(config, key, line, error);
	if (!value || has_flag(config, setting))
		return 0;
	texts = json_object_object_get(config->values, setting->name);
	texts = texts ? texts : json_set_array(config->values, setting->name);
	is_list = setting->repeats && json_object_is_type(value, json_type_array);
	for (size_t i = 0; i < (is_list ? json_length(value) : 1); i++) {
		json_object *item = is_list ? json_object_array_get_idx(value, i) : value;

		if (read_value(config, found, item, error))
			return error_wrap(error, "%u: %s", item ? document_line(item) : line, key);
		json_append_text(texts, json_text(item));
	}
	return 0;
}

static int read_document(json_object *document, void *context, struct error *error)
{
	struct config *config = context;

	if (!json_object_is_type(document, json_type_object))
		return error_set(
			error,
			"%u: the file is not a mapping of settings; write each as `key: value`",
			document_line(document));
	json_object_object_foreach (document, key, value) {
		if (read_key(config, key, value, document_line(value ? value : document), error))
			vector_push(&config->earlier_errors, xstrdup(error->text));
	}
	return 0;
}

int config_read_file(struct config *config, const char *path, struct error *error)
{
	AUTO_VECTOR byte_vector text = { 0 };
	struct error cause;
	int err = file_read(path, CONFIG_FILE_MAX, &text, error);

	config->values = json_object_new_object();
	if (!err && text_normalize(&text, error))
		err = error_wrap(error, "%s", path);
	if (!err && document_parse((char *)text.items, read_document, config, &cause))
		vector_push(&config->earlier_errors, xstrdup(cause.text));
	vector_for_each (each, &config->earlier_errors) {
		AUTO_FREE char *bare = *each;

		*each = xformat("%s:%s", path, bare);
	}
	return err ? err : finish_reading(config, error);
}

bool config_differs(const struct config *config, const struct config *other,
		    const struct setting *setting)
{
	return !json_object_equal(json_object_object_get(config->values, setting->name),
				  json_object_object_get(other->values, setting->name));
}

void config_copy_values(struct config *config, const struct config *from,
			const struct setting *setting)
{
	json_object_object_add(
		config->values, setting->name,
		json_object_get(json_object_object_get(from->values, setting->name)));
}

void config_warn_of_repeats(const struct config *config)
{
	vector_for_each (given, &config->given) {
		const char *prefix = given->is_flag ? "--" : "the key ",
			   *name = given->setting->name;

		if (given->has_rival && given->setting->repeats)
			log_warning("%s%s is given more than once%s%s, and only one of those "
				    "counts: remove the others",
				    prefix, name, *given->key ? " for " : "", given->key);
		else if (given->has_rival)
			log_warning("%s%s is given more than once, and only the last counts: "
				    "remove the others",
				    prefix, name);
	}
}

void config_free(struct config *config)
{
	for_each_setting (setting, config) {
		if (setting->free)
			setting->free((char *)group->owner + setting->offset);
	}
	vector_for_each (given, &config->given) {
		free(given->key);
		free(given->value);
	}
	vector_free(&config->groups);
	vector_free(&config->given);
	string_vector_free(&config->earlier_errors);
	json_object_put(config->values);
}

setting_vector config_list_settings(const struct config *config)
{
	setting_vector settings = { 0 };

	for_each_setting (setting, config)
		vector_push(&settings, setting);
	return settings;
}

/* May be NULL. Other parsers give the field a meaning of their own. */
static const char *const *choices_of(const struct setting *setting)
{
	if (setting->parse == setting_parse_choice || setting->parse == setting_parse_either)
		return setting->choices;
	return setting->parse == setting_parse_switch ? setting_switch_choices : NULL;
}

void config_print_json(const struct config *config)
{
	AUTO_PUT json_object *rows = json_object_new_array();

	for_each_setting (setting, config) {
		bool has_range = setting->parse == setting_parse_number ||
				 setting->parse == setting_parse_seconds;
		const char *const *choice = choices_of(setting);
		json_object *row = json_append_object(rows), *choices;

		json_set_text(row, "name", setting->name);
		json_set_text(row, "argument", setting->argument);
		json_set_text(row, "default", setting->initial);
		json_set_bool(row, "repeats", setting->repeats);
		json_set_number_if(row, "min", has_range, setting->min);
		json_set_number_if(row, "max", has_range, setting->max);
		for (choices = json_set_array(row, "choices"); choice && *choice; choice++)
			json_append_text(choices, *choice);
	}
	puts(json_format(rows, true));
}
