#include "lib/base/help_text.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define WIDTH 80

/* What is in brackets, parentheses or backquotes stays on one line. */
static int word_length(const char *text)
{
	bool is_quoted = false;
	int length = 0, depth = 0;

	for (; text[length] && (text[length] != ' ' || depth > 0 || is_quoted); length++) {
		depth += !!strchr("[(", text[length]) - !!strchr("])", text[length]);
		is_quoted ^= text[length] == '`';
	}
	return length;
}

static void wrap_from(int column, int indent, const char *text)
{
	for (bool is_first = true; *text; is_first = false) {
		int length = word_length(text);

		if (!is_first && column + 1 + length > WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		else if (!is_first)
			column += printf(" ");
		column += printf("%.*s", length, text);
		text += length + (text[length] == ' ');
	}
	putchar('\n');
}

void help_wrap(const char *start, int indent, const char *text)
{
	wrap_from(printf("%s", start), indent, text);
}

void help_item(const char *term, int column, const char *text)
{
	int used = printf("  %s", term);

	if (used + 2 > column) {
		putchar('\n');
		used = 0;
	}
	printf("%*s", column - used, "");
	wrap_from(column, column, text);
}

void help_example(const char *program, const char *arguments)
{
	printf("  %s %s\n", program, arguments);
}
