#include "admin/query_chain.h"

#include "core/listing.h"
#include "core/resolver/chain.h"
#include "core/resolver/component.h"
#include "core/store/next_server.h"
#include "core/upstream/next_servers.h"
#include "sources/cluster/missing.h"

/* The node may be a wildcard's, and the set one that several objects have pooled. */
static void add_owners(json_object *owners, const struct node *node, uint16_t type)
{
	node_for_each_claim (claim, node) {
		const struct rrset *rrset = claim_find(claim, type);
		AUTO_FREE char *owner =
			rrset && rrset->active ? store_owner_text(claim_owner(claim)) : NULL;

		if (owner)
			json_append_text(owners, owner);
	}
}

static void describe_step(json_object *row, const struct question *question,
			  const struct answer *answer, const struct answer_step *step)
{
	const uint8_t *name = step->owner;
	struct record first = step_record(step);
	json_object *data, *owners;
	struct location at;

	json_set_text(row, "name", name_text(name).text);
	json_set_number(row, "ttl", first.ttl);
	json_set_text(row, "type", type_text(first.type).text);
	data = json_set_array(row, "data");
	rrset_for_each (rdata, step->rrset) {
		AUTO_FREE char *text = step->alias
					       ? rdata_text(first.type, first.rdata, first.length)
					       : rdata_text(first.type, rdata, rdata_length(rdata));

		json_append_text(data, text);
	}
	at = store_locate(question, name);
	if (answer->last && node_rrset(answer->last, step->rrset->type) == step->rrset)
		at.node = answer->last;
	owners = json_set_array(row, "owners");
	if ((const uint8_t *)step->rrset == answer->synthesized.bytes && answer->hosts) {
		AUTO_FREE char *owner = store_owner_text(answer->hosts->owner);

		json_append_text(owners, owner);
	}
	add_owners(owners, step->alias ? at.redirect : at.node, step->rrset->type);
}

static void add_records(json_object *rows, const struct response *response, size_t count,
			uint64_t ttl, const char *owner)
{
	for (size_t i = 0; i < count; i++) {
		const struct record *record = &response->sections[SECTION_ANSWER].items[i];
		AUTO_FREE char *text = rdata_text(record->type, record->rdata, record->length);
		json_object *row = json_append_object(rows);

		json_set_text(row, "name", name_text(record->owner).text);
		json_set_number(row, "ttl", ttl);
		json_set_text(row, "type", type_text(record->type).text);
		json_append_text(json_set_array(row, "data"), text);
		json_append_text(json_set_array(row, "owners"), owner);
	}
}

PRINTF_LIKE(2) static void add_note(struct chain *chain, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = xvformat(format, arguments);
	va_end(arguments);
	json_append_text(chain->notes, text);
}

static char *explain_block(const struct node *domain)
{
	const struct claim *claim = node_first_claim(domain);
	AUTO_FREE char *owner = NULL;

	while (!(claim->flags & CLAIM_BLOCKED))
		claim = arena_at(claim->next);
	owner = store_owner_text(claim_owner(claim));
	return xformat("%s is blocked by %s", name_text(node_name(domain).wire).text, owner);
}

static void end_here(struct chain *chain, const struct env *env, const struct question *question,
		     const struct answer *answer)
{
	const uint8_t *name = answer->is_negative && answer->step_count
				      ? step_record(&answer->steps[answer->step_count - 1]).rdata
				      : question->name;
	struct missing_name missing = { 0 };

	chain->is_known = true;
	chain->rcode = answer->rcode;
	chain->has_answer = answer->step_count && !answer->is_negative && !answer->referral &&
			    answer->rcode == DNS_NOERROR;
	if (!answer->is_negative)
		return;
	if (answer->blocked) {
		chain->because = explain_block(answer->blocked);
		return;
	}
	if (answer->view == VIEW_HOST)
		missing = cluster_explain_missing(&env->store, env->cluster_domain, name,
						  question->type);
	chain->names_service = missing.has_service;
	if (missing.why)
		chain->because = missing.why;
	else if (answer->rcode == DNS_NXDOMAIN && answer->negative_zone)
		chain->because = xformat("the zone %s has no name %s",
					 name_text(node_name(answer->negative_zone).wire).text,
					 name_text(name).text);
	else
		chain->because = xformat("%s has no %s record", name_text(name).text,
					 type_text(question->type).text);
}

static void end_with(struct chain *chain, const struct response *response, uint16_t type,
		     const char *whose)
{
	chain->is_known = true;
	chain->rcode = response->rcode;
	chain->has_answer = !response_is_negative(response, type);
	if (!chain->has_answer)
		chain->because = xformat("%s has no such %s", whose,
					 response->rcode == DNS_NXDOMAIN ? "name" : "record");
}

static void end_special(struct chain *chain, const struct special_zone *zone, const uint8_t *name,
			uint16_t type)
{
	struct special_response own;

	special_respond(zone, name, type, &own);
	add_records(chain->later_rows, &own.response, own.response.sections[SECTION_ANSWER].count,
		    own.record.ttl, "special use");
	end_with(chain, &own.response, type, "the special-use zone");
	chain->is_special = true;
	add_note(chain, "%s is a special-use zone, which the daemon answers for and never forwards",
		 name_text(zone->apex).text);
}

/* Returns whether any is up. */
static bool check_upstreams(struct chain *chain, const struct resolver_options *options,
			    const struct answer *answer, uint16_t type)
{
	const struct active_zone *zone;
	struct fetch fetch = { 0 };
	bool has_live = false;

	choose_servers(options, answer, &fetch);
	for (size_t i = 0; i < fetch.server_count; i++) {
		const char *why =
			next_server_failure(options->forwarder->network, &fetch.servers[i]);

		has_live |= !why;
		if (why)
			add_note(chain, "the next server %s is down: %s",
				 sockaddr_text(&fetch.servers[i]).text, why);
	}
	if (fetch.server_count)
		return has_live;
	zone = forwarder_zone_for(fetch.forwarder, answer->forward_name, type);
	for (size_t i = 0; zone && i < zone->spec->upstreams.count; i++) {
		const struct upstream *upstream = zone->upstreams[i];

		has_live |= !upstream->is_down;
		if (!upstream->is_down)
			continue;
		json_append_text(chain->down, upstream_text(&upstream->spec).text);
		add_note(chain, "the upstream %s is down: %s", upstream_text(&upstream->spec).text,
			 *upstream->last_failure ? upstream->last_failure : "it does not reply");
	}
	return has_live;
}

static const char *explain_unknown(const struct answer *answer, bool has_live, bool has_stale)
{
	if (answer->incomplete && (answer->view != VIEW_HOST || !has_live))
		return "a source that may have the name has not been read, or is out of reach, so "
		       "it gets SERVFAIL: see `wirednsctl problem show`";
	if (!has_live)
		return has_stale ? "no upstream is up, so a stale answer is likely"
				 : "no upstream is up, so SERVFAIL is likely";
	if (answer->is_pass_through)
		return "the name is passed on, so only another server can tell the answer";
	if (answer->target == TO_CLUSTER_DNS)
		return answer->incomplete ? "its zone has not been read yet"
					  : "only the cluster's DNS can tell the answer";
	return "only another server can tell the answer, and none is cached";
}

/* Returns false if the chain has ended. Otherwise it goes on at `target`. */
static bool follow_forward(struct chain *chain, const struct resolver_options *options,
			   const struct question *question, const struct answer *answer,
			   uint8_t target[DNS_NAME_MAX])
{
	struct cache_key key = { answer->forward_name, question->view, question->type, false,
				 false };
	const struct cached *entry =
		answer_is_cacheable(answer) ? cache_find(options->cache, &key) : NULL;
	bool has_live = check_upstreams(chain, options, answer, question->type);
	uint64_t now = timers_now(options->timers);
	size_t count;

	if (!entry || !cached_is_fresh(entry, now)) {
		chain->is_passed = answer->rule && answer->is_pass_through;
		chain->because = chain->is_passed
					 ? xformat("it is left to the cluster's DNS by %s",
						   answer->rule->text)
					 : xstrdup(explain_unknown(answer, has_live, entry));
		return false;
	}
	count = chain_find_exit(options, question, &entry->response, target);
	add_records(chain->later_rows, &entry->response,
		    count ? count : entry->response.sections[SECTION_ANSWER].count,
		    (entry->expires_ms - now) / 1000, "cache");
	if (count) {
		add_note(chain,
			 "an upstream's CNAME leads to %s, which wiredns resolves separately "
			 "instead of trusting that upstream",
			 name_text(target).text);
		return true;
	}
	end_with(chain, &entry->response, question->type, "the upstream's cached answer");
	if (answer_has_name(answer) && chain->rcode == DNS_NXDOMAIN)
		chain->rcode = DNS_NOERROR;
	return false;
}

/* A tenant gets the final answer and no referral, so nothing else would show these. */
static void note_delegations(struct chain *chain, const struct env *env, struct question question)
{
	uint8_t qualified[DNS_NAME_MAX];
	const uint8_t *name =
		view_is_tenant(question.view) ? view_qualify(&question, qualified) : NULL;

	for (unsigned hops = 0; hops <= NEXT_SERVER_HOPS_MAX && view_is_tenant(question.view);
	     hops++) {
		struct location at = store_locate(&question, name);
		union sockaddr_any glue[NEXT_ADDRESSES_MAX];
		struct next_server next = { .kind = NEXT_IS_NONE };
		unsigned count = 0;

		if ((!at.is_delegated && (at.zone || at.node)) ||
		    !location_next_server(&question, &at, &next, glue, &count))
			return;
		if (at.is_delegated)
			add_note(chain, "%s delegates %s to %s", env_view_name(env, question.view),
				 name_text(node_name(at.redirect).wire).text,
				 next.kind == NEXT_IS_VIEW ? env_view_name(env, next.view)
				 : count                   ? sockaddr_text(glue).text
							   : "a server that cannot be asked");
		if (next.kind != NEXT_IS_VIEW)
			return;
		question.view = next.view;
		question.node = NULL;
	}
}

struct chain chain_follow(const struct env *env, const struct question *asked)
{
	const struct resolver_options *options = &forwarding_of(env)->resolver->recursion.options;
	struct chain chain = { .own_rows = json_object_new_array(),
			       .later_rows = json_object_new_array(),
			       .down = json_object_new_array(),
			       .notes = json_object_new_array() };
	uint8_t name[DNS_NAME_MAX], target[DNS_NAME_MAX];
	struct question question = *asked;
	const struct special_zone *special;
	struct answer answer;

	for (unsigned restarts = 0; restarts <= RESTARTS_MAX; restarts++) {
		store_answer(&question, &answer);
		note_delegations(&chain, env, question);
		for (unsigned i = 0; i < answer.step_count; i++)
			describe_step(
				json_append_object(restarts ? chain.later_rows : chain.own_rows),
				&question, &answer, &answer.steps[i]);
		if (!answer.forward_name) {
			end_here(&chain, env, &question, &answer);
			return chain;
		}
		if ((special = special_zone_for(options, &answer))) {
			end_special(&chain, special, answer.forward_name, question.type);
			return chain;
		}
		if (answer.step_count)
			add_note(&chain,
				 "a local CNAME leads to %s, and an upstream gives the rest",
				 name_text(answer.forward_name).text);
		if (!follow_forward(&chain, options, &question, &answer, target))
			return chain;
		name_copy(name, target);
		question.name = name;
	}
	chain.is_known = true;
	chain.rcode = DNS_SERVFAIL;
	chain.because = xstrdup("the chain of CNAMEs loops, or is too long");
	return chain;
}

void chain_free(struct chain *chain)
{
	free(chain->because);
	json_object_put(chain->own_rows);
	json_object_put(chain->later_rows);
	json_object_put(chain->down);
	json_object_put(chain->notes);
}
