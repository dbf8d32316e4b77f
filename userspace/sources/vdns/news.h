/* What this host knows of its VMs and other hosts do not, as changes to a shared storage. */
#pragma once

#include "sources/vdns/storage.h"

/* Of a resolved model. A great many come a part at a time. */
vdns_changes vdns_news_collect(const struct vdns_model *model, const struct vdns_origin *shared);
