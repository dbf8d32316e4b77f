#include "datapath/attach/attach.h"

#include "core/resolver/component.h"
#include "datapath/attach/links.h"
#include "lib/base/log.h"
#include "lib/host/netns.h"

void attach_start(struct attach *attach, struct env *env)
{
	attach->env = env;
	rule_provider_init(&attach->rules);
	vector_push(&attach->providers, &attach->rules.provider);
	hooks_capture_library_logs();
}

const char *attach_pin_dir(const struct attach *attach)
{
	return attach->pin_dir ? attach->pin_dir : PIN_DIR_DEFAULT;
}

static void link_states_free(link_states *states)
{
	vector_for_each (state, states) {
		free(state->error);
		free(state->data);
	}
	vector_free(states);
}

const struct link_provider *attach_needed_by(const struct attach *attach, bool must_intercept)
{
	vector_for_each (each, &attach->providers) {
		const struct link_provider *provider = *each;

		if ((provider->intercepts || !must_intercept) && provider->needs_programs &&
		    provider->needs_programs(provider))
			return provider;
	}
	return NULL;
}

int attach_load(struct attach *attach, struct error *error)
{
	struct programs *programs = &attach->programs;
	int err;

	*programs = (struct programs){ 0 };
	err = pins_open(&programs->pins, attach_pin_dir(attach), error);
	if (err)
		return err;
	err = programs_open(programs, attach->env->socket, error);
	/* An earlier daemon's programs would go on with answers that nobody updates. */
	if (err)
		attach_close(attach, true);
	return err;
}

void attach_remove_leftovers(const struct attach *attach)
{
	const char *folder = attach_pin_dir(attach);
	struct error ignored;
	struct owner owner;
	struct pins pins;

	if (!pins_read_owner(folder, &owner) || owner.netns_cookie != netns_identify().cookie ||
	    pins_open(&pins, folder, &ignored))
		return;
	log_info("no link is to be attached, so the BPF programs that an earlier daemon left in %s "
		 "are removed",
		 folder);
	hooks_unload(&pins);
	pins_close(&pins);
}

void attach_close(struct attach *attach, bool unloads)
{
	/* XDP and clsact attachments would outlive private pins, with no daemon to come back. */
	if (unloads || attach->programs.pins.is_private)
		hooks_unload(&attach->programs.pins);
	programs_close(&attach->programs);
	pins_close(&attach->programs.pins);
}

void attach_forget_links(struct attach *attach)
{
	link_states_free(&attach->links);
	attach->has_reconciled = false;
}

void attach_prepare(struct attach *attach, bool is_shadow, bool is_forced)
{
	attach->plan = (struct link_plan){ .host = host_retain(watcher_host(attach->env->watcher)),
					   .programs = &attach->programs,
					   .listen = &attach->env->listen,
					   .external = &attach->env->external_listen,
					   .is_shadow = is_shadow,
					   .passes_misses = attach->passes_misses,
					   .is_first = !attach->has_reconciled,
					   .is_forced = is_forced,
					   .pause_ms = LINKS_RESYNC_MS };
	vector_for_each (address, &attach->env->intercept)
		vector_push(&attach->plan.intercept, *address);
	providers_call(&attach->providers, prepare, &attach->plan);
}

void attach_reconcile(struct attach *attach)
{
	struct link_plan *plan = &attach->plan;

	access_policy_build(&plan->access, &forwarding_of(attach->env)->stated_access,
			    &plan->host->connected, &plan->clients);
	links_reconcile(&attach->programs, &attach->providers, plan, &attach->links,
			&attach->new_links);
}

void attach_finish(struct attach *attach)
{
	struct link_plan *plan = &attach->plan;

	link_states_free(&attach->links);
	attach->links = attach->new_links;
	attach->new_links = (link_states){ 0 };
	attach->has_reconciled = true;
	attach->links_pass_misses = plan->passes_misses;
	providers_call(&attach->providers, finish, plan, &attach->links);
	host_release(plan->host);
	access_policy_free(&plan->access);
	vector_free(&plan->intercept);
	vector_free(&plan->backends);
	vector_free(&plan->clients);
}

struct link_client attach_find_client(const struct attach *attach, uint32_t ifindex)
{
	const struct host_link *link = host_find_link(watcher_host(attach->env->watcher), ifindex);
	const struct link_state *state = link_states_find(&attach->links, ifindex);
	struct link_client client = { .view = VIEW_HOST };

	providers_call(&attach->providers, identify, link, &client);
	if (state && state->spec.client) {
		client.provider = state->provider;
		client.name = state->spec.client;
	}
	return client;
}

static struct link_report report_link(const struct attach *attach, const struct link_state *state,
				      struct link_limits limits)
{
	struct link_report report = { .state = state,
				      .client = attach_find_client(attach, state->link.ifindex) };

	limits.passes_misses &= report.client.view == VIEW_HOST && !report.client.not_ours;
	if (state->error)
		report.service.level = SERVICE_NOTHING;
	else if (limits.passes_misses)
		report.service = (struct link_service){ SERVICE_OWN_NAMES, WHY_MISSES_PASS };
	if (state->provider && state->provider->report)
		state->provider->report(state->provider, state, &limits, &report.service);
	return report;
}

link_reports attach_report(const struct attach *attach, struct link_limits limits)
{
	link_reports reports = { 0 };

	vector_for_each (state, &attach->links)
		vector_push(&reports, report_link(attach, state, limits));
	providers_call(&attach->providers, report_unlinked, &reports);
	return reports;
}
