/*
 * A list of two kubeconfigs, and the one file that every name in them stands for, with NULs between
 * them. The linker sends file_read() here, so no real file is opened. A plugin is only described:
 * running it is the client's job, and there is no client.
 */
#include "selftests/fuzz/fuzz.h"

#include "lib/base/file.h"
#include "lib/kube/config.h"

#define FIRST "/nonexistent/first"
#define SECOND "/nonexistent/more/second"

static const char *texts[3]; /* NULL: that file is missing */
static size_t reads;

int read_input(const char *path, size_t limit, byte_vector *bytes,
	       struct error *error) __asm__("__wrap_file_read");

int read_input(const char *path, size_t limit UNUSED, byte_vector *bytes, struct error *error)
{
	const char *text = texts[!strcmp(path, FIRST) ? 0 : !strcmp(path, SECOND) ? 1 : 2];

	reads++;
	if (!text || strchr(path, ':'))
		return error_system(error, ENOENT, "cannot open %s", path);
	vector_append(bytes, text, strlen(text));
	return 0;
}

static void check_config(const struct kube_config *config)
{
	const char *token = config->identity.token;

	must_hold(!strncmp(config->server, "https://", strlen("https://")) || config->is_loopback);
	must_hold(!strpbrk(config->server, "?#@ \r\n") && !(token && strpbrk(token, " \r\n")));
	must_hold(!config->identity.certificate == !config->identity.key);
	must_hold(!config->is_insecure || !config->authority);
	must_hold(!config->plugin.arguments.count || (!token && !config->identity.key));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *input = text_of(data, size);
	struct error error = { .text = "" };
	struct kube_config config;

	for (size_t i = 0, at = 0; i < ARRAY_SIZE(texts); i++) {
		texts[i] = at <= size ? input + at : NULL;
		at += texts[i] ? strlen(texts[i]) + 1 : 0;
	}
	reads = 0;
	if (kube_config_load(&config, &(struct kube_origin){ FIRST ":" SECOND, NULL }, &error))
		must_hold(*error.text);
	else
		check_config(&config);
	must_hold(reads);
	kube_config_free(&config);
	free(input);
	return 0;
}
