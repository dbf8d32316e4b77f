#include "lib/control/ask.h"

#include <stdio.h>

#include "lib/control/protocol.h"

static void append_page(json_object **result, json_object *page)
{
	if (!*result) {
		*result = json_object_get(page);
		return;
	}
	json_for_each (row, page)
		json_append_shared(*result, row);
}

static int by_keys(const void *a, const void *b, void *keys)
{
	int order = 0;

	for (const char *const *key = keys; *key && !order; key++) {
		const char *left = json_get_text(*(json_object *const *)a, *key);
		const char *right = json_get_text(*(json_object *const *)b, *key);

		order = strverscmp(left ? left : "", right ? right : "");
	}
	return order;
}

int ask_daemon(const struct invocation *invocation, json_object **result, struct error *error)
{
	const struct command *command = invocation->command;
	json_object *reply, *cursor;
	int err;

	do {
		err = control_ask(invocation->socket, command->name, invocation->arguments, &reply,
				  error);
		cursor = json_object_get(json_get(reply, "cursor"));
		json_object_object_add(invocation->arguments, "cursor", cursor);
		append_page(result, json_get(reply, "result"));
		json_for_each (warning, json_get(reply, "warnings"))
			fprintf(stderr, "warning: %s\n", json_object_get_string(warning));
		json_object_put(reply);
	} while (!err && cursor);
	if (command->sort_by && json_items(*result))
		qsort_r(json_items(*result), json_length(*result), sizeof(void *), by_keys,
			(void *)command->sort_by);
	return err;
}

struct row {
	char *key;
	size_t place;
	json_object *value;
};

/* Its labels from the root down, so that a zone's names come together. */
static char *sort_key(const char *name)
{
	size_t end = strlen(name) + 1;
	char *key = xzalloc(end + 1);

	for (size_t length; end; name += length + 1) {
		length = strcspn(name, ".");
		end -= length + 1;
		memcpy(key + end, name, length);
		key[end + length] = '\1';
	}
	return key;
}

/* The daemon's order among one name's records is kept. */
static int by_name(const void *a, const void *b)
{
	const struct row *left = a, *right = b;
	int order = strcmp(left->key, right->key);

	return order ? order : (left->place > right->place) - (left->place < right->place);
}

int ask_daemon_for_names(const struct invocation *invocation, json_object **result,
			 struct error *error)
{
	int err = ask_daemon(invocation, result, error);
	AUTO_VECTOR VECTOR(struct row) rows = { 0 };

	json_for_each (value, *result) {
		const char *name = json_get_text(value, "name");

		vector_push(&rows, (struct row){ sort_key(name ? name : ""), rows.count, value });
	}
	vector_sort(&rows, by_name);
	for (size_t i = 0; i < rows.count; i++) {
		json_items(*result)[i] = rows.items[i].value;
		free(rows.items[i].key);
	}
	return err;
}
