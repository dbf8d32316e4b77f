/* Zone transfers, NOTIFY, and the serials that they need. */
#pragma once

#include "core/zone_rule.h"

extern const struct component transfers_component;

/*
 * For --allow-update: gives these zones serials that rise with every change too, and reports the
 * rules that name none. Call it from configure().
 */
void transfers_keep_serials(const struct env *env, zone_rules *rules);
/*
 * Zones are neither transferred nor updated while one of these files would add to them. Each rule
 * has a path for its value, and a `server` only for a tenant. The list may change, but not move.
 */
void transfers_await_files(const struct env *env, const zone_rules *unread);
/* As keeper_unread_file(). */
const char *transfers_unread_file(const struct env *env, uint32_t home, const uint8_t *apex);
