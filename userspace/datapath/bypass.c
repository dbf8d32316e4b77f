#include "datapath/bypass.h"

#include <unistd.h>

#include "core/state.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/host/netns.h"

struct change {
	struct datapath *datapath;
	struct call *call;
	bool is_on;
	struct error error;
	int err;
};

static int store(const struct datapath *datapath, bool is_on, struct error *error)
{
	AUTO_FREE char *path = state_path(datapath->env, STATE_BYPASS);

	if (!path)
		return error_set(error, "there is no state folder: see --state-dir");
	if (is_on == file_exists(path))
		return 0;
	return is_on ? file_replace(path, "on\n", 3, error) : file_remove(path, error);
}

/* The pins have the later word: with no daemon, wirednsctl writes only there. */
void bypass_load(struct datapath *datapath)
{
	AUTO_FREE char *path = state_path(datapath->env, STATE_BYPASS);
	struct error error;
	struct owner owner;
	bool is_on = path && file_exists(path);

	if (pins_read_owner(attach_pin_dir(&datapath->attach), &owner) &&
	    owner.netns_cookie == netns_identify().cookie) {
		is_on = owner.bypass & BYPASS_COMMAND;
		if (path && store(datapath, is_on, &error))
			log_warning("%s", error.text);
	}
	if (is_on)
		log_warning("all traffic bypasses wiredns, until you run `wirednsctl bypass off`");
	datapath_set_bypass(datapath, BYPASS_COMMAND, is_on ? BYPASS_COMMAND : 0);
}

/* An earlier daemon's programs may be the ones at work. */
static void save(void *context)
{
	struct change *change = context;

	pins_set_bypass(attach_pin_dir(&change->datapath->attach), BYPASS_COMMAND, change->is_on);
	change->err = store(change->datapath, change->is_on, &change->error);
}

static void on_saved(void *context)
{
	AUTO_FREE struct change *change = context;

	if (change->err)
		call_fail(change->call,
			  "the change has taken effect, but cannot be stored, so a reboot will "
			  "undo it: %s",
			  change->error.text);
	else
		call_succeed(change->call, NULL);
}

/* At once, and whether or not it can be stored: this is what people reach for in an outage. */
void bypass_turn(void *self, struct call *call)
{
	struct datapath *datapath = self;
	bool is_on = !strcmp(command_verb(call_command(call)), "on");
	struct change change = { .datapath = datapath, .call = call, .is_on = is_on };

	log_info("bypass %s", is_on ? "on" : "off");
	datapath_set_bypass(datapath, BYPASS_COMMAND, is_on ? BYPASS_COMMAND : 0);
	worker_submit(datapath->env->disk, save, on_saved, xmemdup(&change, sizeof(change)));
}
