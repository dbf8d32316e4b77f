#include "lib/openstack/client.h"

#include <stdio.h>
#include <strings.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time_text.h"

enum {
	UNAUTHORIZED = 401,
	NOT_FOUND = 404,
};

struct openstack {
	char *name;
	struct cloud cloud;
	struct http_client *http;
	char *token;
	json_object *catalog;
	uint64_t renew_ms; /* 0: the token is not to be used again */
};

struct openstack *openstack_new(const char *cloud, unsigned timeout_seconds,
				const _Atomic bool *is_stopping, struct error *error)
{
	struct openstack *client = xzalloc(sizeof(*client));

	if (cloud_read(&client->cloud, cloud, error)) {
		openstack_free(client);
		return NULL;
	}
	client->name = xstrdup(cloud);
	client->http = http_client_new(timeout_seconds, is_stopping);
	return client;
}

void openstack_free(struct openstack *client)
{
	if (!client)
		return;
	http_client_free(client->http);
	cloud_free(&client->cloud);
	json_object_put(client->catalog);
	free(client->token);
	free(client->name);
	free(client);
}

/* So a new password needs no restart. */
static void read_cloud_again(struct openstack *client)
{
	struct cloud newer = { 0 };
	struct error error;

	if (cloud_read(&newer, client->name, &error))
		log_warning("%s; logging in with the settings that were read before", error.text);
	else
		SWAP(client->cloud, newer);
	cloud_free(&newer);
}

static int log_in_if_due(struct openstack *client, struct error *error)
{
	struct http_client_call call = { .tls = &client->cloud.tls };
	AUTO_PUT json_object *reply = NULL;
	uint64_t now_ms = clock_now_ms();
	const char *token;
	time_t lifetime;

	if (now_ms < client->renew_ms)
		return 0;
	read_cloud_again(client);
	call.url = client->cloud.tokens_url;
	call.body = client->cloud.login;
	reply = http_client_call(client->http, &call, error);
	if (call.status == UNAUTHORIZED)
		return error_set(error, "Keystone refuses the login: check cloud \"%s\" in %s",
				 client->name, client->cloud.path);
	if (!reply)
		return error_wrap(error, "%s", call.url);
	token = http_client_header(client->http, "X-Subject-Token");
	if (!token || !http_is_token(token))
		return error_set(error, "%s: the reply has no token", call.url);
	free(client->token);
	client->token = xstrdup(token);
	json_object_put(client->catalog);
	client->catalog = json_object_get(json_at(reply, "token", "catalog"));
	/* Both times are Keystone's, so our clock may be wrong. */
	lifetime = time_parse(json_text_at(reply, "token", "expires_at")) -
		   time_parse(json_text_at(reply, "token", "issued_at"));
	client->renew_ms = now_ms + (uint64_t)(lifetime > 0 ? lifetime : 0) * 1000 / 2;
	return 0;
}

static json_object *call_once(struct openstack *client, struct http_client_call *call,
			      struct error *error)
{
	struct http_client_call ours = *call;
	json_object *reply;

	call->status = 0;
	if (log_in_if_due(client, error))
		return NULL;
	ours.auth_token = client->token;
	if (!ours.tls)
		ours.tls = &client->cloud.tls;
	reply = http_client_call(client->http, &ours, error);
	if ((call->status = ours.status) == UNAUTHORIZED)
		client->renew_ms = 0;
	return reply;
}

json_object *openstack_call(struct openstack *client, struct http_client_call *call,
			    struct error *error)
{
	json_object *reply = call_once(client, call, error);

	return call->status == UNAUTHORIZED ? call_once(client, call, error) : reply;
}

static void read_identity(json_object *token, struct openstack_identity *identity)
{
	const char *user = json_text_at(token, "user", "name");
	const char *project = json_text_at(token, "project", "name");
	time_t left = time_parse(json_get_text(token, "expires_at")) - time(NULL);

	*identity = (struct openstack_identity){ .seconds_left = left > 0 ? (uint64_t)left : 0 };
	snprintf(identity->user, sizeof(identity->user), "%s", user ? user : "");
	snprintf(identity->project, sizeof(identity->project), "%s", project ? project : "");
	json_for_each (role, json_get(token, "roles")) {
		const char *name = json_get_text(role, "name");

		identity->has_admin_role |= name && !strcasecmp(name, "admin");
	}
	identity->is_admin = identity->has_admin_role && (project || json_get(token, "system")) &&
			     !text_equal(json_get_text(token, "is_admin_project"), "false");
}

/* Any token may ask about itself, so this needs no login of ours. */
int openstack_check_token(struct openstack *client, const char *token,
			  struct openstack_identity *identity, struct error *error)
{
	AUTO_FREE char *url = xformat("%s?nocatalog", client->cloud.tokens_url);
	struct http_client_call call = { url, token, token, .tls = &client->cloud.tls };
	AUTO_PUT json_object *reply =
		http_is_token(token) ? http_client_call(client->http, &call, error) : NULL;

	if (!http_is_token(token) || call.status == UNAUTHORIZED || call.status == NOT_FOUND) {
		error_format(error, 0, "Keystone does not know the token, or it has expired");
		return -EACCES;
	}
	if (!reply) {
		error_prepend(error, "%s", client->cloud.tokens_url);
		return -EIO;
	}
	read_identity(json_get(reply, "token"), identity);
	return 0;
}

int openstack_check_own_role(struct openstack *client, struct error *error)
{
	struct openstack_identity identity;
	int err = log_in_if_due(client, error);

	if (!err)
		err = openstack_check_token(client, client->token, &identity, error);
	if (!err && !identity.has_admin_role)
		err = error_set(error,
				"user %s sees only project %s, so its incomplete lists are not "
				"used: give the user the admin role in that project",
				identity.user, identity.project);
	/* A service may remember for minutes what a token lacked. */
	if (err)
		client->renew_ms = 0;
	return err;
}

static const char *find_in_catalog(const struct openstack *client, enum openstack_service index)
{
	const struct cloud_service *wanted = &client->cloud.services[index];

	json_for_each (service, client->catalog) {
		if (!text_equal(json_get_text(service, "type"), openstack_service_types[index]))
			continue;
		json_for_each (endpoint, json_get(service, "endpoints")) {
			if (text_equal(json_get_text(endpoint, "interface"), wanted->interface) &&
			    (!wanted->region ||
			     text_equal(json_get_text(endpoint, "region_id"), wanted->region)))
				return json_get_text(endpoint, "url");
		}
	}
	return NULL;
}

bool openstack_has_service(const struct openstack *client, enum openstack_service index)
{
	return client->cloud.services[index].url || find_in_catalog(client, index);
}

static int find_service(struct openstack *client, enum openstack_service index, char **url,
			struct error *error)
{
	const struct cloud_service *service = &client->cloud.services[index];
	const char *type = openstack_service_types[index], *found;

	if (log_in_if_due(client, error))
		return -EIO;
	found = service->url ? service->url : find_in_catalog(client, index);
	if (!found) {
		error_format(error, 0,
			     "Keystone's catalog has no %s endpoint of type %s in %s: check "
			     "interface and region_name in %s",
			     service->interface, type,
			     service->region ? service->region : "any region", client->cloud.path);
		client->renew_ms = 0;
		return -ENOENT;
	}
	*url = cloud_api_url(index, found, error);
	return *url ? 0 : error_wrap(error, "the catalog's endpoint of type %s", type);
}

static bool has_next_page(json_object *page, const char *plural)
{
	AUTO_FREE char *key = xformat("%s_links", plural);

	json_for_each (link, json_get(page, key)) {
		if (text_equal(json_get_text(link, "rel"), "next"))
			return true;
	}
	return json_text_at(page, "links", "next");
}

/*
 * Replaces `*marker` with the next page's, or NULL. A `next` link only says that there is one: it
 * may name another host, which must not get our token.
 */
static int get_page(struct openstack *client, const struct openstack_list *list, const char *first,
		    char **marker, struct error *error)
{
	AUTO_FREE char *former = *marker, *escaped = http_escape(former ? former : "");
	AUTO_FREE char *url = xformat("%s%s%s", first, former ? "&marker=" : "", escaped);
	AUTO_FREE char *plural = must(strndup(list->path, strcspn(list->path, "/")));
	struct http_client_call call = { url, .digest = list->digest };
	AUTO_PUT json_object *page = openstack_call(client, &call, error);
	const char *last = NULL;

	*marker = NULL;
	if (!page)
		return call.status == NOT_FOUND && !former ? -ENOENT : -EIO;
	if (!json_object_is_type(json_get(page, plural), json_type_array))
		return error_set(error, "the reply is not a list");
	json_for_each (item, json_get(page, plural)) {
		if (!(last = json_get_text(item, "id")))
			return error_set(error, "the reply has an item with no id");
		if (list->visit(item, list->context, error))
			return -EINVAL;
	}
	if (!has_next_page(page, plural))
		return json_get_bool(page, "truncated")
			       ? error_set(error,
					   "the list is cut short: raise Keystone's list_limit")
			       : 0;
	if (!last || text_equal(last, former))
		return error_set(
			error,
			"the list has no end: it links to a next page, but brings no new items");
	*marker = xstrdup(last);
	return 0;
}

int openstack_list(struct openstack *client, const struct openstack_list *list, struct error *error)
{
	AUTO_FREE char *base = NULL, *first = NULL, *marker = NULL;
	int err = find_service(client, list->service, &base, error);
	size_t pages = 0;

	if (err)
		return err;
	first = xformat("%s/%s?limit=%d%s%s", base, list->path, OPENSTACK_PAGE_ITEMS,
			list->query ? "&" : "", list->query ? list->query : "");
	do {
		err = pages++ < OPENSTACK_PAGES_MAX
			      ? get_page(client, list, first, &marker, error)
			      : error_set(error, "the list has more than %d pages",
					  OPENSTACK_PAGES_MAX);
	} while (!err && marker);
	if (err)
		error_prepend(error, "%s/%s", base, list->path);
	return err;
}
