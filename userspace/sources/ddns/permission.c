#include "sources/ddns/permission.h"

#include "core/store/next_server.h"
#include "core/transfer/component.h"
#include "lib/dns/key_file.h"

int permissions_build(permissions *all, const zone_rules *rules, const tsig_keys *keys,
		      struct error *error)
{
	vector_for_each (rule, rules) {
		uint8_t name[DNS_NAME_MAX];
		const struct tsig_key *key = name_parse(rule->value, NAME_ROOT, name, error)
						     ? NULL
						     : tsig_keys_find(keys, name);

		/* The value is not repeated, since it may be the secret by mistake. */
		if (!key) {
			AUTO_FREE char *known = key_names_text(keys);

			return error_set(error,
					 "--allow-update %s: the part after the = must name a key "
					 "from a --tsig-key-file; %s",
					 rule->zone, known);
		}
		vector_push(all, (struct permission){ rule, key });
	}
	return 0;
}

/*
 * Several views may have a zone of that name. If the key is not for the one that the client sees,
 * it chooses among the others, so a DHCP server on the host can reach a tenant's private zone.
 */
static int check_key(const permissions *all, const struct task *task, const struct node *seen,
		     struct transaction *transaction)
{
	struct draft *draft = &transaction->draft;
	bool has_rule = false, is_found = false, is_ambiguous = false;
	uint32_t home;

	vector_for_each (each, all) {
		if (each->key != task_key(task) || !name_equal(each->rule->apex, task->query.name))
			continue;
		has_rule = true;
		if (zone_rule_find(transaction->env, each->rule, &home, &draft->cause))
			continue;
		is_ambiguous |= is_found && home != transaction->view;
		is_found = true;
		transaction->view = home;
		if (seen && home == zone_home(seen))
			return 0;
	}
	if (is_ambiguous)
		return draft_fail(draft, DNS_REFUSED,
				  "the key may update several servers' zones of that name, so it "
				  "is unclear which is meant: give each zone its own key");
	if (is_found)
		return 0;
	if (has_rule) {
		draft->rcode = seen ? DNS_REFUSED : DNS_NOTAUTH;
		return -EINVAL;
	}
	return seen ? draft_fail(draft, DNS_REFUSED, "no --allow-update gives the zone to that key")
		    : draft_fail(draft, DNS_NOTAUTH, "this server has no such zone");
}

/* Prerequisites would miss the file's names, and what is added would displace them later. */
static int check_file(struct transaction *transaction, const uint8_t *apex)
{
	const char *path = transfers_unread_file(transaction->env, transaction->view, apex);

	return path ? draft_fail(&transaction->draft, DNS_SERVFAIL,
				 "the zone's file %s has not been read", path)
		    : 0;
}

int permission_check(const permissions *all, const struct task *task,
		     struct transaction *transaction)
{
	const struct node *seen =
		store_find_zone(&transaction->env->store, task->view, task->query.name);

	if (task_key(task))
		return check_key(all, task, seen, transaction)
			       ? -EINVAL
			       : check_file(transaction, task->query.name);
	if (!seen)
		return draft_fail(&transaction->draft, DNS_NOTAUTH, "this server has no such zone");
	if (!view_is_tenant(task->view) || !task->link)
		return draft_fail(&transaction->draft, DNS_REFUSED,
				  "the update is not signed with a TSIG key");
	transaction->view = task->view;
	transaction->vm_link = task->link;
	return 0;
}
