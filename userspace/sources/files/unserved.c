#include "sources/files/unserved.h"

#include "core/store/location.h"
#include "lib/dns/address_name.h"
#include "lib/dns/rdata.h"
#include "sources/vdns/component.h"

/* A referral has the delegation's own records, and its servers' addresses. */
static bool is_in_referral(const struct location *at, const struct record *record)
{
	const struct rrset *servers = node_rrset(at->redirect, DNS_NS);

	if (record->type == DNS_NS || record->type == DNS_DS)
		return at->redirect == at->node;
	rrset_for_each (server, servers) {
		if (type_is_address(record->type) && name_equal(server, record->owner))
			return true;
	}
	return false;
}

static char *why_outranked(const struct node *node, const char *origin, uint16_t type)
{
	node_for_each_claim (claim, node) {
		const struct store_owner *owner = claim_owner(claim);

		claim_for_each (rrset, claim) {
			if (rrset->active && types_conflict(rrset->type, type) &&
			    strcmp(owner->origin->name, origin) != 0) {
				AUTO_FREE char *text = store_owner_text(owner);

				return xformat("it conflicts with a record from %s. Remove the "
					       "other record there",
					       text);
			}
		}
	}
	return NULL;
}

static char *why_hidden(const struct location *at, const char *origin, const struct record *record)
{
	if (at->blocked)
		return xformat("%s is blocked. Take it out of --block or its list",
			       name_text(node_name(at->blocked).wire).text);
	if (at->is_pass_through)
		return xstrdup("--pass leaves the name to the cluster's DNS. Add the record there");
	if (at->redirect && !(at->is_delegated && is_in_referral(at, record)))
		return xformat(
			at->is_delegated
				? "%s is delegated. Add the record on that zone's own servers"
				: "it is under the DNAME at %s. Add the record below the DNAME's "
				  "target",
			name_text(node_name(at->redirect).wire).text);
	return why_outranked(at->node, origin, record->type);
}

/* ExternalDNS's records yield to an operator's, who may not know of them. */
static char *why_displacing(const struct node *node, const struct record *record)
{
	node_for_each_claim (claim, node) {
		claim_for_each (rrset, claim) {
			if (!rrset->active && claim_owner(claim)->priority == PRIORITY_USER &&
			    types_conflict(rrset->type, record->type)) {
				AUTO_FREE char *owner = store_owner_text(claim_owner(claim));

				return xformat("%s %s from %s is not served while this record is "
					       "there. `record del` brings it back.",
					       name_text(record->owner).text,
					       type_text(rrset->type).text, owner);
			}
		}
	}
	return NULL;
}

/* It is served as it was given, which is unlikely to be what was meant. */
static char *why_mistaken(const struct location *at, const struct record *record)
{
	struct name_text name = name_text(record->owner);
	struct rdata_names names = rdata_names(record->type);
	uint8_t reverse[DNS_NAME_MAX];
	struct ip ip;

	name.text[strlen(name.text) - 1] = '\0';
	if (record->type == DNS_NS && !at->zone)
		return xformat("%s NS delegates nothing, since it is in no zone that wiredns "
			       "serves. Declare its parent zone with --zone.",
			       name.text);
	if (names.count && record->rdata && name_spells_address(record->rdata + names.offset, &ip))
		return xformat("%s %s leads to the name \"%s.\", and not to that address. Give a "
			       "host's name.",
			       name.text, type_text(record->type).text, ip_text(&ip).text);
	if (record->type != DNS_PTR || !name_spells_address(record->owner, &ip))
		return NULL;
	address_to_reverse_name(&ip, reverse);
	return xformat("a reverse look-up does not ask for %s. Name the PTR %s", name.text,
		       name_text(reverse).text);
}

char *why_unserved(const struct env *env, const char *origin, const struct record *record,
		   bool is_for_host)
{
	struct location at = store_locate(
		&(struct question){ .store = &env->store, .view = VIEW_HOST }, record->owner);
	const char *server = is_for_host ? NULL : vdns_server_for(env, record->owner);
	AUTO_FREE char *cause = why_hidden(&at, origin, record);
	char *warning;

	if (cause)
		return xformat("%s %s is stored but not served: %s.", name_text(record->owner).text,
			       type_text(record->type).text, cause);
	if (server)
		return xformat(
			"%s %s is served to the host's clients, but not to the VMs of vdns %s. "
			"Add `vdns %s` for them, or `vdns @host` if that is meant.",
			name_text(record->owner).text, type_text(record->type).text, server,
			server);
	warning = why_mistaken(&at, record);
	return warning ? warning : why_displacing(at.node, record);
}
