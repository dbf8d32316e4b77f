#include "lib/host/boot.h"

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/host/netns.h"

#define BOOT_ID "/proc/sys/kernel/random/boot_id"

char *boot_identify(void)
{
	struct error error;
	AUTO_FREE char *id = NULL;

	if (file_read_text(BOOT_ID, 64, &id, &error))
		log_debug("%s", error.text);
	return xformat("%.36s/%llu", id, (unsigned long long)netns_identify().cookie);
}

char *link_identify(const char *boot, uint32_t ifindex)
{
	return xformat("%s/%u", boot, ifindex);
}
