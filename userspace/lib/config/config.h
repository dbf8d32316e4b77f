/* Reads flags and the config file into the structs that own their settings. */
#pragma once

#include "lib/base/json.h"
#include "lib/config/setting.h"

struct setting_group {
	const struct setting *settings; /* the last has no name */
	void *owner;
	const struct refused_flags *refused; /* may be NULL; the last is zeroed */
};

struct given_setting {
	const struct setting *setting;
	char *key, *value; /* see `key_length` */
	bool is_flag, has_rival;
};

typedef VECTOR(const struct setting *) setting_vector;

struct config {
	VECTOR(struct setting_group) groups;
	json_object *values; /* the file's, as a list of texts for each setting */
	VECTOR(struct given_setting) given;
	string_vector
		earlier_errors; /* a reading goes on after a bad setting, and returns the last */
};

/* Sets the initial values first. */
MUST_CHECK int config_read_flags(struct config *config, int argc, char **argv, struct error *error);
/* A flag replaces the file's key of the same name. */
MUST_CHECK int config_read_file(struct config *config, const char *path, struct error *error);
/* Whether the two have read different values for it from their files. */
bool config_differs(const struct config *config, const struct config *other,
		    const struct setting *setting);
/* Then they no longer do. */
void config_copy_values(struct config *config, const struct config *from,
			const struct setting *setting);
/* Of each setting that was given different values, of which only one counts. */
void config_warn_of_repeats(const struct config *config);
/* Frees the fields that SET_ and ADD_ macros filled, too. */
void config_free(struct config *config);

setting_vector config_list_settings(const struct config *config);
/* For programs, such as the one that writes the chart's schema. */
void config_print_json(const struct config *config);
