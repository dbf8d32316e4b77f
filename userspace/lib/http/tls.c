#include "lib/http/tls.h"

#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "lib/base/file.h"
#include "lib/base/hashmap.h"
#include "lib/base/log.h"

#define PEM_BYTES_MAX (1 << 20)

struct http_tls {
	const char *certificate, *key;
	uint64_t digest; /* of the files, as they were last tried */
	SSL_CTX *context;
};

static int read_digest(const struct http_tls *tls, uint64_t *digest, struct error *error)
{
	AUTO_VECTOR byte_vector bytes = { 0 };

	*digest = 0;
	if (file_read(tls->certificate, PEM_BYTES_MAX, &bytes, error) ||
	    file_read(tls->key, PEM_BYTES_MAX, &bytes, error))
		return -EINVAL;
	*digest = bytes.count ? hash_bytes(bytes.items, bytes.count, 0) : 1;
	return 0;
}

static int load(struct http_tls *tls, struct error *error)
{
	SSL_CTX *context = must(SSL_CTX_new(TLS_server_method()));
	int err = 0;

	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	/* Or OpenSSL would ask the terminal for a passphrase. */
	SSL_CTX_set_default_passwd_cb_userdata(context, (char *)"");
	if (!SSL_CTX_use_certificate_chain_file(context, tls->certificate))
		err = error_set(error, "%s has no usable PEM certificate", tls->certificate);
	else if (!SSL_CTX_use_PrivateKey_file(context, tls->key, SSL_FILETYPE_PEM) ||
		 !SSL_CTX_check_private_key(context))
		err = error_set(error, "%s is not the unencrypted PEM key of %s", tls->key,
				tls->certificate);
	else
		SWAP(context, tls->context);
	SSL_CTX_free(context);
	ERR_clear_error();
	return err;
}

struct http_tls *http_tls_new(const char *certificate, const char *key, struct error *error)
{
	struct http_tls tls = { .certificate = certificate, .key = key };

	if (read_digest(&tls, &tls.digest, error) || load(&tls, error))
		return NULL;
	return xmemdup(&tls, sizeof(tls));
}

void http_tls_free(struct http_tls *tls)
{
	if (tls)
		SSL_CTX_free(tls->context);
	free(tls);
}

static void renew(struct http_tls *tls)
{
	uint64_t before = tls->digest;
	struct error error;
	int err = read_digest(tls, &tls->digest, &error);

	if (tls->digest == before)
		return;
	if (err || load(tls, &error))
		log_warning("the last good certificate stays in use: %s", error.text);
	else
		log_info("the new certificate in %s is in use", tls->certificate);
}

struct bufferevent *http_tls_accept(struct http_tls *tls, struct event_base *loop)
{
	renew(tls);
	return must(bufferevent_openssl_socket_new(loop, -1, must(SSL_new(tls->context)),
						   BUFFEREVENT_SSL_ACCEPTING,
						   BEV_OPT_CLOSE_ON_FREE));
}
