#include "core/transfer/report.h"

#include "core/listing.h"
#include "core/store/next_server.h"

/* A NOTIFY or two may be lost. */
#define TRIES_UNREPORTED 2

static const struct node *apex_of(const struct env *env, const struct zone_serial *zone)
{
	return store_find_zone(&env->store, zone->view, zone->apex);
}

static bool has_address(const struct store *store, uint32_t view, const uint8_t *name)
{
	struct location at = store_locate(&(struct question){ .store = store, .view = view }, name);
	struct single_rrset room;

	return location_rrset(&at, DNS_A, &room) || location_rrset(&at, DNS_AAAA, &room);
}

/* BIND's tools refuse a zone that lacks these, and no resolver could find its servers. */
static void check_servers(struct transfers *transfers, const char *zone, const struct node *apex)
{
	const struct env *env = transfers->env;
	const struct rrset *servers = node_rrset(apex, DNS_NS);
	const char *server = zone_home(apex) ? env_view_name(env, zone_home(apex)) : NULL;
	AUTO_FREE char *where = server ? xformat(" vdns %s", server) : xstrdup("");
	struct node_name name = node_name(apex);

	if (!servers) {
		problems_warn(&transfers->problems, 0,
			      "%s has no NS record, so no secondary will load it. Run: wirednsctl "
			      "record add %s NS HOST%s",
			      zone, name_text(name.wire).text, where);
		return;
	}
	rrset_for_each (host, servers) {
		if (name_is_within(host, name.wire) &&
		    !has_address(&env->store, node_view(apex), host))
			problems_warn(
				&transfers->problems, 0,
				"the NS host of %s has no address, so named-checkzone refuses "
				"the zone. Run: wirednsctl record add %s A ADDRESS%s",
				zone, name_text(host).text, where);
	}
}

static bool repeats_zone(const zone_rules *rules, const struct zone_rule *rule)
{
	return rule > rules->items && !strcmp(rule[-1].zone, rule->zone);
}

/* Returns the zone in its home, or NULL. */
static const struct node *check_rule(struct transfers *transfers, const char *flag,
				     const struct zone_rule *rule)
{
	struct error error;
	uint32_t home = rule->home;

	if (rule->has_zone || !zone_rule_find(transfers->env, rule, &home, &error))
		return store_find_zone(&transfers->env->store, home, rule->apex);
	problems_warn(&transfers->problems, 0, "%s %s has no effect: %s", flag, rule->zone,
		      error.text);
	return NULL;
}

static void check_allowed(struct transfers *transfers, const struct zone_rule *rule)
{
	const struct store *store = &transfers->env->store;
	const struct node *apex = check_rule(transfers, "--allow-transfer", rule);
	const struct node *copy =
		apex ? zone_outside_copy(store, node_view(apex), rule->apex) : NULL;
	const char *unread =
		apex ? keeper_unread_file(&transfers->keeper, zone_home(apex), rule->apex) : NULL;

	if (unread)
		problems_warn(&transfers->problems, 0,
			      "%s is not transferred until %s has been read", rule->zone, unread);
	else if (apex && zone_state(store, apex) == ZONE_NOT_SERVED)
		problems_warn(&transfers->problems, 0, "--allow-transfer %s has no effect: %s",
			      rule->zone, zone_hindrance(&transfers->keeper, apex));
	else if (apex)
		check_servers(transfers, rule->zone, copy ? copy : apex);
}

static bool may_be_transferred(const struct transfers *transfers, const struct zone_rule *notified)
{
	vector_for_each (rule, &transfers->allowed) {
		if (zone_rule_has(rule, notified->home, notified->apex))
			return true;
	}
	return false;
}

static bool has_fault(const struct secondary *secondary)
{
	return secondary->has_result && secondary->result != NOTIFY_ANSWERED;
}

static bool is_at(const struct secondary *secondary, const struct ip *client)
{
	struct ip ip = sockaddr_ip(&secondary->address);

	return ip_equal(&ip, client);
}

bool secondary_stays_away(const struct secondary *secondary, const struct axfr_server *server,
			  uint64_t now_ms)
{
	uint64_t since_ms = secondary->first_answer_ms;

	if (!since_ms || has_fault(secondary))
		return false;
	vector_for_each (last, &server->history) {
		const struct zone_serial *zone = last->zone;

		if (!is_at(secondary, &last->client) ||
		    !zone_rule_has(secondary->rule, zone->copy_of ? zone->copy_of : zone->view,
				   zone->apex))
			continue;
		if (last->at_ms >= secondary->sent_ms ||
		    (last->result != TRANSFER_FAILED && last->serial == zone->value))
			return false;
		since_ms = secondary->last_answer_ms;
	}
	return now_ms - since_ms >= FOLLOW_MS;
}

/* Knot and BIND first ask for the SOA, and so do not tell us why they go no further. */
static const char *why_away(const struct transfers *transfers, const struct secondary *secondary)
{
	const struct node *apex = secondary_find_zone(secondary);

	if (!apex || zone_hindrance(&transfers->keeper, apex) ||
	    !secondary_stays_away(secondary, &transfers->server, clock_now_ms()))
		return NULL;
	if (view_is_tenant(node_view(apex)))
		return "the secondary replies, but has not come for the zone. Unless it is a VM of "
		       "the zone's virtual DNS server, that server needs `external on`";
	return "the secondary replies, but has not come for the zone from that address. See its "
	       "log: its serial may be ahead of wiredns's";
}

static void check_secondary(struct transfers *transfers, const struct secondary *secondary)
{
	const struct zone_rule *rule = secondary->rule;
	const struct node *apex = check_rule(transfers, "--notify", rule);
	const char *away = transfers->is_on ? why_away(transfers, secondary) : NULL;

	if (apex && !may_be_transferred(transfers, rule))
		problems_warn(
			&transfers->problems, 0,
			"--notify %s=%s is of no use without an --allow-transfer for the zone",
			rule->zone, rule->value);
	else if (away)
		problems_warn(&transfers->problems, 0, "NOTIFY of %s to %s: %s", rule->zone,
			      sockaddr_text(&secondary->address).text, away);
	if (apex && has_fault(secondary) &&
	    (secondary->result == NOTIFY_REJECTED || secondary->tries > TRIES_UNREPORTED))
		problems_warn(&transfers->problems, 0, "NOTIFY of %s to %s: %s", rule->zone,
			      sockaddr_text(&secondary->address).text, secondary->cause.text);
}

static void check_keeper(struct problems *problems, const struct keeper *keeper)
{
	if (!keeper->path)
		problems_warn(problems, 0,
			      "there is no state folder, so zones' serials may go down at a "
			      "restart: give "
			      "--state-dir");
	if (*keeper->unreadable.text)
		problems_warn(problems, 0,
			      "the stored serials are lost, so secondaries may be ahead: %s",
			      keeper->unreadable.text);
	if (*keeper->unwritable.text)
		problems_warn(problems, 0,
			      "serials cannot be stored, so they will stop rising, and transfers "
			      "will stop: %s",
			      keeper->unwritable.text);
}

void transfers_find_problems(struct transfers *transfers)
{
	problems_clear(&transfers->problems);
	if (transfers->is_on)
		check_keeper(&transfers->problems, &transfers->keeper);
	vector_for_each (rule, &transfers->allowed) {
		if (!repeats_zone(&transfers->allowed, rule))
			check_allowed(transfers, rule);
	}
	vector_for_each (rules, &transfers->keeper.rules) {
		if (*rules == &transfers->allowed || *rules == &transfers->notified)
			continue;
		vector_for_each (rule, *rules) {
			if (!repeats_zone(*rules, rule))
				check_rule(transfers, "--allow-update", rule);
		}
	}
	vector_for_each (secondary, &transfers->notifier.secondaries)
		check_secondary(transfers, secondary);
	vector_for_each (last, &transfers->server.history) {
		if (last->result == TRANSFER_AHEAD &&
		    serial_is_newer(last->serial, last->zone->value))
			problems_warn(&transfers->problems, 0,
				      "the secondary %s has the serial %u of %s, which is ahead of "
				      "wiredns's: force it to transfer the whole zone again",
				      ip_text(&last->client).text, last->serial,
				      name_text(last->zone->apex).text);
	}
}

/* Either of the last two may be NULL. */
static void add_row(json_object *rows, const struct transfers *transfers,
		    const struct zone_serial *zone, const struct secondary *secondary,
		    const struct last_transfer *last)
{
	json_object *row = json_append_object(rows);
	bool has_failed = last && last->result == TRANSFER_FAILED;

	json_set_text(row, "zone", name_text(zone->apex).text);
	json_set_text(row, "view", env_view_name(transfers->env, zone->view));
	json_set_number(row, "serial", zone->value);
	json_set_text(row, "secondary",
		      secondary ? sockaddr_text(&secondary->address).text
		      : last    ? ip_text(&last->client).text
				: NULL);
	json_set_text(row, "notify",
		      !secondary              ? NULL
		      : secondary->has_result ? notify_result_names[secondary->result]
					      : "pending");
	json_set_text(row, "transfer", last ? transfer_result_names[last->result] : NULL);
	json_set_number_if(row, "its_serial", last && !has_failed, last ? last->serial : 0);
	json_set_number_if(row, "age_seconds", last,
			   last ? (clock_now_ms() - last->at_ms) / 1000 : 0);
	json_set_text(row, "error",
		      has_failed                          ? last->failure
		      : secondary && has_fault(secondary) ? secondary->cause.text
		      : secondary                         ? why_away(transfers, secondary)
							  : NULL);
}

static void add_rows(json_object *rows, const struct transfers *transfers,
		     const struct zone_serial *zone, const struct node *apex)
{
	AUTO_VECTOR VECTOR(const struct secondary *) notified = { 0 };
	uint32_t home = zone_home(apex);
	size_t before = json_length(rows);

	vector_for_each (secondary, &transfers->notifier.secondaries) {
		if (zone_rule_has(secondary->rule, home, zone->apex) &&
		    secondary_find_zone(secondary) == apex)
			vector_push(&notified, secondary);
	}
	vector_for_each (last, &transfers->server.history) {
		size_t count = json_length(rows);

		if (last->zone != zone)
			continue;
		vector_for_each (secondary, &notified) {
			if (*secondary && is_at(*secondary, &last->client)) {
				add_row(rows, transfers, zone, *secondary, last);
				*secondary = NULL;
			}
		}
		if (json_length(rows) == count)
			add_row(rows, transfers, zone, NULL, last);
	}
	vector_for_each (secondary, &notified) {
		if (*secondary)
			add_row(rows, transfers, zone, *secondary, NULL);
	}
	if (json_length(rows) == before)
		add_row(rows, transfers, zone, NULL, NULL);
}

static void show_transfers(void *self, struct call *call)
{
	const struct transfers *transfers = self;
	json_object *rows = json_object_new_array();

	hashmap_for_each (struct zone_serial, zone, &transfers->keeper.serials.zones) {
		const struct node *apex = apex_of(transfers->env, zone);

		if (apex)
			add_rows(rows, transfers, zone, apex);
	}
	call_succeed(call, rows);
}

const struct command transfer_commands[] = {
	{ "transfer show", "",
	  "List the zones that allow transfers or updates, and each secondary's last "
	  "state",
	  .examples = TEXTS("transfer show"),
	  .summary = "Show zones' serials and their secondaries", .since = 2, .run = show_transfers,
	  .page = PAGE_TRUSTED, .sort_by = TEXTS("zone", "view", "secondary"),
	  .columns = TEXTS("zone", "view", "serial", "secondary", "notify", "transfer",
			   "its_serial", "age_seconds", "error") },
	{ 0 },
};

static void count_transfers(void *self, struct samples *samples)
{
	const struct transfers *transfers = self;

	for (size_t i = 0; i < TRANSFER_RESULTS; i++)
		sample(samples, transfer_result_names[i], transfers->server.results[i]);
}

static void count_running(void *self, struct samples *samples)
{
	sample(samples, NULL, ((const struct transfers *)self)->server.transfer_count);
}

static void count_notifies(void *self, struct samples *samples)
{
	const struct transfers *transfers = self;

	for (size_t i = 0; i < NOTIFY_RESULTS; i++)
		sample(samples, notify_result_names[i], transfers->notifier.results[i]);
}

static void sample_serials(void *self, struct samples *samples)
{
	const struct transfers *transfers = self;

	hashmap_for_each (struct zone_serial, zone, &transfers->keeper.serials.zones) {
		const char *view = env_view_name(transfers->env, zone->view);
		AUTO_FREE char *label = xformat("%s%s%s", name_text(zone->apex).text,
						view && *view == '@' ? "" : "@", view ? view : "");

		if (apex_of(transfers->env, zone))
			sample(samples, label, zone->value);
	}
}

const struct metric transfer_metrics[] = {
	{ "transfers_total", "AXFR and IXFR requests, by how they ended.", count_transfers,
	  .label = "result" },
	{ "transfers_running", "Zone transfers under way.", .collect = count_running },
	{ "notifies_total", "NOTIFY messages, by how they ended.", count_notifies,
	  .label = "result" },
	{ "zone_serial", "The serial of a zone that allows transfers or updates.", sample_serials,
	  .label = "zone" },
	{ 0 },
};
