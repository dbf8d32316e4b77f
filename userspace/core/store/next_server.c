#include "core/store/next_server.h"

#include "headers/table.h"

void changeset_add_next_server(struct changeset *changeset, const uint8_t *name,
			       const struct next_server *next)
{
	size_t size = offsetof(struct next_server, domain) + name_length(next->domain);

	changeset_add(changeset,
		      &(struct record){ name, (const uint8_t *)next, 0, TYPE_NEXT_SERVER,
					(uint16_t)size },
		      0);
	changeset_mark(changeset, name, CLAIM_NEXT_SERVER);
}

bool node_next_server(const struct node *node, struct next_server *next,
		      union sockaddr_any addresses[NEXT_ADDRESSES_MAX], unsigned *count)
{
	const struct rrset *rrset = node && (node->flags & CLAIM_NEXT_SERVER)
					    ? node_rrset(node, TYPE_NEXT_SERVER)
					    : NULL;

	if (!rrset)
		return false;
	memcpy(next, rrset_first(rrset), rdata_length(rrset_first(rrset)));
	if (!addresses || next->kind != NEXT_IS_ADDRESS)
		return true;
	rrset_for_each (rdata, rrset) {
		if (*count < NEXT_ADDRESSES_MAX)
			memcpy(&addresses[(*count)++],
			       rdata + offsetof(struct next_server, address), sizeof(*addresses));
	}
	return true;
}

static const struct node *find_root(const struct question *question)
{
	question_depends_on(question, store_name_key(question->view, NAME_ROOT, 1));
	return store_find(question->store, question->view, NAME_ROOT);
}

bool view_next_server(const struct question *question, struct next_server *next)
{
	return node_next_server(find_root(question), next, NULL, NULL);
}

/* A validating resolver asks for these of a top-level domain, and means it. */
static bool is_about_zone(const struct question *question)
{
	static const uint16_t types[] = { DNS_NS, DNS_SOA, DNS_DS, DNS_DNSKEY };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (question->type == types[i])
			return true;
		question_differs_for(question, types[i]);
	}
	return false;
}

const uint8_t *view_qualify(const struct question *question, uint8_t qualified[DNS_NAME_MAX])
{
	const uint8_t *name = question->name;
	size_t label = 1 + (size_t)name[0];
	const struct node *own;
	struct next_server next;

	if (!*name || name[label] || is_about_zone(question) ||
	    name_equal(name, (const uint8_t *)"\011localhost") ||
	    !view_next_server(question, &next) || !*next.domain ||
	    label + name_length(next.domain) > DNS_NAME_MAX)
		return name;
	own = store_find(question->store, question->view, name);
	if (node_first_claim(own))
		return name;
	memcpy(qualified, name, label);
	memcpy(qualified + label, next.domain, name_length(next.domain));
	return qualified;
}

void question_skips(const struct question *question, const struct location *at)
{
	static const uint16_t implied[] = { DNS_A, DNS_AAAA, DNS_HTTPS, DNS_SVCB };
	uint16_t served[TABLE_CHOICES_MAX];
	size_t count;

	if (!at->node || !question->trace)
		return;
	count = node_served_types(at->node, served, ARRAY_SIZE(served));
	for (size_t i = 0; i < count; i++)
		question_differs_for(question, served[i]);
	for (size_t i = 0; i < ARRAY_SIZE(implied); i++) {
		if (overlay_is_nodata(at, implied[i]))
			question_differs_for(question, implied[i]);
	}
}

static void add_glue(const struct question *question, const uint8_t *host, union sockaddr_any *glue,
		     unsigned *count)
{
	static const uint16_t types[] = { DNS_A, DNS_AAAA };
	const struct node *node = store_locate(question, host).node;

	for (size_t i = 0; node && i < ARRAY_SIZE(types); i++) {
		const struct rrset *addresses = node_rrset(node, types[i]);

		if (!addresses)
			continue;
		rrset_for_each (rdata, addresses) {
			struct ip ip = ip_from_bytes(rdata, types[i] == DNS_AAAA);

			if (*count < NEXT_ADDRESSES_MAX)
				glue[(*count)++] = sockaddr_make(&ip, DNS_PORT);
		}
	}
}

/* A delegation to servers whose addresses we lack goes the way of any outside name. */
bool location_next_server(const struct question *question, const struct location *at,
			  struct next_server *next, union sockaddr_any glue[NEXT_ADDRESSES_MAX],
			  unsigned *count)
{
	if (at->is_delegated && node_next_server(at->redirect, next, glue, count))
		return true;
	if (at->is_delegated) {
		const struct rrset *servers = node_rrset(at->redirect, DNS_NS);

		rrset_for_each (host, servers)
			add_glue(question, host, glue, count);
		next->kind = NEXT_IS_UPSTREAM;
	}
	return *count || node_next_server(find_root(question), next, glue, count);
}
