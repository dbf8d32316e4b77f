#include "cmd/wirednsctl/lookup.h"

#include <limits.h>

#include "lib/base/text.h"
#include "lib/base/words.h"

/* What a word is, or is the start of, among the names that are offered to it. */
struct choice {
	const char *word;
	word_vector known, begun;
	const void *chosen; /* NULL if no name fits, or if several fit equally well */
	unsigned best_rank;
};

/*
 * The whole name fits best. After that, a name from an older release beats a newer one, so that a
 * short form never loses its meaning.
 */
static void offer(struct choice *choice, const char *name, unsigned since, const void *meaning)
{
	unsigned rank = strcmp(name, choice->word) != 0 ? 1 + since : 0;

	vector_push(&choice->known, name);
	if (!*choice->word || strncmp(name, choice->word, strlen(choice->word)) != 0)
		return;
	vector_push(&choice->begun, name);
	if (rank <= choice->best_rank) {
		choice->chosen = rank < choice->best_rank ? meaning : NULL;
		choice->best_rank = rank;
	}
}

static void choice_free(struct choice *choice)
{
	vector_free(&choice->known);
	vector_free(&choice->begun);
}

#define CHOICE(name, text) \
	__attribute__((cleanup(choice_free))) struct choice name = { .word = (text), \
								     .best_rank = UINT_MAX }

static int refuse_ambiguous(const struct choice *choice, struct error *error)
{
	AUTO_FREE char *list = words_join(&choice->begun, "%s");

	return error_set(error, "\"%s\" is ambiguous: it could be %s", choice->word, list);
}

/* The commands whose verb is `verb`. If `noun` is the object of one of them, only that one. */
static void find_by_verb(const object_vector *objects, const char *verb, const char *noun,
			 word_vector *names)
{
	vector_for_each (object, objects) {
		vector_for_each (command, &object->commands) {
			if (!*verb || strcmp(command_verb(command), verb) != 0)
				continue;
			if (noun && (text_equal(noun, object->name) ||
				     text_equal(noun, synonym_of(object->name)))) {
				names->count = 0;
				vector_push(names, command->name);
				return;
			}
			vector_push(names, command->name);
		}
	}
}

static int refuse_object(const object_vector *objects, struct choice *choice, const char *next,
			 struct error *error)
{
	AUTO_VECTOR word_vector near = { 0 };
	AUTO_FREE char *list = NULL;

	vector_push(&choice->known, "help");
	find_by_verb(objects, choice->word, next, &near);
	if (!near.count)
		words_find_near(choice->word, &choice->known, &near);
	list = near.count ? words_join(&near, "`%s`") : words_join(&choice->known, "%s");
	return error_set(error,
			 near.count ? "\"%.64s\" is not a command; did you mean %s?"
				    : "\"%.64s\" is not a command; a command begins with %s",
			 choice->word, list);
}

int lookup_object(const object_vector *objects, const char *word, const char *next,
		  const struct object **object, struct error *error)
{
	CHOICE(choice, word);

	vector_for_each (each, objects) {
		offer(&choice, each->name, each->commands.items->since, each);
		if (synonym_of(each->name))
			offer(&choice, synonym_of(each->name), SYNONYMS_SINCE, each);
	}
	*object = choice.chosen;
	if (*object)
		return 0;
	return choice.begun.count ? refuse_ambiguous(&choice, error)
				  : refuse_object(objects, &choice, next, error);
}

int lookup_verb(const struct object *object, const char *word, const struct command **command,
		struct error *error)
{
	AUTO_FREE char *list = NULL;
	CHOICE(choice, word);

	vector_for_each (each, &object->commands)
		offer(&choice, command_verb(each), each->since, each);
	*command = choice.chosen;
	if (*command)
		return 0;
	if (choice.begun.count)
		return refuse_ambiguous(&choice, error);
	list = words_join(&choice.known, "%s");
	return error_set(error, "`%s` has no command \"%.64s\"; use %s", object->name, word, list);
}
