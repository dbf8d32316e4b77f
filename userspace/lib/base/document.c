#include "lib/base/document.h"

#include <search.h>
#include <strings.h>
#include <yaml.h>

#include "lib/base/json_text.h"

#define POINTER_BYTES 16
#define ANCHOR_BYTES 160
/* A smaller document is not worth the time. */
#define PACK_FROM_BYTES (4 << 20)
/* Unpacking makes a copy of each. */
#define PACKED_ALIASED_VALUES_MAX 10000

struct size {
	size_t values, text; /* as if aliases were written out */
	size_t memory;
};

struct anchor {
	char *name; /* first, for string_compare() */
	json_object *value;
	struct size size;
	unsigned height; /* the levels below it */
	bool is_kept;    /* by another anchor, even once it is replaced */
};

struct reader {
	yaml_parser_t parser;
	yaml_event_t event;
	void *anchors;        /* a tsearch() tree */
	struct size read;     /* so far; but `memory` is this document's alone */
	struct size aliased;  /* so far; with no `memory` */
	size_t anchor_memory; /* an anchor outlives its document */
	unsigned deepest;     /* within the value being read */
	unsigned open_anchors;
	document_packs_fn *packs; /* may be NULL */
	const char *keys[DOCUMENT_DEPTH_MAX + 1];
	size_t key_count;
	struct error *error;
};

static unsigned current_line(const struct reader *reader)
{
	return (unsigned)reader->event.start_mark.line + 1;
}

static bool is_indented_by_tab(const char *text, size_t line)
{
	while (--line && (text = strchr(text, '\n')))
		text++;
	return text && text[strspn(text, " ")] == '\t';
}

static int syntax_error(struct reader *reader, const char *text)
{
	const yaml_parser_t *parser = &reader->parser;
	size_t line = parser->problem_mark.line + 1;

	/* A bad character is reported by offset alone. */
	for (size_t at = 0; parser->error == YAML_READER_ERROR && at < parser->problem_offset; at++)
		line += text[at] == '\n';
	if (parser->error == YAML_SCANNER_ERROR && is_indented_by_tab(text, line))
		return error_set(reader->error, "%zu: YAML is indented with spaces, not tabs",
				 line);
	if (!parser->context)
		return error_set(reader->error, "%zu: %s", line, parser->problem);
	return error_set(reader->error, "%zu: %s %s from line %zu", line, parser->problem,
			 parser->context, parser->context_mark.line + 1);
}

static int advance(struct reader *reader)
{
	yaml_event_delete(&reader->event);
	if (yaml_parser_parse(&reader->parser, &reader->event))
		return 0;
	return syntax_error(reader, (const char *)reader->parser.input.string.start);
}

static json_object *located(const struct reader *reader, json_object *value)
{
	return document_set_line(value, current_line(reader));
}

static bool is_null(const yaml_event_t *scalar)
{
	const char *text = (const char *)scalar->data.scalar.value;

	return scalar->data.scalar.plain_implicit &&
	       (!*text || !strcmp(text, "~") || !strcasecmp(text, "null"));
}

static json_object *read_scalar(const struct reader *reader)
{
	const char *text = (const char *)reader->event.data.scalar.value;

	if (is_null(&reader->event))
		return NULL;
	return located(reader,
		       json_object_new_string_len(text, (int)reader->event.data.scalar.length));
}

/* Counts a value that reaches down to `depth`. */
static int add_size(struct reader *reader, struct size size, unsigned depth)
{
	reader->read.values += size.values;
	reader->read.text += size.text;
	reader->read.memory += size.memory;
	reader->deepest = depth > reader->deepest ? depth : reader->deepest;
	if (depth > DOCUMENT_DEPTH_MAX)
		return error_set(reader->error, "%u: nested more than %d deep",
				 current_line(reader), DOCUMENT_DEPTH_MAX);
	if (reader->read.memory + reader->anchor_memory <= DOCUMENT_MEMORY_MAX)
		return 0;
	return error_set(reader->error, "%u: the document takes more than %d bytes of memory",
			 current_line(reader), DOCUMENT_MEMORY_MAX);
}

static struct size size_of_event(const yaml_event_t *event)
{
	if (event->type == YAML_SCALAR_EVENT)
		return (struct size){ 1, event->data.scalar.length,
				      JSON_SCALAR_BYTES + event->data.scalar.length };
	return (struct size){ 1, 0,
			      event->type == YAML_SEQUENCE_START_EVENT ? JSON_LIST_BYTES
								       : JSON_MAPPING_BYTES };
}

static int read_alias(struct reader *reader, unsigned depth, json_object **value)
{
	const char *name = (const char *)reader->event.data.alias.anchor;
	struct anchor **found = tfind(&name, &reader->anchors, string_compare);

	if (!found)
		return error_set(reader->error, "%u: *%s names no earlier anchor",
				 current_line(reader), name);
	reader->aliased.values += (*found)->size.values;
	reader->aliased.text += (*found)->size.text;
	if (reader->aliased.text > DOCUMENT_ALIASED_BYTES_MAX)
		return error_set(reader->error, "%u: aliases stand for more than %d bytes",
				 current_line(reader), DOCUMENT_ALIASED_BYTES_MAX);
	if (reader->aliased.values > DOCUMENT_ALIASED_VALUES_MAX)
		return error_set(reader->error, "%u: aliases stand for more than %d values",
				 current_line(reader), DOCUMENT_ALIASED_VALUES_MAX);
	*value = json_object_get((*found)->value);
	(*found)->is_kept |= reader->open_anchors > 0;
	return add_size(reader,
			(struct size){ (*found)->size.values, (*found)->size.text, POINTER_BYTES },
			depth + (*found)->height);
}

static int read_value(struct reader *reader, unsigned depth, json_object **value);

static int read_sequence(struct reader *reader, unsigned depth, json_object *array)
{
	/* An alias may bring a list to where it is read in another way. */
	bool may_pack = reader->packs && !reader->open_anchors &&
			reader->packs(reader->keys, reader->key_count);
	int err;

	while (!(err = advance(reader)) && reader->event.type != YAML_SEQUENCE_END_EVENT) {
		size_t before = reader->read.memory, aliased = reader->aliased.values;
		AUTO_PUT json_object *item = NULL;

		if (read_value(reader, depth + 1, &item))
			return -EINVAL;
		if (may_pack && before >= PACK_FROM_BYTES &&
		    reader->aliased.values - aliased <= PACKED_ALIASED_VALUES_MAX)
			reader->read.memory = before + packed_append(array, item);
		else
			json_object_array_add(array, json_object_get(item));
	}
	return err;
}

/* The `<<` key: a mapping, or a list of them, supplies the keys that `object` lacks. */
static int merge(struct reader *reader, json_object *object, json_object *from)
{
	size_t count = json_length(from);

	for (size_t i = 0; i < (count ? count : 1); i++) {
		json_object *defaults = count ? json_object_array_get_idx(from, i) : from;

		if (!json_object_is_type(defaults, json_type_object))
			return error_set(reader->error,
					 "%u: << takes a mapping or a list of mappings",
					 document_line(from));
		json_object_object_foreach (defaults, key, value) {
			if (json_object_object_get_ex(object, key, NULL))
				continue;
			json_object_object_add(object, key, json_object_get(value));
			reader->read.memory += JSON_KEY_BYTES + strlen(key);
		}
	}
	return add_size(reader, (struct size){ 0 }, 0);
}

/* Most keys are plain, and are taken from their event with no json-c value in between. */
static int read_key(struct reader *reader, unsigned depth, char **name)
{
	unsigned line = current_line(reader);
	AUTO_PUT json_object *key = NULL;

	if (reader->event.type == YAML_SCALAR_EVENT && !reader->event.data.scalar.anchor &&
	    !is_null(&reader->event)) {
		size_t length = reader->event.data.scalar.length;

		*name = xstrdup((const char *)reader->event.data.scalar.value);
		return add_size(reader, (struct size){ 1, length, JSON_KEY_BYTES + length }, depth);
	}
	if (read_value(reader, depth + 1, &key))
		return -EINVAL;
	if (key && !json_text(key))
		return error_set(reader->error, "%u: a key must be plain text", line);
	*name = xstrdup(key ? json_text(key) : "null");
	return 0;
}

static int read_member(struct reader *reader, unsigned depth, json_object *object)
{
	unsigned line = current_line(reader);
	AUTO_FREE char *name = NULL;
	json_object *value = NULL;
	int err;

	if (read_key(reader, depth, &name))
		return -EINVAL;
	/* Taking the last would silently drop an object whose `---` is missing. */
	if (json_object_object_get_ex(object, name, NULL))
		return error_set(reader->error, "%u: the key \"%s\" is repeated%s", line, name,
				 depth || !json_get(object, "kind") ? "" : "; is a --- missing?");
	reader->keys[reader->key_count++] = name;
	err = advance(reader) ? -EINVAL : read_value(reader, depth + 1, &value);
	reader->keys[--reader->key_count] = NULL;
	json_object_object_add_ex(object, name, value, JSON_C_OBJECT_ADD_KEY_IS_NEW);
	return err;
}

static int read_mapping(struct reader *reader, unsigned depth, json_object *object)
{
	AUTO_PUT json_object *merged = NULL;
	int err;

	while (!(err = advance(reader)) && reader->event.type != YAML_MAPPING_END_EVENT) {
		if (read_member(reader, depth, object))
			return -EINVAL;
	}
	merged = json_object_get(json_get(object, "<<"));
	if (err || !merged)
		return err;
	json_object_object_del(object, "<<");
	return merge(reader, object, merged);
}

static char *copy_anchor(const yaml_event_t *event)
{
	const yaml_char_t *name = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
				  : event->type == YAML_SEQUENCE_START_EVENT
					  ? event->data.sequence_start.anchor
					  : event->data.mapping_start.anchor;

	return name ? xstrdup((const char *)name) : NULL;
}

static void free_anchor(void *context)
{
	struct anchor *anchor = context;

	json_object_put(anchor->value);
	free(anchor->name);
	free(anchor);
}

static size_t anchor_memory(const struct anchor *anchor)
{
	return ANCHOR_BYTES + strlen(anchor->name) + anchor->size.memory;
}

/* Takes its name and value. It replaces an earlier anchor of that name. */
static void set_anchor(struct reader *reader, struct anchor anchor)
{
	struct anchor *copy = xmemdup(&anchor, sizeof(anchor));
	struct anchor **slot = must(tsearch(copy, &reader->anchors, string_compare));

	reader->anchor_memory += anchor_memory(copy);
	if (*slot != copy) {
		reader->anchor_memory -= (*slot)->is_kept ? 0 : anchor_memory(*slot);
		free_anchor(*slot);
	}
	*slot = copy;
}

/* Reads the value that starts at the current event. The caller owns `*value`, on failure too. */
static int read_value(struct reader *reader, unsigned depth, json_object **value)
{
	const struct size before = reader->read;
	unsigned deepest_before = reader->deepest;
	char *anchor;
	int err = 0;

	if (reader->event.type == YAML_ALIAS_EVENT)
		return read_alias(reader, depth, value);
	reader->deepest = depth;
	if (add_size(reader, size_of_event(&reader->event), depth))
		return -EINVAL;

	anchor = copy_anchor(&reader->event);
	reader->open_anchors += anchor != NULL;
	if (reader->event.type == YAML_SCALAR_EVENT) {
		*value = read_scalar(reader);
	} else if (reader->event.type == YAML_SEQUENCE_START_EVENT) {
		*value = located(reader, json_object_new_array_ext(2));
		err = read_sequence(reader, depth, *value);
	} else {
		*value = located(reader, json_object_new_object());
		err = read_mapping(reader, depth, *value);
	}
	if (anchor) {
		const struct size size = { reader->read.values - before.values,
					   reader->read.text - before.text,
					   reader->read.memory - before.memory };

		reader->open_anchors--;
		set_anchor(reader, (struct anchor){ anchor, json_object_get(*value), size,
						    reader->deepest - depth, false });
	}
	if (reader->deepest < deepest_before)
		reader->deepest = deepest_before;
	return err;
}

/* An anchor stays usable in later documents: stricter YAML would only refuse more files. */
static int read_stream(struct reader *reader, document_fn *visit, void *context)
{
	int err;

	while (!(err = advance(reader)) && reader->event.type != YAML_STREAM_END_EVENT) {
		AUTO_PUT json_object *document = NULL;

		if (reader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		reader->read.memory = 0;
		if (advance(reader) || read_value(reader, 0, &document))
			return -EINVAL;
		err = document ? visit(document, context, reader->error) : 0;
		if (err)
			break;
	}
	return err;
}

int document_parse_packed(const char *text, document_packs_fn *packs, document_fn *visit,
			  void *context, struct error *error)
{
	struct reader reader = { .packs = packs, .error = error };
	AUTO_FREE char *rewritten = json_text_as_yaml(text);
	int err;

	if (rewritten)
		text = rewritten;
	must(yaml_parser_initialize(&reader.parser) ? &reader : NULL);
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));
	err = read_stream(&reader, visit, context);

	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	tdestroy(reader.anchors, free_anchor);
	return err;
}

int document_parse(const char *text, document_fn *visit, void *context, struct error *error)
{
	return document_parse_packed(text, NULL, visit, context, error);
}

json_object *document_get(json_object *object, const char *key)
{
	json_object *exact = json_get(object, key);

	if (exact || !json_object_is_type(object, json_type_object))
		return exact;
	json_object_object_foreach (object, name, value) {
		if (!strcasecmp(name, key))
			return value;
	}
	return NULL;
}
