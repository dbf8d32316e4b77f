/* A request to show or edit objects, from any front end. */
#pragma once

#include "sources/vdns/storage.h"

enum vdns_verb {
	VERB_SHOW,
	VERB_ADD,
	VERB_SET,
	VERB_DEL,
	VERB_IMPORT, /* all objects, from the last storage to the first; the result is their number
		      */
};

struct edit;

struct vdns_request {
	enum vdns_kind kind;
	enum vdns_verb verb;
	json_object *arguments; /* texts, by keyword; a set's data is an array */
	uint64_t cursor;        /* then the next page's, or 0 */
	/* Is called once a change is stored and served. The result and warnings are the callee's.
	 */
	void (*done)(struct vdns_request *request);
	const char *caller; /* for the log */
	/*
	 * In place of what the arguments ask for, in the model's thread. It is called again if
	 * another host has written first. With VERB_SHOW it changes nothing. May be NULL.
	 */
	int (*run)(struct edit *edit);

	struct list member;
	struct vdns_selector selector;       /* from the kind and the arguments */
	string_vector stored;                /* the keys of the objects that it asked for */
	uint8_t former_domain[DNS_NAME_MAX]; /* of a server that gets another; or the root */
	json_object *result;
	string_vector warnings; /* what of that is not served, and why */
	struct error error;
	int err;
	bool is_behind; /* a storage could not catch up, so the model may be out of date */
	bool is_storage_at_fault; /* and not the request */
};

/* As `vm show` has it. */
NEVER_NULL const char *vm_state(const struct vdns_object *vm);

/* In the model's thread. An edit leaves the model unresolved, even if it fails. */
void vdns_request_run(struct vdns_request *request, struct vdns_model *model,
		      const vdns_storages *storages);
/* After that, once the model is resolved and the VMs are bound. It frees `stored`. */
void vdns_request_review(struct vdns_request *request, const struct vdns_model *model);
