/* The records that VMs and floating IPs have by themselves. */
#pragma once

#include "admin/api/request.h"

/* Appends those of one member of a server, in the form of virtual_DNS_record_data. */
void api_add_dynamic_records(const struct api_request *api, const struct vdns_object *member,
			     json_object *records);

api_handler api_list_dynamic_records;
