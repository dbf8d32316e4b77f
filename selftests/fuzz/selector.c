/* A label selector as text and as JSON, and after a NUL the labels to match. */
#include "selftests/fuzz/fuzz.h"

#include "kube/selector.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = text_of(data, size);
	json_object *labels =
		strlen(text) < size ? json_tokener_parse(text + strlen(text) + 1) : NULL;
	json_object *selector = json_tokener_parse(text), *made = json_object_new_object();
	struct error error;

	selector_matches(selector, labels);
	if (!selector_parse(text, &selector, &error)) {
		selector_matches(selector, labels);
		selector_satisfy(selector, made);
		free(labels_as_selector(made));
	}
	json_object_put(selector);
	json_object_put(labels);
	json_object_put(made);
	free(text);
	return 0;
}
