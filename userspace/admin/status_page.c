#include "admin/status_page.h"

#include <event2/keyvalq_struct.h>
#include <unistd.h>

#include "admin/console_files.h"

struct page_call {
	struct http_job *job;
	const struct command *command;
};

int status_page_send(void *unused UNUSED, struct evhttp_request *request)
{
	struct console_file file =
		console_file_find(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)),
				  "status.html", evhttp_request_get_output_headers(request));

	if (!file.text) {
		http_set_body(request, "text/plain", "not found\n");
		return HTTP_NOTFOUND;
	}
	http_set_body(request, file.type, file.text);
	return HTTP_OK;
}

/* Another site's page must not use a browser on this host: by its own name, or by a blind request.
 */
static bool is_own_page(struct evhttp_request *request)
{
	const char *site =
		evhttp_find_header(evhttp_request_get_input_headers(request), "Sec-Fetch-Site");

	return (!site || !strcmp(site, "same-origin") || !strcmp(site, "none")) &&
	       !http_host_is_foreign(request);
}

/* The users are those who may use the control socket. */
static bool is_trusted(const prefix_vector *trusted, const struct http_call *call)
{
	bool is_allowed = call->user == 0 || call->user == geteuid();

	vector_for_each (prefix, trusted)
		is_allowed |= prefix_holds(prefix, &call->client);
	return is_allowed && is_own_page(call->request);
}

static bool lists(const char *keys, const char *key)
{
	AUTO_FREE char *all = xformat(" %s ", keys), *one = xformat(" %s ", key);

	return strstr(all, one);
}

/* Whether some component lists that key of the path or, with no key, the path. */
static bool is_listed(const struct env *env, const char *path, const char *key)
{
	vector_for_each (each, &env->instances) {
		for (const struct public_keys *row = each->component->public_keys; row && row->path;
		     row++) {
			if (!strcmp(row->path, path) && (!key || lists(row->keys, key)))
				return true;
		}
	}
	return false;
}

/* An object under a listed key is emptied, unless its own path is listed too. */
static void keep_public(const struct env *env, const char *path, json_object *value)
{
	json_for_each (item, value)
		keep_public(env, path, item);
	if (!json_object_is_type(value, json_type_object) || is_listed(env, path, "*"))
		return;
	json_object_object_foreach (value, key, member) {
		AUTO_FREE char *inner = xformat("%s.%s", path, key);

		if (is_listed(env, path, key) || is_listed(env, inner, NULL))
			keep_public(env, inner, member);
		else
			json_object_object_del(value, key);
	}
}

/* The reply may share objects with the loop, so only its text leaves that thread. */
static void on_reply(void *context, json_object *reply)
{
	AUTO_FREE struct page_call *call = context;
	struct http_job *job = call->job;
	AUTO_FREE char *object =
		xformat("%.*s", (int)strcspn(call->command->name, " "), call->command->name);

	if (!job->is_trusted)
		keep_public(job->env, object, json_get(reply, "result"));
	job->status = json_get(reply, "error") ? HTTP_BADREQUEST : HTTP_OK;
	job->type = "application/json";
	job->text = xstrdup(json_format(reply, false));
	json_object_put(reply);
	http_job_done(job);
}

static json_object *read_request(struct evhttp_request *request)
{
	const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
	json_object *read = json_object_new_object(),
		    *arguments = json_set_object(read, "arguments");
	struct evkeyvalq pairs;

	if (evhttp_parse_query_str(query ? query : "", &pairs))
		return read;
	for (const struct evkeyval *pair = pairs.tqh_first; pair; pair = pair->next.tqe_next)
		json_set_text(strcmp(pair->key, "command") != 0 ? arguments : read, pair->key,
			      pair->value);
	evhttp_clear_headers(&pairs);
	return read;
}

void status_page_prepare(void *trusted, struct http_job *job, const struct http_call *call)
{
	job->arguments = read_request(call->request);
	job->is_trusted = is_trusted(trusted, call);
}

void status_page_run(struct http_job *job)
{
	json_object *request = job->arguments;
	struct bound_command found = env_find_command(job->env, json_get_text(request, "command"));
	enum page_access access = found.command ? found.command->page : PAGE_NOBODY;
	struct page_call call = { job, found.command };

	if (access == PAGE_ANYONE || (access == PAGE_TRUSTED && job->is_trusted)) {
		job->arguments = NULL;
		call_directly(found, request, on_reply, xmemdup(&call, sizeof(call)));
		return;
	}
	job->status = access ? HTTP_FORBIDDEN : HTTP_NOTFOUND;
	job->text = xstrdup(access ? "shown only to root and the daemon's user at a loopback "
				     "address, or to --http-trust\n"
				   : "not found\n");
	http_job_done(job);
}
