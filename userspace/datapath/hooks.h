/*
 * Attaching to one link. Attaching adopts a program of ours that is there, or replaces it with no
 * gap if it is out of date. Nobody else's program is ever touched. All of it blocks.
 */
#pragma once

#include "datapath/programs.h"

#define LIBXDP_FOLDER "/sys/fs/bpf/xdp"
/* Debian 12's headers are from before tcx. */
#define TCX_INGRESS_TYPE 46

enum hook {
	HOOK_AUTO,
	HOOK_NATIVE,
	HOOK_GENERIC,
	HOOK_TC,
	HOOK_NONE,
};

/* By enum hook, up to HOOK_NONE, where it has NULL. */
extern const char *const hook_names[];

/* `*how` becomes "tcx" or "clsact". */
MUST_CHECK int tc_attach(const struct programs *programs, uint32_t ifindex, const char **how,
			 struct error *error);
bool tc_is_attached(const struct programs *programs, uint32_t ifindex);
void tc_detach(const struct pins *pins, uint32_t ifindex);

/* `*how` becomes "dispatcher" or "direct". */
MUST_CHECK int xdp_attach(struct programs *programs, uint32_t ifindex, enum hook hook,
			  const char **how, struct error *error);
bool xdp_is_attached(const struct programs *programs, uint32_t ifindex, enum hook hook);
void xdp_detach(const struct pins *pins, uint32_t ifindex, enum hook hook);

void hooks_detach_all_but(const struct pins *pins, uint32_t ifindex, enum hook kept);

/* Detaches from every link of this namespace, and removes the pins and their folder. */
void hooks_unload(const struct pins *pins);

/* Sends libbpf's and libxdp's messages to the debug log. */
void hooks_capture_library_logs(void);
