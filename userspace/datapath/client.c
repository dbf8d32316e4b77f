#include "datapath/client.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "datapath/attach/hooks.h"
#include "lib/control/ask.h"
#include "lib/control/protocol.h"
#include "lib/host/netns.h"

#define HOLD_RENEWAL_NS 100000000

static int unload_folder(const char *folder, const struct owner *known, struct error *error)
{
	struct owner owner;
	struct pins pins;
	int err = pins_open(&pins, folder, error);

	if (err)
		return err == -EWOULDBLOCK
			       ? error_wrap(error,
					    "a daemon is running, so name its socket with --socket")
			       : err;
	if (pins_read_owner(pins.path, &owner))
		known = &owner;
	if (known)
		err = netns_enter(
			&(struct netns_identity){ known->netns_cookie, known->netns_inode });
	/* If the namespace is gone, so are its links. */
	if (err && err != -ENOENT)
		error_format(error, -err, "cannot enter the daemon's network namespace");
	else
		hooks_unload(&pins);
	pins_close(&pins);
	return err == -ENOENT ? 0 : err;
}

/* Where a daemon that is gone left its pins; NULL if there is no telling. It may fill `owner`. */
static const char *find_pin_dir(const struct invocation *invocation, struct owner *owner)
{
	if (invocation->pin_dir)
		return invocation->pin_dir;
	if (pins_find_by_socket(invocation->socket, owner))
		return owner->pin_dir;
	/* The default folder may be another daemon's, so it goes only with the default socket. */
	return strcmp(invocation->socket, SOCKET_DEFAULT) ? NULL : PIN_DIR_DEFAULT;
}

int client_unload(const struct invocation *invocation, json_object **result, struct error *error)
{
	int err = ask_daemon(invocation, result, error);
	const char *folder;
	struct owner owner;
	struct stat status;

	if (!daemon_is_absent(err))
		return err;
	if (!lstat(invocation->socket, &status) && S_ISSOCK(status.st_mode))
		unlink(invocation->socket); /* a killed daemon's */

	if (geteuid())
		return error_set(error,
				 "no daemon is running, and unloading without one needs root");
	hooks_capture_library_logs();
	folder = find_pin_dir(invocation, &owner);
	return folder ? unload_folder(folder, folder == owner.pin_dir ? &owner : NULL, error) : 0;
}

int client_show_bypass(const struct invocation *invocation, json_object **result,
		       struct error *error)
{
	int err = ask_daemon(invocation, result, error);
	struct owner found, owner;
	const char *folder = daemon_is_absent(err) ? find_pin_dir(invocation, &found) : NULL;

	if (!folder || !pins_read_owner(folder, &owner))
		return err;
	*result = bypass_describe(owner.bypass);
	return 0;
}

/* The programs are told first, so that it works at once though the daemon is frozen, or gone. */
int client_turn_bypass(const struct invocation *invocation, json_object **result,
		       struct error *error)
{
	struct owner owner;
	const char *folder = find_pin_dir(invocation, &owner);
	bool is_on = !strcmp(command_verb(invocation->command), "on");
	bool is_done = folder &&
		       pins_set_bypass(folder, BYPASS_COMMAND | (is_on ? 0 : BYPASS_HELD), is_on);
	int err = ask_daemon(invocation, result, error);

	return is_done && daemon_is_absent(err) ? 0 : err;
}

/* It is renewed, since a daemon may make new maps at any time, as after a reboot. */
int client_hold_bypass(const struct invocation *invocation, json_object **result UNUSED,
		       struct error *error)
{
	struct owner owner;
	const char *folder = find_pin_dir(invocation, &owner);
	int was_held = -1;
	sigset_t ends;

	if (geteuid())
		return error_set(error, "holding a bypass needs root");
	if (!folder)
		return error_set(error,
				 "no BPF programs are known for the socket %s: name their folder "
				 "with --pin-dir",
				 invocation->socket);
	if (!is_on_bpffs(folder))
		return error_set(error, "%s is not on a BPF filesystem", folder);
	sigemptyset(&ends);
	sigaddset(&ends, SIGTERM);
	sigaddset(&ends, SIGINT);
	sigaddset(&ends, SIGHUP);
	sigprocmask(SIG_BLOCK, &ends, NULL);
	do {
		int is_held = pins_set_bypass(folder, BYPASS_HELD, true) > 0;

		if (is_held != was_held)
			fputs(is_held ? "all traffic bypasses wiredns until this command ends\n"
				      : "wiredns has no BPF programs loaded; the bypass will apply "
					"as soon as it has\n",
			      stderr);
		was_held = is_held;
	} while (sigtimedwait(&ends, NULL, &(struct timespec){ .tv_nsec = HOLD_RENEWAL_NS }) < 0);
	pins_set_bypass(folder, BYPASS_HELD, false);
	return 0;
}
