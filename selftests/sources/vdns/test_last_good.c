#include "selftests/support/unit.h"

#include <unistd.h>

#include "lib/base/file.h"
#include "sources/vdns/last_good.h"
#include "sources/vdns/model/decode.h"

#define ORIGIN "api"
#define SERVERS 8

static const struct vdns_settings settings;

static void set_server(struct vdns_model *model, const char *name, const char *domain)
{
	json_object *spec;
	AUTO_PUT json_object *json = vdns_json_new(VDNS_SERVER, name, &spec);
	vdns_batches batches = { 0 };
	vdns_objects objects = { 0 };

	json_set_text(spec, "domain", domain);
	if (domain)
		vector_push(&objects, vdns_decode(VDNS_SERVER, json, name));
	vdns_batches_add(&batches, BATCH_ONE, ORIGIN, name, &objects);
	vdns_model_apply(model, &batches);
}

static void assert_restored(const struct state *folder, const struct vdns_model *model)
{
	struct vdns_model restored;

	vdns_model_init(&restored, &settings);
	vdns_last_good_load(folder, &restored, vdns_origin(&restored, ORIGIN));
	assert_int_equal(restored.by_id.count, model->by_id.count);
	vdns_for_each (server, model, VDNS_SERVER) {
		struct vdns_object *copy =
			must(vdns_find(&restored, VDNS_SERVER, vdns_key(server)));

		assert_true(copy->is_restored);
		assert_string_equal(vdns_text(copy, FIELD_DOMAIN), vdns_text(server, FIELD_DOMAIN));
	}
	vdns_model_free(&restored);
}

/* Returns how many lines the file then has, after its first. */
static size_t save(const struct state *folder, struct vdns_model *model, const char *path,
		   bool at_once)
{
	AUTO_FREE char *text = NULL;
	struct error error;
	size_t lines = 0;

	vdns_origin(model, ORIGIN)->copy.due_ms = 0;
	assert_false(vdns_last_good_save(folder, model, at_once));
	assert_restored(folder, model);
	assert_int_equal(file_read_text(path, 1 << 20, &text, &error), 0);
	for (const char *at = text; *at; at++)
		lines += *at == '\n';
	return lines - 1;
}

TEST(changes_are_appended_until_the_copy_is_written_whole)
{
	char top[] = "/tmp/last-good-XXXXXX";
	const struct state folder = { .path = must(mkdtemp(top)) };
	AUTO_FREE char *copies = xformat("%s/" STATE_LAST_GOOD, top);
	AUTO_FREE char *path = xformat("%s/" LAST_GOOD_VDNS ORIGIN, copies);
	AUTO_FREE char *text = NULL;
	struct vdns_model model;
	struct error error;

	assert_int_equal(folder_make(copies, 0700, &error), 0);
	vdns_model_init(&model, &settings);
	vdns_origin(&model, ORIGIN)->is_kept = true;
	for (char name[] = "a"; *name < 'a' + SERVERS; ++*name)
		set_server(&model, name, "old.test");
	assert_int_equal(save(&folder, &model, path, false), SERVERS);

	set_server(&model, "a", "new.test");
	set_server(&model, "b", NULL);
	set_server(&model, "z", "new.test");
	assert_int_equal(save(&folder, &model, path, false), SERVERS + 2 + 3);
	assert_int_equal(file_read_text(path, 1 << 20, &text, &error), 0);
	/* The last release reads up to the empty line. */
	assert_true((char *)must(strstr(text, "\n\n")) < strstr(text, "replaces"));

	/* As after a crash in the middle of a line. */
	assert_int_equal(file_append(path, "{\"objects\":[", 12, &error), 0);
	assert_restored(&folder, &model);
	assert_int_equal(save(&folder, &model, path, true), SERVERS);

	assert_int_equal(unlink(path), 0);
	set_server(&model, "a", "newer.test");
	assert_int_equal(save(&folder, &model, path, false), SERVERS);

	for (char name[] = "c"; *name < 'a' + SERVERS; ++*name)
		set_server(&model, name, "new.test");
	assert_int_equal(save(&folder, &model, path, false), SERVERS);

	vdns_model_free(&model);
	assert_false(unlink(path) || rmdir(copies) || rmdir(top));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(changes_are_appended_until_the_copy_is_written_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
