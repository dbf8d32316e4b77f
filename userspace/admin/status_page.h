/* The status page, and the commands that it runs through /data?command=NAME&ARGUMENT=VALUE. */
#pragma once

#include "admin/http_relay.h"

/* As the `respond` of the routes "/" and CONSOLE_PREFIX. */
int status_page_send(void *unused, struct evhttp_request *request);
/* As a relayed route's members, with the prefixes of --http-trust for the context. */
void status_page_prepare(void *trusted, struct http_job *job, const struct http_call *call);
void status_page_run(struct http_job *job);
