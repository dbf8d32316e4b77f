#include "admin/web/access.h"

#include "lib/base/log.h"

#define HTTP_CREATED 201
#define HTTP_TOO_MANY_REQUESTS 429
/* Anyone may send one, and json-c takes many times its size. */
#define LOGIN_BYTES_MAX 16384
#define LOGIN_V3 "/v3/auth/tokens"
#define LOGIN_V2 "/v2.0/tokens"

static char *describe(const char *who, const struct admin_call *call)
{
	return call->user == USER_UNKNOWN ? xformat("%s from %s", who, ip_text(&call->client).text)
					  : xformat("%s from %s (uid %u)", who,
						    ip_text(&call->client).text, call->user);
}

static void refuse(struct admin_call *call, const char *why)
{
	evhttp_add_header(&call->reply_headers, "WWW-Authenticate", "Token realm=\"wiredns\"");
	admin_reply_text(call, HTTP_UNAUTHORIZED, "%s", why);
}

static void refuse_token(struct admin_access *access, struct admin_call *call,
			 const struct token_digest *token)
{
	AUTO_FREE char *what = describe("a wrong token", call);

	if (lockout_add_failure(&access->lockout, call, token))
		log_warning("--admin refused %s", what);
	refuse(call, "the token is wrong, has expired, or has been replaced");
}

/* The right token is refused too, or the reply would still tell a guess's outcome. */
static bool refuse_if_locked_out(struct admin_access *access, struct admin_call *call)
{
	unsigned seconds = lockout_seconds(&access->lockout, call);
	AUTO_FREE char *text = xformat("%u", seconds);

	if (!seconds)
		return false;
	evhttp_add_header(&call->reply_headers, "Retry-After", text);
	admin_reply_text(call, HTTP_TOO_MANY_REQUESTS,
			 "too many wrong tokens came from you: try again in %u s", seconds);
	return true;
}

/*
 * Gives -EACCES if it is not the file's. No former token stands in for a bad file, since whoever
 * rewrote it may have meant to revoke that.
 */
static int compare_with_file(const struct admin_access *access, const struct token_digest *token)
{
	struct error error;
	struct token_digest ours;

	if (!access->token_file)
		return -EACCES;
	if (token_read(access->token_file, &ours, &error)) {
		log_warning("--admin-token-file cannot be used, so nobody can log in with it: %s",
			    error.text);
		return -EIO;
	}
	return token_equal(&ours, token) ? 0 : -EACCES;
}

static void refuse_for(struct admin_access *access, struct admin_call *call,
		       const struct token_digest *token, int err)
{
	if (err == -EACCES)
		refuse_token(access, call, token);
	else
		admin_reply_text(call, HTTP_SERVUNAVAIL,
				 "--admin-token-file cannot be used: see the daemon's log");
}

static void admit(struct admin_access *access, struct admin_call *call, const char *who)
{
	call->caller = describe(who, call);
	access->admitted(call);
}

static void follow_verdict(struct admin_access *access, struct admin_call *call,
			   const struct keystone_verdict *verdict)
{
	const struct openstack_identity *identity = &verdict->identity;
	AUTO_FREE char *who = xformat("Keystone's user %s%s%s", identity->user,
				      *identity->project ? " of project " : "", identity->project);

	if (verdict->err == -EACCES) {
		refuse_token(access, call, &verdict->token);
	} else if (verdict->err) {
		admin_reply_text(call, HTTP_SERVUNAVAIL,
				 "Keystone cannot be asked about the token: see the daemon's log");
	} else if (!identity->is_admin) {
		lockout_add_failure(&access->lockout, call, &verdict->token);
		admin_reply_text(call, HTTP_FORBIDDEN, "%s is not an admin of the cloud", who);
	} else {
		admit(access, call, who);
	}
}

void access_check(void *context, struct admin_call *call)
{
	const char *text = evhttp_find_header(&call->headers, "X-Auth-Token");
	const struct keystone_verdict *verdict;
	struct admin_access *access = context;
	struct token_digest token;
	int err;

	if (!text || !*text) {
		refuse(call, "this needs a token, in the header X-Auth-Token");
		return;
	}
	if (refuse_if_locked_out(access, call))
		return;
	token = token_of(text);
	err = compare_with_file(access, &token);
	verdict = err && access->keystone ? keystone_find(access->keystone, &token) : NULL;
	if (!err)
		admit(access, call, "the token");
	else if (!access->keystone)
		refuse_for(access, call, &token, err);
	else if (verdict)
		follow_verdict(access, call, verdict);
	else if (!keystone_ask(access->keystone, text, call))
		admin_reply_text(call, HTTP_SERVUNAVAIL,
				 "too many requests are waiting for Keystone: try again");
}

bool access_is_login(const struct admin_call *call)
{
	return call->method == EVHTTP_REQ_POST &&
	       (!strcmp(call->path, LOGIN_V3) || !strcmp(call->path, LOGIN_V2));
}

/* The token that it gives is the password, so nothing is kept, and a rotation ends every login. */
void access_log_in(struct admin_access *access, struct admin_call *call)
{
	AUTO_PUT json_object *body =
		call->body_size <= LOGIN_BYTES_MAX ? json_parse(call->body, NULL, NULL) : NULL;
	bool is_v3 = !strcmp(call->path, LOGIN_V3);
	const char *password =
		is_v3 ? json_text_at(body, "auth", "identity", "password", "user", "password")
		      : json_text_at(body, "auth", "passwordCredentials", "password");
	json_object *reply;
	struct token_digest token;
	int err;

	if (!password || !access->token_file) {
		refuse(call, access->token_file ? "log in with the token as the password"
						: "log in at Keystone, and send its token");
		return;
	}
	if (refuse_if_locked_out(access, call))
		return;
	token = token_of(password);
	err = compare_with_file(access, &token);
	if (err) {
		refuse_for(access, call, &token, err);
		return;
	}
	reply = json_object_new_object();
	if (is_v3) {
		evhttp_add_header(&call->reply_headers, "X-Subject-Token", password);
		json_append_text(json_set_array(json_set_object(reply, "token"), "methods"),
				 "password");
	} else {
		json_set_text(json_set_object(json_set_object(reply, "access"), "token"), "id",
			      password);
	}
	admin_reply_json(call, is_v3 ? HTTP_CREATED : HTTP_OK, reply);
}
