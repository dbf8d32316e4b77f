#include "lib/openstack/cloud.h"

#include <pwd.h>

#include "lib/base/document.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

const char *const openstack_service_types[] = { "identity", "network", "compute" };

/* NULL for a field that is absent or empty. */
static const char *text_of(json_object *object, const char *key)
{
	const char *text = json_get_text(object, key);

	return text && *text ? text : NULL;
}

static const char *either(const char *first, const char *second)
{
	return first ? first : second;
}

static char *copy(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

/* What belongs under `auth` may also stand beside it. */
static const char *auth_text(json_object *settings, const char *key)
{
	return either(text_of(settings, key), text_of(json_get(settings, "auth"), key));
}

static const char *prefixed(json_object *settings, const char *prefix, const char *key)
{
	AUTO_FREE char *whole = xformat("%s_%s", prefix, key);

	return auth_text(settings, whole);
}

/* A system service has no HOME. */
static char *in_home(const char *path)
{
	struct passwd entry, *found = NULL;
	const char *home = getenv("HOME");
	char texts[4096];

	if (!home && !getpwuid_r(getuid(), &entry, texts, sizeof(texts), &found) && found)
		home = found->pw_dir;
	return xformat("%s/%s", either(home, ""), path);
}

static char *path_of(json_object *settings, const char *key)
{
	const char *path = text_of(settings, key);

	return path && !strncmp(path, "~/", 2) ? in_home(path + 2) : copy(path);
}

char *cloud_api_url(enum openstack_service service, const char *url, struct error *error)
{
	static const char *const versions[] = { "/v3", "/v2.0", "/v2.1" };
	AUTO_FREE char *base = must(strndup(url, strlen(url) - text_ends_with(url, "/")));
	const char *host = strstr(base, "://"), *path = host ? strchrnul(host + 3, '/') : "";
	bool has_version = service == OPENSTACK_COMPUTE ? strstr(path, "/v2") != NULL
							: text_ends_with(path, versions[service]);

	if (strncmp(url, "http://", strlen("http://")) != 0 &&
	    strncmp(url, "https://", strlen("https://")) != 0)
		error_format(error, 0, "it is not an http:// or https:// address");
	else if (!http_is_token(url) || strpbrk(url, "@{%?#"))
		error_format(error, 0, "it may have only a host, a port and a plain path");
	else if (service == OPENSTACK_IDENTITY && text_ends_with(path, "/v2.0"))
		error_format(error, 0, "Keystone's v2.0 API is not supported: use /v3");
	else
		return xformat("%s%s", base, has_version ? "" : versions[service]);
	return NULL;
}

/* With none named it is the default domain, as for the `openstack` client. */
static void set_domain(json_object *owner, json_object *settings, const char *own_prefix)
{
	json_object *domain = json_set_object(owner, "domain");

	for (const char *const *prefix = TEXTS(own_prefix, "domain", "default_domain"); *prefix;
	     prefix++) {
		const char *id = prefixed(settings, *prefix, "id");
		const char *name = prefixed(settings, *prefix, "name");

		if (id || name) {
			json_set_text(domain, id ? "id" : "name", either(id, name));
			return;
		}
	}
	json_set_text(domain, "id", either(text_of(settings, "default_domain"), "default"));
}

static int set_user(json_object *method, json_object *settings, struct error *error)
{
	const char *id = auth_text(settings, "user_id");
	const char *name =
		either(auth_text(settings, "username"), auth_text(settings, "user_name"));
	json_object *user = json_set_object(method, "user");

	if (!id && !name)
		return error_set(error, "auth.username is missing");
	json_set_text(user, id ? "id" : "name", either(id, name));
	if (!id)
		set_domain(user, settings, "user_domain");
	return 0;
}

static json_object *add_method(json_object *auth, const char *name)
{
	json_object *identity = json_set_object(auth, "identity");

	json_append_text(json_set_array(identity, "methods"), name);
	return json_set_object(identity, name);
}

static int set_password(json_object *auth, json_object *settings, struct error *error)
{
	const char *id =
		either(auth_text(settings, "project_id"), auth_text(settings, "tenant_id"));
	const char *name =
		either(auth_text(settings, "project_name"), auth_text(settings, "tenant_name"));
	json_object *method = add_method(auth, "password");
	json_object *project = json_set_object(json_set_object(auth, "scope"), "project");

	if (set_user(method, settings, error))
		return -EINVAL;
	if (!auth_text(settings, "password"))
		return error_set(error, "auth.password is missing, here and in secure.yaml");
	if (!id && !name)
		return error_set(error, "auth.project_name is missing");
	json_set_text(json_get(method, "user"), "password", auth_text(settings, "password"));
	json_set_text(project, id ? "id" : "name", either(id, name));
	if (!id)
		set_domain(project, settings, "project_domain");
	return 0;
}

/* It brings its own project, and Keystone refuses a scope beside it. */
static int set_credential(json_object *auth, json_object *settings, struct error *error)
{
	const char *id = auth_text(settings, "application_credential_id");
	const char *name = auth_text(settings, "application_credential_name");
	const char *secret = auth_text(settings, "application_credential_secret");
	json_object *method = add_method(auth, "application_credential");

	if (!secret)
		return error_set(error, "auth.application_credential_secret is missing, here and "
					"in secure.yaml");
	if (!id && !name)
		return error_set(error, "auth.application_credential_id is missing");
	json_set_text(method, "secret", secret);
	json_set_text(method, id ? "id" : "name", either(id, name));
	return id ? 0 : set_user(method, settings, error);
}

static int read_login(struct cloud *cloud, json_object *settings, struct error *error)
{
	const char *type = either(text_of(settings, "auth_type"), text_of(settings, "auth_plugin"));
	json_object *auth = json_set_object(cloud->login = json_object_new_object(), "auth");

	for (const char *const *key =
		     TEXTS("profile", "cloud", "system_scope", "trust_id", "token", "passcode");
	     *key; key++) {
		if (auth_text(settings, *key))
			return error_set(
				error,
				"%s is not supported: give an auth_url, with a password and "
				"a project or with an application credential",
				*key);
	}
	if (type ? !strcmp(type, "v3applicationcredential")
		 : auth_text(settings, "application_credential_secret") != NULL)
		return set_credential(auth, settings, error);
	if (!type || !strcmp(type, "password") || !strcmp(type, "v3password"))
		return set_password(auth, settings, error);
	return error_set(
		error, "auth_type %.40s is not supported: use password or v3applicationcredential",
		type);
}

static const char *service_text(json_object *settings, const char *type, const char *key)
{
	return either(prefixed(settings, type, key), text_of(settings, key));
}

static int read_service(struct cloud *cloud, enum openstack_service index, json_object *settings,
			struct error *error)
{
	struct cloud_service *service = &cloud->services[index];
	const char *type = openstack_service_types[index];
	const char *url = either(prefixed(settings, type, "endpoint_override"),
				 prefixed(settings, type, "endpoint"));
	const char *interface = either(service_text(settings, type, "endpoint_type"),
				       either(service_text(settings, type, "interface"), "public"));
	json_object **regions = json_items(json_get(settings, "regions"));
	const char *first = regions ? either(json_text(*regions), text_of(*regions, "name")) : NULL;

	if (regions && json_get(*regions, "values"))
		return error_set(error, "regions: values are not supported: use region_name");
	service->interface = must(
		strndup(interface, strlen(interface) - (text_ends_with(interface, "URL") ? 3 : 0)));
	service->region = copy(either(service_text(settings, type, "region_name"), first));
	if (url && !(service->url = cloud_api_url(index, url, error)))
		return error_wrap(error, "%s_endpoint_override", type);
	return 0;
}

static int read_switch(json_object *settings, const char *key, bool by_default, struct error *error)
{
	const char *text = text_of(settings, key);
	int choice =
		text ? text_to_choice(text, TEXTS("false", "true", "no", "yes", "off", "on"), error)
		     : by_default;

	return choice < 0 ? error_wrap(error, "%s", key) : choice % 2;
}

int cloud_decode(struct cloud *cloud, json_object *settings, struct error *error)
{
	const char *auth_url = auth_text(settings, "auth_url");
	int verifies = read_switch(settings, "verify", true, error);
	int is_insecure = read_switch(settings, "insecure", false, error);
	AUTO_FREE char *keystone = NULL;

	if (verifies < 0 || is_insecure < 0 || read_login(cloud, settings, error))
		return -EINVAL;
	if (!auth_url)
		return error_set(error, "auth.auth_url is missing");
	if (!(keystone = cloud_api_url(OPENSTACK_IDENTITY, auth_url, error)))
		return error_wrap(error, "auth.auth_url");
	cloud->tokens_url = xformat("%s/auth/tokens", keystone);
	cloud->tls = (struct http_client_tls){ path_of(settings, "cacert"),
					       path_of(settings, "cert"), path_of(settings, "key"),
					       .is_insecure = is_insecure || !verifies };
	for (enum openstack_service index = 0; index < OPENSTACK_SERVICE_COUNT; index++) {
		if (read_service(cloud, index, settings, error))
			return -EINVAL;
	}
	if (!cloud->services[OPENSTACK_IDENTITY].url)
		cloud->services[OPENSTACK_IDENTITY].url = xstrdup(keystone);
	return 0;
}

/* Keys are written with hyphens too. */
static void merge(json_object *into, json_object *from)
{
	json_object_object_foreach (from, written, value) {
		AUTO_FREE char *key = xstrdup(written);

		for (char *at = key; (at = strchr(at, '-'));)
			*at = '_';
		if (!json_object_is_type(value, json_type_object))
			json_share(into, key, value);
		else if (json_object_is_type(json_get(into, key), json_type_object))
			merge(json_get(into, key), value);
		else
			merge(json_set_object(into, key), value);
	}
}

struct search {
	const char *name;
	json_object *settings;
};

static int take_cloud(json_object *document, void *context, struct error *error UNUSED)
{
	const struct search *search = context;
	json_object *found = json_at(document, "clouds", search->name);

	if (json_object_is_type(found, json_type_object))
		merge(search->settings, found);
	return 0;
}

static int read_file(const char *path, struct search *search, struct error *error)
{
	AUTO_VECTOR byte_vector text = { 0 };
	struct error cause;

	if (file_read(path, CLOUDS_FILE_BYTES_MAX, &text, error))
		return -EINVAL;
	if (text_normalize(&text, error))
		return error_wrap(error, "%s", path);
	/* Only the line is told, since the cause may quote a password that lacks its quotes. */
	if (document_parse((char *)text.items, take_cloud, search, &cause))
		return error_set(error, "%s:%.*s: this is not valid YAML", path,
				 (int)strspn(cause.text, "0123456789"), cause.text);
	return 0;
}

/* The first that exists, or NULL. */
static char *find_file(const char *stem, const char *variable)
{
	const char *given = getenv(variable), *own = getenv("XDG_CONFIG_HOME");
	AUTO_FREE char *xdg = own ? xformat("%s/openstack", own) : in_home(".config/openstack");
	AUTO_FREE char *home = in_home(".config/openstack");

	if (given && *given)
		return xstrdup(given);
	for (const char *const *folder =
		     TEXTS(".", xdg, home, "/etc/xdg/openstack", "/etc/openstack");
	     *folder; folder++) {
		for (const char *const *suffix = TEXTS("yaml", "yml", "json"); *suffix; suffix++) {
			AUTO_FREE char *path = xformat("%s/%s.%s", *folder, stem, *suffix);

			if (file_exists(path))
				return path_absolute(path);
		}
	}
	return NULL;
}

int cloud_read(struct cloud *cloud, const char *name, struct error *error)
{
	AUTO_FREE char *secure = find_file("secure", "OS_CLIENT_SECURE_FILE");
	AUTO_PUT json_object *settings = json_object_new_object();
	struct search search = { name, settings };

	if (!(cloud->path = find_file("clouds", "OS_CLIENT_CONFIG_FILE")))
		return error_set(error, "there is no clouds.yaml in the current folder, "
					"~/.config/openstack or /etc/openstack: put it there, or "
					"set OS_CLIENT_CONFIG_FILE");
	if (read_file(cloud->path, &search, error) || (secure && read_file(secure, &search, error)))
		return -EINVAL;
	if (!json_object_object_length(settings))
		return error_set(error, "%s has no cloud \"%s\"", cloud->path, name);
	if (cloud_decode(cloud, settings, error))
		return error_wrap(error, "%s: cloud \"%s\"", cloud->path, name);
	return 0;
}

void cloud_free(struct cloud *cloud)
{
	free(cloud->path);
	free(cloud->tokens_url);
	json_object_put(cloud->login);
	free(cloud->tls.authority);
	free(cloud->tls.certificate);
	free(cloud->tls.key);
	for (size_t i = 0; i < OPENSTACK_SERVICE_COUNT; i++) {
		free(cloud->services[i].url);
		free(cloud->services[i].interface);
		free(cloud->services[i].region);
	}
}
