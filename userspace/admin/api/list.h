/* Lists, and their pages. */
#pragma once

#include "admin/api/objects.h"

/* The second takes its parameters from the body, for when a URL has no room for them. */
api_handler api_list, api_list_bulk;

/* Lists are in the order of UUIDs, so any host can go on from a marker, whatever has changed. */
struct api_page {
	struct uuid after; /* zero at first */
	size_t limit;
	bool is_paged;
};

MUST_CHECK int api_read_page(struct api_request *api, const char *marker_name,
			     const char *limit_name, struct api_page *page);
size_t api_page_start(const struct api_page *page, const uuid_entries *entries);
/* For a full page that more would follow: fails if the client did not ask for pages. */
MUST_CHECK int api_end_page(struct api_request *api, const struct api_page *page);
