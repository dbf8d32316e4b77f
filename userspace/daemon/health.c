/* /healthz and /readyz. */
#include "daemon/daemon.h"

#include "base/text.h"

static bool say(struct evbuffer *body, bool verdict, const char *text, const char *detail)
{
	char *safe = text_printable(detail ? detail : "");

	evbuffer_add_printf(body, "%s%s%s\n", text, detail ? ": " : "", safe);
	free(safe);
	return verdict;
}

static bool get_health(void *context UNUSED, struct evbuffer *body)
{
	return say(body, true, "ok", NULL);
}

/* Stale records are still ready: every node would otherwise fail together with the API server. */
static bool get_readiness(void *context, struct evbuffer *body)
{
	const struct daemon *daemon = context;
	const struct api_source *api = daemon->records.api;
	const char *kernel_failure = datapath_failure(daemon->datapath);
	uint64_t age_ms = api ? api_source_age_ms(api) : 0;
	struct error failure;

	if (daemon->stopping_ms)
		return say(body, false, "stopping", NULL);
	if (api && !daemon->sync_is_published)
		return say(body, false, "the cluster's records are not loaded yet",
			   api_source_failure(api, &failure) ? failure.text : NULL);
	if (!daemon->is_ready)
		return say(body, false, "starting", NULL);
	if (kernel_failure && daemon->addresses.intercept.count)
		return say(body, false, "the intercepted addresses are not served", kernel_failure);
	say(body, true, "ok", NULL);
	if (age_ms)
		evbuffer_add_printf(body, "the cluster's records are %llu s old\n",
				    (unsigned long long)(age_ms / 1000));
	return true;
}

const struct http_route health_routes[] = {
	{ "/healthz", get_health },
	{ "/readyz", get_readiness },
	{ 0 },
};
