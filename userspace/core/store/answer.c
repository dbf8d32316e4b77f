#include "core/store/answer.h"

#include "lib/dns/address_name.h"

static bool has_step(const struct answer *answer, const uint8_t *owner, const struct rrset *rrset)
{
	for (unsigned i = 0; i < answer->step_count; i++) {
		if (answer->steps[i].rrset == rrset && name_equal(answer->steps[i].owner, owner))
			return true;
	}
	return false;
}

/* Returns false if the answer has it already. */
static bool add_step(struct answer *answer, struct answer_step step)
{
	if (has_step(answer, step.owner, step.rrset))
		return false;
	answer->steps[answer->step_count++] = step;
	return true;
}

/* These return the name to go on with, or NULL when the answer is complete. */
static const uint8_t *follow_dname(const struct question *question, struct answer *answer,
				   const uint8_t *name, const struct node *owner, uint8_t *alias)
{
	const struct rrset *dname = node_rrset(owner, DNS_DNAME);
	const uint8_t *target = rrset_first(dname);
	size_t prefix = name_length(name) - owner->name_length;

	add_step(answer, (struct answer_step){ .owner = name + prefix, .rrset = dname });
	if (prefix + rdata_length(target) > DNS_NAME_MAX) {
		answer->rcode = DNS_YXDOMAIN;
		return NULL;
	}
	memcpy(alias, name, prefix);
	memcpy(alias + prefix, target, rdata_length(target));
	if (!add_step(answer, (struct answer_step){ name, dname, alias }))
		return NULL;
	return question->type == DNS_CNAME ? NULL : alias;
}

static bool is_missing_below(const struct location *at, unsigned flag)
{
	return !at->node && at->parent && (at->parent->flags & flag);
}

/* Returns false if the name encodes no address. The TTL is the zone's negative TTL. */
static bool answer_synthesized(const struct question *question, struct answer *answer,
			       const uint8_t *name, const struct location *at)
{
	struct rrset *rrset = (struct rrset *)answer->synthesized.bytes;
	struct record soa;
	struct ip ip;

	if (!is_missing_below(at, CLAIM_ADDRESS_NAMES) || !at->zone || !label_to_address(name, &ip))
		return false;
	soa = zone_soa(at->zone, name_suffix(name, at->zone->name_length));
	memset(rrset, 0, sizeof(*rrset));
	question_depends_on_node(question, at->zone);
	rrset->ttl = wire_get_u32(soa.rdata + soa.length - 4);
	rrset->type = ip.is_ipv6 ? DNS_AAAA : DNS_A;
	rrset->count = 1;
	rrset->size = 2 + ip_size(&ip);
	wire_set_u16(rrset->data, ip_size(&ip));
	memcpy(rrset->data + 2, ip.bytes, ip_size(&ip));

	answer->is_synthesized = true;
	if (question->type == rrset->type || question->type == DNS_ANY) {
		add_step(answer, (struct answer_step){ .owner = name, .rrset = rrset });
	} else {
		answer->is_negative = true;
		answer->negative_zone = at->zone;
	}
	return true;
}

static void answer_missing(const struct question *question, struct answer *answer,
			   const uint8_t *name, const struct location *at)
{
	bool cluster_dns_may_know = is_missing_below(at, CLAIM_CLUSTER_DNS_HOSTS) &&
				    !question->has_no_cluster_dns && label_is_host_name(name);
	bool is_known = !at->incomplete || (at->node && (at->node->flags & CLAIM_ALL_TYPES));

	if ((at->zone && is_known && !cluster_dns_may_know) ||
	    overlay_is_nodata(at, question->type)) {
		answer->is_negative = true;
		answer->negative_zone = at->zone;
		answer->rcode = at->node || at->host.list ? DNS_NOERROR : DNS_NXDOMAIN;
		return;
	}
	answer->forward_name = name;
	answer->incomplete = at->incomplete;
	if (at->prefers_cluster_dns)
		answer->target = TO_CLUSTER_DNS_OR_UPSTREAM;
	else if (at->incomplete || cluster_dns_may_know)
		answer->target = TO_CLUSTER_DNS;
}

static const uint8_t *follow_node(const struct question *question, struct answer *answer,
				  const uint8_t *name, const struct location *at)
{
	const struct rrset *rrset = location_rrset(at, question->type, &answer->synthesized);
	const struct rrset *cname = at->node && !rrset ? node_rrset(at->node, DNS_CNAME) : NULL;

	answer->last = at->node;
	answer->hosts = at->host.list;
	answer->is_synthesized = at->host.list;
	if (cname) {
		bool is_new =
			add_step(answer, (struct answer_step){ .owner = name, .rrset = cname });

		return is_new ? rrset_first(cname) : NULL;
	}
	if (rrset) {
		answer->authoritative |= !answer->step_count && rrset->authoritative;
		add_step(answer, (struct answer_step){ .owner = name, .rrset = rrset });
		if (rrset->type == DNS_SOA)
			question_depends_on(question, serial_key(at->node));
	} else if (!answer_synthesized(question, answer, name, at)) {
		answer_missing(question, answer, name, at);
	}
	return NULL;
}

static void answer_fail(struct answer *answer)
{
	bool is_elsewhere = answer->is_elsewhere;

	memset(answer, 0, offsetof(struct answer, steps));
	answer->rcode = DNS_SERVFAIL;
	answer->is_elsewhere = is_elsewhere;
}

static bool is_answered_here(const struct location *at, uint16_t type)
{
	if (at->redirect || at->zone)
		return !at->is_delegated;
	return at->node && (node_rrset(at->node, type) || node_rrset(at->node, DNS_CNAME) ||
			    overlay_is_nodata(at, type));
}

/*
 * Locates the name in the view that has it, to which it moves `question`. Returns false, with the
 * answer complete, if only another server has it or there is no way there.
 */
static bool view_locate(struct question *question, struct answer *answer, const uint8_t *name,
			struct location *at)
{
	struct next_server next = { .kind = NEXT_IS_VIEW };

	for (unsigned hops = 0; hops <= NEXT_SERVER_HOPS_MAX && next.kind == NEXT_IS_VIEW; hops++) {
		answer->view = question->view;
		*at = store_locate(question, name);
		if (at->node &&
		    (at->node->flags & (CLAIM_NEXT_SERVER | (hops ? CLAIM_UNSHARED : 0))))
			at->node = NULL;
		if (!view_is_tenant(question->view) || is_answered_here(at, question->type))
			return true;
		question_skips(question, at);
		if (!location_next_server(question, at, &next, answer->servers,
					  &answer->server_count))
			next.kind = NEXT_IS_NONE;
		if (next.kind == NEXT_IS_VIEW) {
			question->view = next.view;
			question->node = NULL;
			answer->is_elsewhere |= !answer->step_count;
		}
	}
	if (next.kind == NEXT_IS_ADDRESS || next.kind == NEXT_IS_UPSTREAM) {
		answer->forward_name = name;
		answer->last = at->node;
	} else {
		answer_fail(answer);
	}
	return false;
}

/* It has no SOA, so that no cache behind us keeps it once the block is lifted. */
static void answer_blocked(struct answer *answer, const struct node *domain)
{
	answer->blocked = domain;
	answer->is_negative = true;
	answer->rcode = DNS_NXDOMAIN;
	answer->authoritative |= !answer->step_count;
	answer->last = NULL;
	answer->forward_name = NULL;
	answer->server_count = 0;
}

/* A tenant's own names are its own affair, but no server is asked for a blocked one. */
static void block_forwarding(const struct question *question, struct answer *answer)
{
	struct question host = { .store = question->store,
				 .trace = question->trace,
				 .view = VIEW_HOST };
	const struct node *domain = store_locate(&host, answer->forward_name).blocked;
	bool has_name = answer->last;

	if (!domain)
		return;
	answer_blocked(answer, domain);
	answer->rcode = has_name ? DNS_NOERROR : DNS_NXDOMAIN;
}

static void pass_through(struct answer *answer, const uint8_t *name)
{
	answer->forward_name = name;
	answer->target = TO_CLUSTER_DNS_OR_UPSTREAM;
	answer->is_pass_through = true;
	answer->last = NULL;
}

/* Returns whether a rule leaves the name to the cluster's DNS. */
static bool follow_rules(const struct question *question, struct answer *answer,
			 const uint8_t *name, const struct location *at)
{
	struct pass_match match = location_match(question, name, at, false);

	answer->rule = match.cause;
	if (match.passed & type_bit(question->type)) {
		pass_through(answer, name);
	} else if (match.cause) {
		answer_missing(question, answer, name, at);
		answer->target = answer->target ? answer->target : TO_CLUSTER_DNS_OR_UPSTREAM;
		answer->last = NULL;
	}
	return match.cause;
}

/* Each alias starts again in the client's own view, as it would with a resolver. */
static const uint8_t *follow_name(const struct question *asked, struct answer *answer,
				  const uint8_t *name, unsigned depth)
{
	struct question question = *asked;
	struct location at;

	if (!view_locate(&question, answer, name, &at))
		return NULL;
	if (at.blocked) {
		answer_blocked(answer, at.blocked);
		return NULL;
	}
	if (at.is_pass_through) {
		pass_through(answer, name);
		return NULL;
	}
	if (!at.redirect && follow_rules(&question, answer, name, &at))
		return NULL;
	/* A DS record belongs to the parent's side of a delegation (RFC 4035, 3.1.4.1). */
	if (at.is_delegated && at.redirect == at.node && question.type == DNS_DS) {
		at.redirect = NULL;
		at.is_delegated = false;
	}
	if (!depth)
		answer->authoritative = at.zone && !at.is_delegated && question.view == asked->view;

	if (at.is_delegated) {
		answer->referral = at.redirect;
		answer->last = at.node;
		return NULL;
	}
	if (depth == CHAIN_MAX && (at.redirect || (at.node && node_rrset(at.node, DNS_CNAME)))) {
		answer_fail(answer);
		return NULL;
	}
	return at.redirect
		       ? follow_dname(&question, answer, name, at.redirect, answer->aliases[depth])
		       : follow_node(&question, answer, name, &at);
}

/* The cluster's DNS has the alias too, and its rule may concern the whole reply or the client. */
static void pass_from_start(const struct question *question, struct answer *answer)
{
	const struct pass_cause *rule = answer->rule;
	struct location at = store_locate(question, question->name);

	if (node_is_only_ours(at.redirect ? at.redirect : at.node, at.zone))
		return;
	memset(answer, 0, offsetof(struct answer, steps));
	pass_through(answer, question->name);
	answer->rule = rule;
}

void store_answer(const struct question *question, struct answer *answer)
{
	const uint8_t *name = question->name;

	memset(answer, 0, offsetof(struct answer, steps));
	if (view_is_tenant(question->view))
		name = view_qualify(question, answer->qualified);
	answer->is_elsewhere = name != question->name;
	for (unsigned depth = 0; name; depth++)
		name = follow_name(question, answer, name, depth);
	if (answer->rule && answer->is_pass_through && answer->step_count)
		pass_from_start(question, answer);
	if (answer->step_count && answer->steps[0].owner == answer->qualified)
		answer->steps[0].owner = question->name;
	/*
	 * Another server's records would be for a name that the client did not ask for. But one
	 * that shares the domain with us may know the single label too.
	 */
	if (answer->forward_name == answer->qualified) {
		if (store_locate(question, answer->qualified).zone)
			answer_fail(answer);
		else
			answer->forward_name = question->name;
	}
	if (answer->forward_name && view_is_tenant(question->view))
		block_forwarding(question, answer);
}

struct record rrset_record(const uint8_t *owner, const struct rrset *rrset, const uint8_t *rdata)
{
	return (struct record){ .owner = owner,
				.type = rrset->type,
				.ttl = rrset->ttl,
				.rdata = rdata,
				.length = rdata_length(rdata) };
}

struct record zone_soa(const struct node *apex, const uint8_t *name)
{
	const struct rrset *soa = node_rrset(apex, DNS_SOA);

	return rrset_record(name, soa, rrset_first(soa));
}

struct record step_record(const struct answer_step *step)
{
	struct record record = rrset_record(step->owner, step->rrset, rrset_first(step->rrset));

	if (step->alias) {
		record.type = DNS_CNAME;
		record.rdata = step->alias;
		record.length = (uint16_t)name_length(step->alias);
	}
	return record;
}
