#include "admin/web/session.h"

#include <sys/queue.h>

static void tell_caller(struct admin_call *call)
{
	json_object *reply = json_object_new_object();

	json_set_text(reply, "caller", call->caller);
	admin_reply_json(call, HTTP_OK, reply);
}

static void on_reply(void *call, json_object *reply)
{
	admin_reply_json(call, json_get(reply, "error") ? HTTP_BADREQUEST : HTTP_OK, reply);
}

static void run_command(struct admin_call *call)
{
	const char *name = evhttp_find_header(&call->query, "command");
	struct bound_command found = env_find_command(call->env, name);
	json_object *request, *arguments;
	const struct evkeyval *pair;

	if (!found.command || found.command->page == PAGE_NOBODY) {
		admin_reply_text(call, HTTP_NOTFOUND,
				 "there is no such command among those that the console may run");
		return;
	}
	request = json_object_new_object();
	arguments = json_set_object(request, "arguments");
	TAILQ_FOREACH(pair, &call->query, next)
	json_set_text(strcmp(pair->key, "command") != 0 ? arguments : request, pair->key,
		      pair->value);
	call_directly(found, request, on_reply, call);
}

static void read_data(struct admin_call *call)
{
	admin_on_loop(call, run_command);
}

const struct admin_route session_routes[] = {
	{ "/session", .respond = tell_caller },
	{ "/data", .respond = read_data },
	{ 0 },
};
