#include "node/corefile/imports.h"

#include <libgen.h>

#include "lib/base/text.h"

#define SNIPPETS_MAX 1024
/* What a word costs besides its letters, so that empty ones count too. */
#define WORD_COST 4

struct expansion {
	struct corefile_text *text;
	const struct pod_files *files;
	directives snippets;
	size_t bytes;
	struct error *error;
};

static int expand(struct expansion *expansion, const directives *from, directives *to,
		  unsigned depth);

static int expand_file(struct expansion *expansion, const struct pod_file *file, directives *to,
		       unsigned depth)
{
	struct corefile_part *part =
		xmemdup(&(struct corefile_part){ xstrdup(file->path), xstrdup(file->label) },
			sizeof(*part));
	AUTO_VECTOR byte_vector text = { 0 };
	directives read = { 0 };
	int err;

	vector_push(&expansion->text->parts, part);
	vector_append(&text, file->text, strlen(file->text));
	expansion->bytes += text.count + strlen(file->path) + strlen(file->label);
	if (expansion->bytes > COREFILE_BYTES_MAX)
		return error_set(expansion->error, "%s: with its imports it is more than %d MiB",
				 file->label, COREFILE_BYTES_MAX >> 20);
	if (text_normalize(&text, expansion->error))
		return error_wrap(expansion->error, "%s", file->label);
	err = directives_parse((char *)text.items, part, &read, expansion->error);
	err = err ? err : expand(expansion, &read, to, depth);
	directives_free(&read);
	return err;
}

static const struct directive *find_snippet(const struct expansion *expansion, const char *name)
{
	AUTO_FREE char *head = xformat("(%s)", name);

	return directives_find(&expansion->snippets, head);
}

/* The import is the last of `to`. It stays there if what it names cannot be seen. */
static int expand_import(struct expansion *expansion, directives *to, unsigned depth)
{
	struct directive *import = &to->items[to->count - 1];
	const struct directive *snippet = find_snippet(expansion, word_at(import, 1));
	AUTO_FREE char *own_path = xstrdup(import->part->path);
	AUTO_FREE char *glob = pod_path(expansion->files, dirname(own_path), word_at(import, 1));
	pod_file_vector found = { 0 };
	struct error why;
	int err = 0;

	if (!snippet &&
	    (strstr(glob, "{$") ? error_set(&why, "the import uses an environment variable, whose "
						  "value wiredns does not know")
				: pod_files_find(expansion->files, glob, &found, &why))) {
		import->why_unseen = xstrdup(why.text);
	} else if (!snippet && !found.count && !strpbrk(glob, "*?[")) {
		import->why_unseen = xformat("no ConfigMap of the DNS pods has %s", glob);
	} else {
		string_vector_free(&import->words);
		to->count--;
		if (snippet)
			err = expand(expansion,
				     &(directives){ snippet->block.items, snippet->block.count, 0 },
				     to, depth);
		for (size_t i = 0; i < found.count && !err; i++)
			err = expand_file(expansion, &found.items[i], to, depth);
	}
	pod_file_vector_free(&found);
	return err;
}

/* Takes its words and its block, which are expanded wherever it is imported. */
static void keep_snippet(struct expansion *expansion, struct directive *snippet)
{
	vector_push(&expansion->snippets, *snippet);
	*snippet = (struct directive){ 0 };
}

static int expand_one(struct expansion *expansion, const struct directive *from, directives *to,
		      unsigned depth)
{
	struct directive copy = { .part = from->part,
				  .line = from->line,
				  .has_block = from->has_block };

	vector_for_each (word, &from->words) {
		vector_push(&copy.words, pod_expand(expansion->files, *word));
		expansion->bytes += strlen(copy.words.items[copy.words.count - 1]) + WORD_COST;
	}
	vector_push(to, copy);
	if (depth == 2 * COREFILE_DEPTH_MAX || expansion->bytes > COREFILE_BYTES_MAX)
		return error_set(expansion->error,
				 "%s:%u: the imports form a loop, or add more than %d MiB",
				 from->part->label, from->line, COREFILE_BYTES_MAX >> 20);
	if (word_is(from, 0, "import") && !from->has_block)
		return expand_import(expansion, to, depth + 1);
	return expand(expansion, &from->block, &to->items[to->count - 1].block, depth + 1);
}

static int expand(struct expansion *expansion, const directives *from, directives *to,
		  unsigned depth)
{
	vector_for_each (directive, from) {
		bool is_snippet = to == &expansion->text->top && *word_at(directive, 0) == '(';

		if (is_snippet && expansion->snippets.count == SNIPPETS_MAX)
			return error_set(expansion->error,
					 "%s:%u: there can be at most %d snippets",
					 directive->part->label, directive->line, SNIPPETS_MAX);
		if (is_snippet)
			keep_snippet(expansion, directive);
		else if (directive->words.count && expand_one(expansion, directive, to, depth))
			return -EINVAL;
	}
	return 0;
}

int corefile_text_read(struct corefile_text *text, const struct pod_files *files,
		       const struct pod_file *file, struct error *error)
{
	struct expansion expansion = { .text = text, .files = files, .error = error };
	int err = expand_file(&expansion, file, &text->top, 0);

	directives_free(&expansion.snippets);
	return err || text->top.count ? err
				      : error_set(error, "%s:1: the file is empty", file->label);
}

void corefile_text_free(struct corefile_text *text)
{
	directives_free(&text->top);
	vector_for_each (part, &text->parts) {
		free((*part)->path);
		free((*part)->label);
		free(*part);
	}
	vector_free(&text->parts);
}
