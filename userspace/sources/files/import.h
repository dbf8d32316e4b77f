/* `etcd import`: virtual DNS objects and then added records move from the state folder to etcd. */
#pragma once

#include "sources/files/added.h"

/* What etcd has already, alike, is only removed. So after a failure it can be run again. */
void import_to_etcd(struct added *added, struct call *call);
