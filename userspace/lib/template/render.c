#include "lib/template/tree.h"

#include "lib/base/document.h"
#include "lib/template/fields.h"

#define STEP_WORK 64

struct variable {
	const char *name;
	json_object *value;
};

struct run {
	const char *kind;
	VECTOR(struct variable) variables;
	byte_vector out;
	size_t work;
	struct error *error;
};

static int charge(struct run *run, size_t bytes)
{
	run->work += STEP_WORK + bytes;
	if (bytes > TEMPLATE_TEXT_MAX || run->out.count > TEMPLATE_TEXT_MAX)
		return error_set(run->error, "it makes more than %d bytes", TEMPLATE_TEXT_MAX);
	return run->work > TEMPLATE_WORK_MAX ? error_set(run->error, "it takes too many steps") : 0;
}

static struct variable *find_variable(const struct run *run, const char *name)
{
	for (size_t i = run->variables.count; i--;) {
		if (!strcmp(run->variables.items[i].name, name))
			return &run->variables.items[i];
	}
	return NULL;
}

static void set_variable(struct run *run, const char *name, json_object *value, bool declares)
{
	struct variable *variable = declares ? NULL : find_variable(run, name);

	json_object_get(value);
	if (!variable) {
		vector_push(&run->variables, (struct variable){ name, value });
		return;
	}
	json_object_put(variable->value);
	variable->value = value;
}

static void leave_scope(struct run *run, size_t variables)
{
	while (run->variables.count > variables)
		json_object_put(run->variables.items[--run->variables.count].value);
}

/* The caller owns `*value`, even on failure. In a pipeline it comes with the value before. */
static int evaluate(struct run *run, const struct template *part, json_object *dot,
		    json_object **value, bool is_piped);

static int evaluate_logic(struct run *run, const struct template *call, json_object *dot,
			  json_object **value, bool is_piped)
{
	bool decisive = !strcmp(call->function->name, "or");

	for (size_t i = 0; i < call->children.count; i++) {
		AUTO_PUT json_object *operand = NULL;
		int err = evaluate(run, call->children.items[i], dot, &operand, false);

		if (err || value_is_true(operand) == decisive ||
		    (!is_piped && i + 1 == call->children.count)) {
			json_object_put(*value);
			*value = json_object_get(operand);
			return err;
		}
	}
	return 0;
}

static int evaluate_call(struct run *run, const struct template *call, json_object *dot,
			 json_object **value, bool is_piped)
{
	size_t count = call->children.count;
	AUTO_FREE json_object **items = xzalloc((count + 1) * sizeof(json_object *));
	struct arguments arguments = { items, count + is_piped, run->kind, run->error };
	int err = 0;

	items[count] = *value;
	*value = NULL;
	for (size_t i = 0; i < count && !err; i++)
		err = evaluate(run, call->children.items[i], dot, &items[i], false);
	if (!err && call->function->call(&arguments, value))
		err = error_wrap(run->error, "%s", call->function->name);
	for (size_t i = 0; i <= count; i++)
		json_object_put(items[i]);
	return err;
}

/* JSON leaves out what Go has as a field's zero value, but a map's missing key has no value. */
static int evaluate_field(struct run *run, const struct template *field, json_object *dot,
			  json_object **value)
{
	const struct template *inner = field->children.items[0];
	bool is_key = (inner->kind == PART_FIELD && field_is_map(inner->name)) ||
		      *field->name < 'A' || *field->name > 'Z';
	AUTO_PUT json_object *parent = NULL;
	int err = evaluate(run, inner, dot, &parent, false);

	*value = json_object_get(is_key ? json_get(parent, field->name)
					: document_get(parent, field->name));
	if (!*value && !is_key)
		*value = json_object_new_string("");
	return err;
}

static int evaluate(struct run *run, const struct template *part, json_object *dot,
		    json_object **value, bool is_piped)
{
	const struct variable *variable;
	int err = 0;

	if (part->kind == PART_PIPELINE) {
		for (size_t i = 0; i < part->children.count && !err; i++)
			err = evaluate(run, part->children.items[i], dot, value, i);
	} else if (part->kind == PART_CALL) {
		err = (part->function->call ? evaluate_call : evaluate_logic)(run, part, dot, value,
									      is_piped);
	} else if (part->kind == PART_FIELD) {
		err = evaluate_field(run, part, dot, value);
	} else if (part->kind == PART_VARIABLE) {
		variable = find_variable(run, part->name);
		*value = variable ? json_object_get(variable->value) : NULL;
	} else {
		*value = json_object_get(part->kind == PART_DOT ? dot : part->literal);
	}
	return err ? err : charge(run, (size_t)json_object_get_string_len(*value));
}

static int run_list(struct run *run, const struct template *list, json_object *dot);

/* Takes the key. */
static int run_iteration(struct run *run, const struct template *range, json_object *key,
			 json_object *item)
{
	const struct template *pipeline = range->children.items[0];
	size_t scope = run->variables.count, count = pipeline->variables.count;
	int err;

	for (size_t i = 0; i < count; i++)
		set_variable(run, pipeline->variables.items[i], i + 1 < count ? key : item,
			     pipeline->declares);
	err = charge(run, 0) ? -EINVAL : run_list(run, range->children.items[1], item);
	leave_scope(run, scope);
	json_object_put(key);
	return err;
}

static int run_range(struct run *run, const struct template *range, json_object *all)
{
	AUTO_STRINGS string_vector keys = { 0 };
	int err = 0;

	if (json_text(all))
		return error_set(run->error, "range: \"%.100s\" is not a list or a map",
				 json_text(all));
	for (size_t i = 0; i < json_length(all) && !err; i++)
		err = run_iteration(run, range, json_object_new_int64((int64_t)i),
				    json_object_array_get_idx(all, i));
	if (json_object_is_type(all, json_type_object)) {
		json_object_object_foreach (all, key, unused)
			vector_push(&keys, ((void)unused, xstrdup(key)));
	}
	vector_sort(&keys, string_compare);
	for (size_t i = 0; i < keys.count && !err; i++)
		err = run_iteration(run, range, json_object_new_string(keys.items[i]),
				    json_get(all, keys.items[i]));
	return err;
}

static int run_with_value(struct run *run, const struct template *action, json_object *dot,
			  json_object *value)
{
	const struct template *pipeline = action->children.items[0];

	if (action->kind == PART_RANGE && value_is_true(value))
		return run_range(run, action, value);
	vector_for_each (name, &pipeline->variables)
		set_variable(run, *name, value, pipeline->declares);
	if (action->kind == PART_PRINT) {
		const char *text = pipeline->variables.count ? "" : value_text(value);

		vector_append(&run->out, text, strlen(text));
		return charge(run, 0);
	}
	if (value_is_true(value))
		return run_list(run, action->children.items[1],
				action->kind == PART_IF ? dot : value);
	return action->children.count > 2 ? run_list(run, action->children.items[2], dot) : 0;
}

static int run_list(struct run *run, const struct template *list, json_object *dot)
{
	int err = 0;

	for (size_t i = 0; i < list->children.count && !err; i++) {
		const struct template *action = list->children.items[i];
		size_t scope = run->variables.count;
		AUTO_PUT json_object *value = NULL;

		err = evaluate(run, action->children.items[0], dot, &value, false);
		if (!err)
			err = run_with_value(run, action, dot, value);
		if (action->kind != PART_PRINT)
			leave_scope(run, scope);
	}
	return err;
}

char *template_render(const struct template *template, json_object *object, const char *kind,
		      struct error *error)
{
	AUTO_PUT json_object *root = fields_of_object(object, kind);
	struct run run = { .kind = kind, .error = error };

	set_variable(&run, "", root, true);
	if (run_list(&run, template, root))
		vector_free(&run.out);
	else
		vector_push(&run.out, 0);
	leave_scope(&run, 0);
	vector_free(&run.variables);
	return (char *)run.out.items;
}
