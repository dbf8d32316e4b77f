#include "sources/vdns/bindings.h"

#include "core/state.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/host/boot.h"
#include "sources/vdns/model/nics.h"
#include "sources/vdns/model/queue.h"
#include "sources/vdns/model/resolve.h"

#define FORMAT 1
/* Ends the key of a binding that `vm set` gave to a VM of a file. */
#define GIVEN " *"

struct binding {
	char *key;
	bool is_of_this_boot;
	bool was_bound;               /* else it waits for its link */
	uint32_t ifindex, generation; /* 0 once the link is gone */
	uint64_t mac;
	char *host; /* the VM's, while it has its link; may be NULL */
};

struct named_link {
	const char *name;
	const struct host_link *link; /* NULL once a VM has it */
	const struct vdns_object *holder;
};

struct binder {
	const struct bindings *bindings;
	struct vdns_model *model;
	const struct host *host;
	vm_links *links;
	VECTOR(struct named_link) by_name;
	binding_vector next;
	vdns_objects given;
};

static char *copy_host(const char *host)
{
	return host && *host ? xstrdup(host) : NULL;
}

static void decode(struct bindings *bindings, json_object *entries)
{
	json_object_object_foreach (entries, key, entry) {
		if (!entry)
			continue;
		vector_push(&bindings->entries,
			    (struct binding){ .key = xstrdup(key),
					      .is_of_this_boot = text_equal(
						      json_get_text(entry, "boot"), bindings->boot),
					      .was_bound = json_get(entry, "ended") ||
							   json_get(entry, "ifindex"),
					      .ifindex = json_get_number(entry, "ifindex"),
					      .mac = json_get_number(entry, "mac"),
					      .host = copy_host(json_get_text(entry, "host")) });
	}
	vector_sort(&bindings->entries, string_compare);
	bindings->saved_digest = hash_text(json_format_exact(entries, false), 0);
}

void bindings_load(struct bindings *bindings, const char *folder)
{
	AUTO_PUT json_object *stored = NULL;
	struct error error;
	int err;

	*bindings =
		(struct bindings){ .boot = boot_identify(), .saved_digest = hash_text("{}", 0) };
	if (!folder)
		return;
	bindings->path = xformat("%s/" STATE_BINDINGS, folder);
	stored = file_read_json(bindings->path, STATE_FILE_MAX, &err, &error);
	if (!err && (json_object_get_int(json_get(stored, "format")) != FORMAT ||
		     !json_object_is_type(json_get(stored, "bindings"), json_type_object)))
		err = error_set(&error, "%s is damaged, or not of format %d", bindings->path,
				FORMAT);
	if (!err) {
		decode(bindings, json_get(stored, "bindings"));
	} else if (err != -ENOENT) {
		log_warning("%s. The file is left as it is. To serve each VM again, run: "
			    "wirednsctl vm set NAME dev IFACE",
			    error.text);
		bindings->are_lost = true;
		free(bindings->path);
		bindings->path = NULL;
	}
}

void bindings_note_former_names(const struct bindings *bindings, struct vdns_model *model)
{
	vector_for_each (binding, &bindings->entries) {
		if (binding->host && strcmp(binding->host, model->settings->host_name) != 0)
			vector_push(&model->formerly_bound,
				    xformat("%s %s", binding->key, binding->host));
	}
	vector_sort(&model->formerly_bound, string_compare);
}

static void free_entries(struct bindings *bindings)
{
	vector_for_each (binding, &bindings->entries) {
		free(binding->key);
		free(binding->host);
	}
	vector_free(&bindings->entries);
}

void bindings_free(struct bindings *bindings)
{
	free_entries(bindings);
	free(bindings->path);
	free(bindings->boot);
}

static json_object *encode(const struct bindings *bindings)
{
	json_object *entries = json_object_new_object();

	vector_for_each (binding, &bindings->entries) {
		json_object *entry = json_set_object(entries, binding->key);

		if (binding->is_of_this_boot)
			json_set_text(entry, "boot", bindings->boot);
		if (binding->host)
			json_set_text(entry, "host", binding->host);
		if (binding->ifindex) {
			json_set_number(entry, "ifindex", binding->ifindex);
			json_set_number(entry, "mac", binding->mac);
		} else if (binding->was_bound) {
			json_set_bool(entry, "ended", true);
		}
	}
	return entries;
}

static void save(struct bindings *bindings)
{
	AUTO_PUT json_object *json = encode(bindings);
	const char *entries = json_format_exact(json, false);
	AUTO_FREE char *text = xformat("{\"format\": %d, \"bindings\": %s}\n", FORMAT, entries);
	uint64_t digest = hash_text(entries, 0);
	struct error error;

	if (digest != bindings->saved_digest &&
	    file_replace(bindings->path, text, strlen(text), &error))
		log_warning("cannot save which link each VM has, so a restart may give a VM the "
			    "wrong one: %s",
			    error.text);
	bindings->saved_digest = digest;
}

static const struct host_link *find_free_link(const struct binder *binder, const char *name)
{
	const struct named_link *named = sorted_find(&binder->by_name, name);

	return named ? named->link : NULL;
}

static void set_link(const struct binder *binder, struct vdns_object *vm, enum link_lack lack,
		     uint32_t ifindex)
{
	const struct named_link *named =
		lack == LINK_AWAITED ? sorted_find(&binder->by_name, vdns_text(vm, FIELD_DEV))
				     : NULL;
	const char *holder = named && named->holder ? vdns_short_name_of(named->holder) : NULL;

	if (vm->link != lack || (holder ? !text_equal(holder, vm->link_holder) : !!vm->link_holder))
		vdns_enqueue(binder->model, vm);
	free(vm->link_holder);
	vm->link_holder = holder ? xstrdup(holder) : NULL;
	vm->link = lack;
	vm->ifindex = ifindex;
}

static void serve_link(struct binder *binder, struct vdns_object *vm, const struct host_link *link)
{
	struct named_link *named = must(sorted_find(&binder->by_name, link->name));

	named->link = NULL;
	named->holder = vm;
	set_link(binder, vm, LINK_NOT_MISSED, link->ifindex);
	vector_push(binder->links, vm_link_of(vm, link));
}

static void take_link(struct binder *binder, struct vdns_object *vm, const struct host_link *link)
{
	serve_link(binder, vm, link);
	if (!vm->has_unique_dev)
		vector_push(&binder->next,
			    (struct binding){ vm_binding_key(vm), true, true, link->ifindex,
					      link->generation, link->mac,
					      copy_host(vdns_text(vm, FIELD_HOST)) });
}

static void leave_unbound(struct binder *binder, struct vdns_object *vm, bool has_lost_link)
{
	vector_push(&binder->next,
		    (struct binding){ vm_binding_key(vm), .is_of_this_boot = !has_lost_link,
				      .was_bound = has_lost_link });
	set_link(binder, vm, has_lost_link ? LINK_LOST : LINK_AWAITED, 0);
}

/* While we watch, a link's generation tells it apart, and its MAC may change. */
static const struct host_link *find_bound_link(const struct binder *binder,
					       const struct binding *binding)
{
	const struct host_link *link = host_find_link(binder->host, binding->ifindex);

	if (!binding->is_of_this_boot || !link || !find_free_link(binder, link->name))
		return NULL;
	if (binder->bindings->have_generations &&
	    binder->bindings->overruns == binder->host->overruns)
		return link->generation == binding->generation ? link : NULL;
	return link->mac == binding->mac ? link : NULL;
}

/* A VM that a command left waiting for its link does so for only one boot. */
static bool may_wait(const struct binder *binder, const struct vdns_object *vm,
		     const struct binding *binding)
{
	if (!binding)
		return !binder->bindings->are_lost;
	return !binding->was_bound && (binding->is_of_this_boot || !vdns_has(vm, FIELD_ATTACHMENT));
}

/* Returns false if the VM is yet to get its first link. */
static bool rebind(struct binder *binder, struct vdns_object *vm)
{
	AUTO_FREE char *key = vm_binding_key(vm);
	const struct binding *binding = sorted_find(&binder->bindings->entries, key);
	const struct host_link *link = binding ? find_bound_link(binder, binding) : NULL;

	if (link)
		take_link(binder, vm, link);
	else if (may_wait(binder, vm, binding))
		return false;
	else
		leave_unbound(binder, vm, true);
	return true;
}

/* For a name that VMs reuse, neither a restored VM nor an old list of links is proof enough. */
static void bind_by_name(struct binder *binder, struct vdns_object *vm)
{
	const struct host_link *link = find_free_link(binder, vdns_text(vm, FIELD_DEV));

	if (link && (vm->has_unique_dev ||
		     (!vm->is_restored && if_nametoindex(link->name) == link->ifindex)))
		take_link(binder, vm, link);
	else if (vm->has_unique_dev)
		set_link(binder, vm, LINK_NOT_MISSED, 0);
	else
		leave_unbound(binder, vm, false);
}

/*
 * Its UID is its tap's identity, so it needs no stored binding. A NIC in no network of ours is left
 * to whoever served it before.
 */
static void bind_nic(struct binder *binder, struct vdns_object *nic)
{
	const struct host_link *link = find_free_link(binder, vdns_text(nic, FIELD_DEV));
	AUTO_FREE char *id = link_identify(binder->bindings->boot, link ? link->ifindex : 0);
	struct vdns_object *declared = vdns_counterpart(binder->model, nic);
	struct vdns_object *vm = declared ? declared : nic;
	bool is_there = link && !strcmp(id, vdns_text(nic, FIELD_UID));

	set_link(binder, nic, is_there ? LINK_NOT_MISSED : LINK_AWAITED, 0);
	set_link(binder, vm, declared ? LINK_NOT_MISSED : nic->link, 0);
	if (is_there && vm->parent)
		serve_link(binder, vm, link);
}

static void give_link(struct binder *binder, struct vdns_object *vm, const struct host_link *link)
{
	set_link(binder, vm, LINK_NOT_MISSED, 0);
	if (!link || !find_free_link(binder, link->name))
		return;
	serve_link(binder, vm, link);
	vector_push(&binder->given, vm);
	vector_push(&binder->next,
		    (struct binding){ xformat("%s" GIVEN, vdns_key(vm)), true, true, link->ifindex,
				      link->generation, link->mac, NULL });
}

static void bind_given(struct binder *binder)
{
	struct vdns_model *model = binder->model;

	vector_for_each (binding, &binder->bindings->entries) {
		AUTO_FREE char *key = NULL;
		struct vdns_object *vm;

		if (!text_ends_with(binding->key, GIVEN))
			continue;
		key = must(strndup(binding->key, strlen(binding->key) - strlen(GIVEN)));
		vm = vdns_find(model, VDNS_VM, key);
		if (vm && vm != model->given_vm && !vm->nic)
			give_link(binder, vm, find_bound_link(binder, binding));
	}
	if (model->given_vm)
		give_link(binder, model->given_vm,
			  host_find_link(binder->host, model->given_ifindex));
	model->given_vm = NULL;
}

static bool has_other_link(const struct binder *binder, const struct vdns_object *vm)
{
	vector_for_each (given, &binder->given) {
		if (*given == vm)
			return true;
	}
	return vm->nic;
}

bool bindings_update(struct bindings *bindings, struct vdns_model *model, const struct host *host,
		     vm_links *links)
{
	struct binder binder = { bindings, model, host, .links = links };
	AUTO_VECTOR vdns_objects vms = vdns_index_get(&model->index, INDEX_NEEDS_LINK);
	AUTO_VECTOR vdns_objects here = { 0 }, waiting = { 0 };

	vector_for_each (link, &host->links)
		vector_push(&binder.by_name, (struct named_link){ link->name, link, NULL });
	vector_sort(&binder.by_name, string_compare);
	vector_for_each (vm, &vms) {
		if (vdns_is_libvirts(*vm))
			bind_nic(&binder, *vm);
	}
	bind_given(&binder);
	/* Most of those with a unique `dev` are on other hosts. */
	vector_for_each (vm, &vms) {
		if (vdns_is_libvirts(*vm))
			continue;
		/* Its own `dev` may be another VM's by the time that it needs one again. */
		if (has_other_link(&binder, *vm))
			vector_push(&binder.next,
				    (struct binding){ vm_binding_key(*vm), .was_bound = true });
		else if ((*vm)->is_active && (!(*vm)->has_unique_dev ||
					      find_free_link(&binder, vdns_text(*vm, FIELD_DEV))))
			vector_push(&here, *vm);
		else if (vdns_is_openstacks(*vm) && vdns_has(*vm, FIELD_HOST))
			set_link(&binder, *vm, LINK_AWAITED, 0);
		else
			set_link(&binder, *vm, LINK_NOT_MISSED, 0);
	}
	vector_sort(&here, vdns_by_age);
	vector_for_each (vm, &here) {
		if ((*vm)->has_unique_dev)
			bind_by_name(&binder, *vm);
		else if (!rebind(&binder, *vm))
			vector_push(&waiting, *vm);
	}
	vector_for_each (vm, &waiting)
		bind_by_name(&binder, *vm);
	vector_sort(links, vm_link_compare);

	free_entries(bindings);
	bindings->entries = binder.next;
	bindings->overruns = host->overruns;
	bindings->have_generations = true;
	bindings->are_lost = false;
	if (bindings->path)
		save(bindings);
	vector_sort(&bindings->entries, string_compare);
	vector_free(&binder.by_name);
	free(binder.given.items);
	vdns_resolve(model);
	model->must_bind = false;
	return vms.count || binder.given.count;
}
