#include "lib/control/print.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/base/text.h"
#include "lib/control/words.h"

#define COLUMNS_MAX 16
/* One long value should not push every other row's columns off the screen. */
#define COLUMN_WIDTH_MAX 64

void print_json(json_object *value, const struct invocation *invocation)
{
	puts(json_format(value, invocation->pretty));
}

static char *duration_text(uint64_t seconds)
{
	static const struct {
		const char *name;
		uint64_t seconds;
	} units[] = { { "days", 86400 }, { "h", 3600 }, { "min", 60 }, { "s", 1 } }, *unit;

	for (unit = units; unit->seconds > 1 && seconds < 2 * unit->seconds;)
		unit++;
	return xformat("%llu %s", (unsigned long long)(seconds / unit->seconds), unit->name);
}

static char *size_text(uint64_t bytes)
{
	bool is_small = bytes < 1 << 20;

	return xformat("%.1f %s", (double)bytes / (is_small ? 1 << 10 : 1 << 20),
		       is_small ? "KiB" : "MiB");
}

/* A number's key names its unit. NULL if the value is not to be shown. */
static char *value_text(json_object *words, const char *key, json_object *value)
{
	const char *text = json_text(value);

	if (!text)
		return NULL;
	if (json_object_is_type(value, json_type_string) ||
	    json_object_object_get_ex(words, text, NULL))
		return words_for_value(words, text);
	if (json_object_is_type(value, json_type_boolean))
		return xstrdup(json_object_get_boolean(value) ? "yes" : "no");
	if (text_ends_with(key, "_us"))
		return xformat("%.2f ms", json_object_get_double(value) / 1000);
	if (text_ends_with(key, "_seconds"))
		return duration_text(json_object_get_uint64(value));
	return strstr(key, "bytes") ? size_text(json_object_get_uint64(value)) : xstrdup(text);
}

static char *cell_text(json_object *words, const char *key, json_object *value)
{
	char *text = value_text(words, key, value);

	json_for_each (item, value) {
		AUTO_FREE char *one = cell_text(words, key, item), *former = text;

		text = xformat("%s%s%s", former ? former : "", former ? "," : "", one);
	}
	return text ? text : xstrdup("-");
}

static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

/* `cells` holds the rows one after another, and is freed. */
static void print_aligned(string_vector *cells, size_t columns)
{
	int widths[COLUMNS_MAX] = { 0 };

	for (size_t i = 0; i < cells->count; i++) {
		int width = width_of(cells->items[i]);

		if (width > widths[i % columns] && width <= COLUMN_WIDTH_MAX)
			widths[i % columns] = width;
	}
	for (size_t i = 0; i < cells->count; i++) {
		int padding = widths[i % columns] - width_of(cells->items[i]);

		if ((i + 1) % columns == 0)
			puts(cells->items[i]);
		else if ((i + 2) % columns == 0 && !*cells->items[i + 1])
			fputs(cells->items[i], stdout);
		else
			printf("%s%*s  ", cells->items[i], padding > 0 ? padding : 0, "");
	}
	string_vector_free(cells);
}

void print_table(json_object *rows, const char *path, const char *const *keys)
{
	json_object *words[COLUMNS_MAX];
	string_vector cells = { 0 };
	size_t columns = 0;

	do {
		AUTO_FREE char *inner = xformat("%s.%s", path, keys[columns]);
		char *heading = words_for_key(words_at(path), keys[columns]);

		for (char *at = heading; *at; at++)
			*at = (char)toupper((unsigned char)*at);
		vector_push(&cells, heading);
		words[columns] = words_at(inner);
	} while (keys[++columns]);
	json_for_each (row, rows) {
		for (size_t i = 0; i < columns; i++)
			vector_push(&cells, cell_text(words[i], keys[i], json_get(row, keys[i])));
	}
	print_aligned(&cells, columns);
}

/* A list has a line for each item, and its label on the first. */
static void add_lines(string_vector *cells, const char *label, const char *path, json_object *value)
{
	char *text = value_text(words_at(path), strrchr(path, '.'), value);
	size_t before = cells->count;

	if (text) {
		vector_push(cells, xstrdup(label));
		vector_push(cells, text);
	}
	json_for_each (item, value)
		add_lines(cells, cells->count == before ? label : "", path, item);
}

static void add_members(string_vector *cells, const char *path, json_object *object, int indent);

static void add_section(string_vector *cells, const char *label, const char *path,
			json_object *section, int indent)
{
	size_t before = cells->count;

	vector_push(cells, xstrdup(label));
	vector_push(cells, xstrdup(""));
	add_members(cells, path, section, indent + 2);
	if (cells->count > before + 2)
		return;
	while (cells->count > before)
		free(cells->items[--cells->count]);
}

/* Values come before sections, so that each stands right under its own heading. */
static void add_members(string_vector *cells, const char *path, json_object *object, int indent)
{
	if (!json_object_is_type(object, json_type_object))
		return;
	for (int of_sections = 0; of_sections < 2; of_sections++) {
		json_object_object_foreach (object, key, member) {
			AUTO_FREE char *inner = xformat("%s.%s", path, key);
			AUTO_FREE char *plain = words_for_key(words_at(path), key);
			AUTO_FREE char *label = xformat("%*s%s", indent, "", plain);

			if (of_sections)
				add_section(cells, label, inner, member, indent);
			else
				add_lines(cells, label, inner, member);
		}
	}
}

void print_tree(json_object *object, const char *path)
{
	string_vector cells = { 0 };

	add_members(&cells, path, object, 0);
	print_aligned(&cells, 2);
}

void print_result(const struct command *command, json_object *result)
{
	AUTO_FREE char *path = xformat("%.*s", (int)strcspn(command->name, " "), command->name);

	if (command->columns)
		print_table(result, path, command->columns);
	else if (command->print)
		command->print(result);
}

json_object *take_rows(json_object *parent, const char *key)
{
	json_object *rows = json_object_get(json_get(parent, key));

	if (rows)
		json_object_object_del(parent, key);
	return rows;
}

void print_rows(json_object *rows, const char *path, const char *const *keys)
{
	if (json_length(rows)) {
		putchar('\n');
		print_table(rows, path, keys);
	}
	json_for_each (row, rows) {
		json_for_each (problem, json_get(row, "problems")) {
			AUTO_FREE char *text = text_printable(json_object_get_string(problem));

			printf("problem: %s\n", text);
		}
	}
	json_object_put(rows);
}
