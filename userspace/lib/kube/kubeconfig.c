#include "lib/kube/kubeconfig.h"

#include <strings.h>

#include "lib/base/base64.h"
#include "lib/base/document.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define KUBECONFIG_BYTES_MAX (16 << 20)
#define KUBECONFIG_FILES_MAX 256
#define EXEC_EXTENSION "client.authentication.k8s.io/exec"

struct file {
	char *path;
	json_object *document; /* NULL if it is empty */
};

struct reader {
	struct kube_config *config;
	const struct kube_origin *origin;
	struct error *error;
	VECTOR(struct file) files;
	const char *path; /* of the file with the entry that was found last */
	json_object *cluster, *user;
};

/* NULL for a field that is absent or empty. */
static const char *text_of(json_object *object, const char *key)
{
	const char *text = json_get_text(object, key);

	return text && *text ? text : NULL;
}

static bool is_on(json_object *object, const char *key)
{
	const char *text = text_of(object, key);

	return text && !strcasecmp(text, "true");
}

static json_object *find_named(json_object *list, const char *name)
{
	json_for_each (entry, list) {
		if (text_equal(text_of(entry, "name"), name))
			return entry;
	}
	return NULL;
}

/* The `kind` member of the entry called `name`, in the first file that has one. */
static int find(struct reader *reader, const char *kind, const char *name, json_object **found)
{
	AUTO_FREE char *key = xformat("%ss", kind);

	vector_for_each (file, &reader->files) {
		json_object *entry = find_named(json_get(file->document, key), name);

		if (entry) {
			*found = json_get(entry, kind);
			reader->path = file->path;
			return 0;
		}
	}
	reader->path = reader->origin->kubeconfig;
	return error_set(reader->error, "there is no %s \"%s\"", kind, name);
}

static char *resolve_path(const struct reader *reader, const char *path)
{
	AUTO_FREE char *folder = path_parent(reader->path);

	return *path == '/' ? xstrdup(path) : xformat("%s/%s", folder, path);
}

static int read_named_file(struct reader *reader, json_object *object, const char *key, char **text)
{
	const char *name = text_of(object, key);
	AUTO_FREE char *path = name ? resolve_path(reader, name) : NULL;

	if (path && credential_read(path, text, reader->error))
		return error_wrap(reader->error, "%s", key);
	return 0;
}

static char *from_base64(const char *text)
{
	byte_vector bytes = { 0 };

	if (!base64_decode(text, &bytes))
		vector_free(&bytes);
	return (char *)bytes.items;
}

/* From the field `key`-data, or else from the file that `key` names. */
static int read_pem(struct reader *reader, json_object *object, const char *key, char **pem)
{
	AUTO_FREE char *data_key = xformat("%s-data", key);
	const char *data = text_of(object, data_key);

	if (!data && read_named_file(reader, object, key, pem))
		return -EINVAL;
	if (data && !(*pem = from_base64(data)))
		return error_set(reader->error, "%s is not base64", data_key);
	if (*pem && !strstr(*pem, "-----BEGIN "))
		return error_set(reader->error, "%s is not in PEM form", data ? data_key : key);
	return 0;
}

static int read_cluster(struct reader *reader)
{
	struct kube_config *config = reader->config;
	json_object *cluster = reader->cluster;

	config->is_insecure = is_on(cluster, "insecure-skip-tls-verify");
	config->server = credential_copy(cluster, "server");
	config->tls_server_name = credential_copy(cluster, "tls-server-name");
	config->proxy = credential_copy(cluster, "proxy-url");
	config->compresses = !is_on(cluster, "disable-compression");
	if (!config->server)
		return error_set(reader->error, "server is missing");
	if (read_pem(reader, cluster, "certificate-authority", &config->authority))
		return -EINVAL;
	if (config->is_insecure && config->authority)
		return error_set(reader->error, "insecure-skip-tls-verify cannot be used together "
						"with a certificate-authority");
	return 0;
}

static void describe_cluster(const struct reader *reader, json_object *out)
{
	const struct kube_config *config = reader->config;
	json_object *extension =
		find_named(json_get(reader->cluster, "extensions"), EXEC_EXTENSION);
	AUTO_FREE char *authority =
		config->authority ? base64_encode(config->authority, strlen(config->authority))
				  : NULL;

	json_set_text(out, "server", config->server);
	json_set_text(out, "tls-server-name", config->tls_server_name);
	json_set_bool(out, "insecure-skip-tls-verify", config->is_insecure);
	json_set_text(out, "proxy-url", config->proxy);
	json_set_text(out, "certificate-authority-data", authority);
	json_object_object_add(out, "config", json_object_get(json_get(extension, "extension")));
}

static char *exec_info(const struct reader *reader, json_object *exec)
{
	AUTO_PUT json_object *info = json_object_new_object();
	json_object *spec = json_set_object(info, "spec");

	json_set_text(info, "kind", "ExecCredential");
	json_set_text(info, "apiVersion", text_of(exec, "apiVersion"));
	json_set_bool(spec, "interactive", false);
	if (is_on(exec, "provideClusterInfo"))
		describe_cluster(reader, json_set_object(spec, "cluster"));
	return xformat("KUBERNETES_EXEC_INFO=%s", json_format(info, false));
}

static int read_plugin(struct reader *reader, json_object *exec)
{
	json_object *arguments = json_get(exec, "args"), *variables = json_get(exec, "env");
	const char *command = text_of(exec, "command"), *mode = text_of(exec, "interactiveMode");
	struct kube_plugin *plugin = &reader->config->plugin;

	if (!command || !text_of(exec, "apiVersion"))
		return error_set(reader->error, "exec needs a command and an apiVersion");
	if (text_equal(mode, "Always"))
		return error_set(
			reader->error,
			"exec.interactiveMode cannot be Always, since a daemon has no terminal");
	vector_push(&plugin->arguments,
		    strchr(command, '/') ? resolve_path(reader, command) : xstrdup(command));
	for (size_t i = 0; i < json_length(arguments); i++) {
		const char *argument = json_text(json_object_array_get_idx(arguments, i));

		if (!argument)
			return error_set(reader->error, "exec.args[%zu] must be text", i);
		vector_push(&plugin->arguments, xstrdup(argument));
	}
	for (size_t i = 0; i < json_length(variables); i++) {
		json_object *variable = json_object_array_get_idx(variables, i);
		const char *name = text_of(variable, "name"), *value = text_of(variable, "value");

		if (!name)
			return error_set(reader->error, "exec.env[%zu] has no name", i);
		vector_push(&plugin->environment, xformat("%s=%s", name, value ? value : ""));
	}
	vector_push(&plugin->environment, exec_info(reader, exec));
	plugin->install_hint = credential_copy(exec, "installHint");
	return 0;
}

static int read_user(struct reader *reader)
{
	struct kube_identity *identity = &reader->config->identity;
	json_object *user = reader->user;

	if (text_of(user, "as"))
		return error_set(reader->error, "as: impersonation is not supported");
	identity->token = credential_copy(user, "token");
	if (read_named_file(reader, user, "tokenFile", &identity->token) ||
	    read_pem(reader, user, "client-certificate", &identity->certificate) ||
	    read_pem(reader, user, "client-key", &identity->key))
		return -EINVAL;
	if (identity->token || identity->certificate)
		return 0;
	if (json_get(user, "exec"))
		return read_plugin(reader, json_get(user, "exec"));
	if (json_get(user, "auth-provider") || text_of(user, "username"))
		return error_set(reader->error,
				 "%s is not supported: use a token, a certificate or exec",
				 text_of(user, "username") ? "username" : "auth-provider");
	return 0;
}

static const char *context_name(const struct reader *reader)
{
	const char *last = NULL;
	size_t count = 0;

	if (reader->origin->context)
		return reader->origin->context;
	vector_for_each (file, &reader->files) {
		if (text_of(file->document, "current-context"))
			return text_of(file->document, "current-context");
		json_for_each (context, json_get(file->document, "contexts")) {
			last = text_of(context, "name");
			count++;
		}
	}
	return count == 1 ? last : NULL;
}

static int read_context(struct reader *reader)
{
	const char *name = context_name(reader), *cluster, *user;
	json_object *context;

	if (!name)
		return error_set(reader->error,
				 "there is no current-context: name a context with --kube-context");
	if (find(reader, "context", name, &context))
		return -EINVAL;
	cluster = text_of(context, "cluster");
	user = text_of(context, "user");
	if (!cluster)
		return error_set(reader->error, "the context \"%s\" names no cluster", name);
	if (find(reader, "cluster", cluster, &reader->cluster))
		return -EINVAL;
	if (read_cluster(reader))
		return error_wrap(reader->error, "cluster \"%s\"", cluster);
	if (user && find(reader, "user", user, &reader->user))
		return -EINVAL;
	return user && read_user(reader) ? error_wrap(reader->error, "user \"%s\"", user) : 0;
}

static int keep_first(json_object *document, void *context, struct error *error UNUSED)
{
	struct file *file = context;

	if (!file->document)
		file->document = json_object_get(document);
	return 0;
}

/* A file that cannot be opened gives its errno. */
static int add_file(struct reader *reader, const char *path)
{
	AUTO_VECTOR byte_vector text = { 0 };
	struct file file = { 0 };
	struct error cause;
	int err = file_read(path, KUBECONFIG_BYTES_MAX, &text, reader->error);

	if (err)
		return err;
	if (text_normalize(&text, reader->error))
		return error_wrap(reader->error, "%s", path);
	if (document_parse((char *)text.items, keep_first, &file, &cause))
		err = error_set(reader->error, "%s:%s", path, cause.text);
	file.path = xstrdup(path);
	vector_push(&reader->files, file);
	return err;
}

static bool is_missing(int err)
{
	return err == -ENOENT || err == -ENOTDIR || err == -ENAMETOOLONG;
}

/* As for kubectl, a list may name files that do not exist. One whose name has a colon is no list.
 */
static int add_files(struct reader *reader)
{
	const char *whole = reader->origin->kubeconfig;
	AUTO_FREE char *list = xstrdup(whole);
	char *rest = list, *path;
	int err = add_file(reader, whole);

	if (!is_missing(err) || !strchr(whole, ':'))
		return err;
	while ((path = strsep(&rest, ":"))) {
		err = *path ? add_file(reader, path) : 0;
		if (err && !is_missing(err))
			return err;
		if (reader->files.count > KUBECONFIG_FILES_MAX)
			return error_set(reader->error, "a list of kubeconfigs can have at most %d",
					 KUBECONFIG_FILES_MAX);
	}
	return reader->files.count ? 0 : error_set(reader->error, "none of %s exists", whole);
}

int kubeconfig_read(struct kube_config *config, const struct kube_origin *origin,
		    struct error *error)
{
	struct reader reader = { config, origin, error, .path = origin->kubeconfig };
	int err = add_files(&reader);

	if (!err && read_context(&reader))
		err = error_wrap(error, "%s", reader.path);
	vector_for_each (file, &reader.files) {
		free(file->path);
		json_object_put(file->document);
	}
	vector_free(&reader.files);
	return err;
}
