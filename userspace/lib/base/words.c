#include "lib/base/words.h"

#include <ctype.h>
#include <sys/param.h>

#define LETTERS_MAX 48
#define SLIPS_MAX 2
#define PART_LETTERS_MIN 3
#define NEAR_MAX 8

struct letters {
	char text[LETTERS_MAX + 1];
	size_t count;
};

static struct letters letters_of(const char *word)
{
	struct letters letters = { 0 };

	for (; *word && letters.count < LETTERS_MAX; word++) {
		if (*word != '-' && *word != '_')
			letters.text[letters.count++] = (char)tolower((unsigned char)*word);
	}
	return letters;
}

/* A slip is a letter that is added, lost, changed, or swapped with the next. */
static size_t count_slips(const struct letters *a, const struct letters *b)
{
	size_t slips[LETTERS_MAX + 1][LETTERS_MAX + 1] = { 0 };

	for (size_t i = 0; i <= a->count; i++) {
		for (size_t j = 0; j <= b->count; j++) {
			size_t least = i + j;

			if (i && j)
				least = MIN(MIN(slips[i - 1][j], slips[i][j - 1]) + 1,
					    slips[i - 1][j - 1] +
						    (a->text[i - 1] != b->text[j - 1]));
			if (i > 1 && j > 1 && a->text[i - 1] == b->text[j - 2] &&
			    a->text[i - 2] == b->text[j - 1])
				least = MIN(least, slips[i - 2][j - 2] + 1);
			slips[i][j] = least;
		}
	}
	return slips[a->count][b->count];
}

void words_find_near(const char *word, const word_vector *known, word_vector *near)
{
	struct letters typed = letters_of(word);
	size_t least = MIN(typed.count / 3, SLIPS_MAX), start = near->count;

	vector_for_each (each, known) {
		struct letters letters = letters_of(*each);
		size_t slips = count_slips(&typed, &letters);

		if (slips < least) {
			least = slips;
			near->count = start;
		}
		if (slips == least)
			vector_push(near, *each);
	}
	if (near->count > start || typed.count < PART_LETTERS_MIN)
		return;
	vector_for_each (each, known) {
		struct letters letters = letters_of(*each);

		if (near->count - start < NEAR_MAX && strstr(letters.text, typed.text))
			vector_push(near, *each);
	}
}

char *words_join(const word_vector *words, const char *format)
{
	char *text = xstrdup("");

	for (size_t i = 0; i < words->count; i++) {
		AUTO_FREE char *before = text;
		AUTO_FREE char *word = xformat(format, words->items[i]);

		text = xformat("%s%s%s", before,
			       !i                     ? ""
			       : i + 1 < words->count ? ", "
						      : " or ",
			       word);
	}
	return text;
}

char *words_suggest(const char *word, const word_vector *known, const char *format)
{
	AUTO_VECTOR word_vector near = { 0 };
	AUTO_FREE char *list = NULL;

	words_find_near(word, known, &near);
	list = words_join(&near, format);
	return near.count ? xformat("; did you mean %s?", list) : xstrdup("");
}
