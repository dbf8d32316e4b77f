#include "core/resolver/query_log.h"

#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/dns/rdata.h"

#define LINES_PER_SECOND 100

static void describe_client(json_object *fields, const struct logged_reply *reply,
			    struct client_name who)
{
	const char *slash = who.pod ? strchr(who.pod, '/') : NULL;
	AUTO_FREE char *namespace = slash ? xformat("%.*s", (int)(slash - who.pod), who.pod) : NULL;

	json_set_text(fields, "client", ip_text(&reply->client).text);
	json_set_text(fields, "namespace", namespace);
	json_set_text(fields, "pod", slash ? slash + 1 : NULL);
	json_set_text(fields, "vm", who.vm);
	json_set_text(fields, "transport", reply->is_stream ? "tcp" : "udp");
}

static void write_line(const struct logged_reply *reply, struct client_name who)
{
	const struct query *query = reply->query;
	AUTO_PUT json_object *fields = json_object_new_object();
	AUTO_FREE char *message =
		xformat("query from %s: %s %s: %s, %u answers", ip_text(&reply->client).text,
			name_text(query->name).text, type_text(query->type).text,
			rcode_text(reply->rcode), reply->answers);
	AUTO_FREE char *suffix = who.pod  ? xformat(", pod %s", who.pod)
				 : who.vm ? xformat(", VM %s", who.vm)
					  : xstrdup("");

	describe_client(fields, reply, who);
	json_set_text(fields, "name", name_text(query->name).text);
	json_set_text(fields, "type", type_text(query->type).text);
	json_set_text(fields, "rcode", rcode_text(reply->rcode));
	json_set_number(fields, "answers", reply->answers);
	json_set_text(fields, "by", answerer_name(reply->by));
	json_set_text(fields, "upstream",
		      reply->upstream ? sockaddr_text(reply->upstream).text : NULL);
	json_set_number(fields, "duration_us", reply->duration_ns / 1000);
	log_fields(LOG_LEVEL_INFO, message, fields, suffix);
}

static enum logged_queries kind_of(const struct logged_reply *reply)
{
	if (reply->rcode != DNS_NOERROR && reply->rcode != DNS_NXDOMAIN)
		return LOG_ERRORS;
	return reply->rcode == DNS_NXDOMAIN || !reply->answers ? LOG_NEGATIVE : LOG_ALL_QUERIES;
}

void query_log_write(struct query_log *log, const struct logged_reply *reply)
{
	if (log->which < kind_of(reply) || !reply->query->name_length)
		return;
	log->lines.per_second = LINES_PER_SECOND;
	if (!bucket_take(&log->lines, clock_now_ms(), 0)) {
		log->dropped++;
		return;
	}
	if (log->dropped)
		log_unlimited(LOG_LEVEL_INFO,
			      "%llu queries were not logged, since --log-queries is rate-limited",
			      (unsigned long long)log->dropped);
	log->dropped = 0;
	write_line(reply, log->name_client
				  ? log->name_client(log->context, reply->link, &reply->client)
				  : (struct client_name){ 0 });
}
