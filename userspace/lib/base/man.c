#include "lib/base/man.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/base/alloc.h"
#include "lib/base/version.h"

/* roff would take these as requests, or print them as other characters than a shell needs. */
static const char *const escapes[256] = {
	['-'] = "\\-",   ['\\'] = "\\e",  ['"'] = "\\(dq", ['\''] = "\\(aq",
	['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha", ['\n'] = " ",
};

static void put_text(const char *request, const char *text)
{
	printf("%s%s", request, *text == '.' ? "\\&" : "");
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (escapes[*at])
			fputs(escapes[*at], stdout);
		else
			putchar(*at);
	}
	putchar('\n');
}

void man_start(const char *program, const char *summary, const char *usage)
{
	printf(".TH %s 8 \"\" \"wiredns " WIREDNS_VERSION "\"\n.nh\n.ad l\n.SH NAME\n%s \\- ",
	       program, program);
	put_text("", summary);
	put_text(".SH SYNOPSIS\n", usage);
}

void man_section(const char *title)
{
	AUTO_FREE char *capitals = xstrdup(title);

	for (char *at = capitals; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	put_text(".SH ", capitals);
}

void man_subsection(const char *title)
{
	put_text(".SS ", title);
}

void man_paragraph(const char *text)
{
	put_text(".PP\n", text);
}

void man_item(const char *term, const char *text)
{
	put_text(".TP\n\\fB", term);
	put_text("\\fR", text);
}

void man_inner_item(const char *term, const char *text)
{
	puts(".RS");
	man_item(term, text);
	puts(".RE");
}

void man_example(const char *program, const char *arguments)
{
	AUTO_FREE char *line = xformat("%s %s", program, arguments);

	put_text(".RS\n", line);
	puts(".RE");
}

void man_finish(const char *other_program)
{
	put_text(".SH \"EXIT STATUS\"\n", "0 for success, 1 for failure, and 2 for wrong usage.");
	printf(".SH \"SEE ALSO\"\n.BR %s (8),\nand the manual in share/doc/wiredns.\n",
	       other_program);
}
