#include "admin/console_files.h"

#include "lib/base/text.h"
#include "lib/control/words.h"

/* Each name that the Makefile gives after a comma, and then its file. An empty name ends them. */
__asm__(".pushsection .rodata\n"
	"console_files:\n"
	".irp name" CONSOLE_FILES "\n"
	".asciz \"\\name\"\n"
	".incbin \"userspace/admin/console/\\name\"\n"
	".byte 0\n"
	".endr\n"
	".byte 0\n"
	".popsection");
extern const char console_files[] __attribute__((visibility("hidden")));

/* With Trusted Types required and no policy allowed, no text can become markup or script. */
#define POLICY \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
	"require-trusted-types-for 'script'; trusted-types 'none'"

static const char *type_of(const char *name)
{
	if (text_ends_with(name, ".js"))
		return "text/javascript; charset=utf-8";
	if (text_ends_with(name, ".css"))
		return "text/css; charset=utf-8";
	return text_ends_with(name, ".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

struct console_file console_file_find(const char *path, const char *page,
				      struct evkeyvalq *reply_headers)
{
	const char *wanted = strcmp(path, "/") != 0 ? path + strlen(CONSOLE_PREFIX) : page;

	if (!strcmp(wanted, "words.json"))
		return (struct console_file){ words_json, "application/json" };
	for (const char *name = console_files, *text; *name; name = text + strlen(text) + 1) {
		text = name + strlen(name) + 1;
		if (!strcmp(name, wanted)) {
			evhttp_add_header(reply_headers, "Content-Security-Policy", POLICY);
			return (struct console_file){ text, type_of(name) };
		}
	}
	return (struct console_file){ 0 };
}

static void send_file(struct admin_call *call)
{
	struct console_file file =
		console_file_find(call->path, "index.html", &call->reply_headers);

	if (file.text)
		admin_reply(call, HTTP_OK, file.type, file.text, strlen(file.text));
	else
		admin_reply_text(call, HTTP_NOTFOUND, "not found");
}

const struct admin_route console_routes[] = {
	{ "/", send_file, .is_public = true, .type = "text/html" },
	{ CONSOLE_PREFIX "*", send_file, .is_public = true },
	{ 0 },
};
