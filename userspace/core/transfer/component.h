/* Zone transfers, NOTIFY, and the serials that they need. */
#pragma once

#include "core/zone_rule.h"

extern const struct component transfers_component;

/*
 * For --allow-update: gives these zones serials that rise with every change too, and reports the
 * rules that name none. Call it from configure().
 */
void transfers_keep_serials(const struct env *env, zone_rules *rules);
