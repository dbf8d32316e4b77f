#include "sources/vdns/libvirt/library.h"

#include <dlfcn.h>

struct libvirt_library libvirt;

#define SYMBOL(result, name, ...) { #name, &libvirt.name },

static const struct {
	const char *name;
	void *member;
} symbols[] = { LIBVIRT_FUNCTIONS(SYMBOL) };

/* It would print each error, which we report ourselves. */
static void ignore_error(void *context UNUSED, void *error UNUSED)
{
}

int libvirt_load(struct error *error)
{
	void *library = dlopen(LIBVIRT_LIBRARY, RTLD_NOW | RTLD_LOCAL);

	if (!library)
		return error_set(error, "%s; install libvirt's client library (Debian's libvirt0)",
				 dlerror());
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		void *function = dlsym(library, symbols[i].name);

		if (!function)
			return error_set(error, "%s; libvirt 4.5 or later is needed", dlerror());
		memcpy(symbols[i].member, &function, sizeof(function));
	}
	libvirt.virSetErrorFunc(NULL, ignore_error);
	if (libvirt.virInitialize() || libvirt.virEventRegisterDefaultImpl())
		return error_set(error, "%s", libvirt.virGetLastErrorMessage());
	return 0;
}
