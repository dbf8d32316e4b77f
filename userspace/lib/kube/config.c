#include "lib/kube/config.h"
#include "lib/base/file.h"

#include <curl/curl.h>
#include <stdatomic.h>

#include "lib/base/address.h"
#include "lib/base/log.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"

bool kube_is_in_cluster(void)
{
	const char *host = getenv("KUBERNETES_SERVICE_HOST");

	return host && *host && file_exists(SERVICE_ACCOUNT "/token");
}

static int read_service_account(struct kube_config *config, struct error *error)
{
	const char *host = getenv("KUBERNETES_SERVICE_HOST");
	const char *port = getenv("KUBERNETES_SERVICE_PORT");

	if (!host)
		return error_set(error, "KUBERNETES_SERVICE_HOST is not set");
	config->server = xformat(*host == '[' ? "https://%s:%s" : "https://[%s]:%s", host,
				 port && *port ? port : "443");
	if (credential_read(SERVICE_ACCOUNT "/token", &config->identity.token, error))
		return -EINVAL;
	return credential_read(SERVICE_ACCOUNT "/ca.crt", &config->authority, error);
}

static bool is_loopback_host(char *host)
{
	struct error ignored;
	struct ip ip;

	host[strcspn(host, "]")] = '\0';
	return !strcmp(host, "localhost") ||
	       (!ip_parse(host + (*host == '['), &ip, &ignored) && ip_is_loopback(&ip));
}

/* Go takes any host in brackets, and scripts write IPv4 so. libcurl takes only IPv6. */
static void drop_needless_brackets(char *url)
{
	char *open = url ? strchr(url, '[') : NULL;
	size_t length = open ? strcspn(open + 1, ":]") : 0;

	if (!length || open[1 + length] != ']')
		return;
	memmove(open, open + 1, length);
	memmove(open + length, open + length + 2, strlen(open + length + 2) + 1);
}

/* Leaves it as a whole URL with no final slash. */
static int check_server(struct kube_config *config, struct error *error)
{
	char *scheme = NULL, *host = NULL, *whole = NULL;
	CURLU *url = must(curl_url());
	int err = 0;

	if (curl_url_set(url, CURLUPART_URL, config->server, CURLU_DEFAULT_SCHEME) ||
	    curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) ||
	    curl_url_get(url, CURLUPART_HOST, &host, 0) ||
	    curl_url_get(url, CURLUPART_URL, &whole, 0) || strpbrk(whole, "?#@")) {
		err = error_set(error, "server: \"%s\" is not a server's URL", config->server);
	} else {
		size_t length = strlen(whole);

		config->is_loopback = is_loopback_host(host);
		free(config->server);
		config->server = must(strndup(whole, length - (whole[length - 1] == '/')));
		if (strcmp(scheme, "https") != 0 &&
		    (strcmp(scheme, "http") != 0 || !config->is_loopback))
			err = error_set(error, "server: %s must be https, unless it is on loopback",
					config->server);
	}
	curl_free(scheme);
	curl_free(host);
	curl_free(whole);
	curl_url_cleanup(url);
	return err;
}

int kube_config_load(struct kube_config *config, const struct kube_origin *origin,
		     struct error *error)
{
	static atomic_bool has_warned; /* it is loaded again for each request */

	*config = (struct kube_config){ .compresses = true };
	if (origin->kubeconfig ? kubeconfig_read(config, origin, error)
			       : read_service_account(config, error))
		return -EINVAL;
	drop_needless_brackets(config->server);
	drop_needless_brackets(config->proxy);
	if (check_server(config, error) || kube_identity_check(&config->identity, error))
		return error_wrap(error, "%s",
				  origin->kubeconfig ? origin->kubeconfig : "the service account");
	if (config->is_insecure && !atomic_exchange(&has_warned, true))
		log_warning("%s: with insecure-skip-tls-verify, whoever can pose as %s gets "
			    "wiredns's credentials and decides the cluster's names",
			    origin->kubeconfig, config->server);
	return 0;
}

void kube_config_free(struct kube_config *config)
{
	free(config->server);
	free(config->tls_server_name);
	free(config->proxy);
	free(config->authority);
	kube_identity_free(&config->identity);
	string_vector_free(&config->plugin.arguments);
	string_vector_free(&config->plugin.environment);
	free(config->plugin.install_hint);
}
