/* The expected texts are what Go's text/template gives. */
#include "selftests/support/unit.h"

#include <string.h>

#include "lib/kube/selector.h"
#include "lib/template/template.h"

static const char service[] =
	"{'metadata': {'name': 'Web', 'namespace': 'shop', 'labels': {'app': 'a.b', 'b': ''},"
	"              'annotations': {'x/y': ' v ', 'list': '[{\"dns\": \"j\"}]'}},"
	" 'spec': {'type': 'LoadBalancer', 'clusterIP': '10.0.0.1', 'ports': [{'name': 'http', "
	"'port': 80}, {'port': 9}]},"
	" 'status': {'loadBalancer': {'ingress': [{'ip': '::1'}]}}}";

/* Returns the output, or the error after a "!" or, if it is refused at once, a "?". */
static char *outcome(const char *text)
{
	json_object *object = json_tokener_parse(service);
	struct template *template;
	struct error error;
	char *out;

	if (template_parse(&template, text, &error)) {
		out = xformat("?%s", error.text);
	} else {
		out = template_render(template, object, "Service", &error);
		out = out ? out : xformat("!%s", error.text);
		template_free(template);
	}
	json_object_put(object);
	return out;
}

static const char *const cases[][2] = {
	{ "{{.Name}}.{{ .Namespace }}.{{.Kind}}.{{.ObjectMeta.Name}}", "Web.shop.Service.Web" },
	{ "a {{- .Name -}} \n b{{/* c */}}", "aWebb" },
	{ "{{.Labels.app}} {{.Labels.App}} {{index .Labels \"no\"}}.", "a.b <no value> ." },
	{ "{{index .Annotations `x/y` | trim | printf \"%03d-%s%%\" 7}}", "007-v%" },
	{ "{{.Name | toLower | replace \"e\" \"--\"}}", "w--b" },
	{ "{{trimSuffix (trimPrefix .Spec.Type \"Load\") \"r\"}}", "Balance" },
	{ "{{range $i, $p := .Spec.Ports}}{{$i}}{{.Name}}{{$p.Port}}{{$.Name}},{{end}}",
	  "0http80Web,19Web," },
	{ "{{range $k, $v := .Labels}}{{$k}}={{$v}};{{end}}", "app=a.b;b=;" },
	{ "{{range .Spec.ExternalIPs}}a{{else}}none{{end}}", "none" },
	{ "{{if .Labels.b}}a{{else if hasKey .Labels \"b\"}}b{{else}}c{{end}}", "b" },
	{ "{{with index .Status.LoadBalancer.Ingress 0}}{{isIPv6 .IP}} {{isIPv4 .IP}}{{end}}",
	  "true false" },
	{ "{{(index .Spec.Ports 0).Port | lt 9}} {{eq .Name \"a\" \"Web\"}} {{ne 1 1}} {{ge 2 10}}",
	  "true true false false" },
	{ "{{or .Labels.b .Name}} {{and .Labels.b (index .Spec.Ports 7)}}{{not .Name}}",
	  "Web false" },
	{ "{{$n := 1}}{{if true}}{{$n = 2}}{{$n := 3}}{{end}}{{print $n 4 \"a\"}}", "2 4a" },
	{ "{{range fromJson .Annotations.list}}{{.dns}}{{end}}", "j" },
	{ "{{isSource \"service\"}} {{isSource \"ingress\"}} {{contains .Name \"eb\"}}",
	  "true false true" },

	{ "{{index .Spec.Ports 2}}", "!index: 2 is out of range" },
	{ "{{range .Name}}{{end}}", "!range: \"Web\" is not a list or a map" },
	{ "{{.Nome}}", "?the field .Nome is not supported" },
	{ "{{range .Spec.Ports}}{{$.Spec.Prts}}{{end}}", "?the field .Spec.Prts is not supported" },
	{ "{{urlquery .Name}}", "?\"urlquery\" is not supported" },
	{ "{{define \"a\"}}{{end}}", "?\"define\" is not supported" },
	{ "{{printf \"%x\" 1}}",
	  "?printf: \"%x\" must have one of %s, %v, %d and %t for each argument" },
	{ "{{.Name | replace \"a\"}}", "?replace cannot take 2 arguments" },
	{ "{{len toLower}}", "?toLower cannot take 0 arguments" },
	{ "{{.Name | .Kind}}", "?only a function can follow a \"|\"" },
	{ "{{if $a := 1}}{{end}}{{$a}}", "?the variable $a is not defined" },
	{ "{{if .Name}}", "?expected {{end}} at the end" },
	{ "{{end}}", "?an {{end}} has no {{if}}, {{with}} or {{range}} before it" },
	{ "{{.Name", "?expected \"}}\" at the end" },
};

TEST(templates_give_what_go_does_or_are_refused_by_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *out = outcome(cases[i][0]);

		assert_string_equal(out, cases[i][1]);
		free(out);
	}
}

static void expect_nested(const char *head, const char *open, const char *core, const char *close,
			  int depth, const char *wanted)
{
	char *text = xstrdup(core), *whole, *out;

	while (depth--) {
		whole = xformat("%s%s%s", open, text, close);
		free(text);
		text = whole;
	}
	whole = xformat("%s%s", head, text);
	out = outcome(whole);
	assert_string_equal(out, wanted);
	free(out);
	free(whole);
	free(text);
}

TEST(depth_size_and_work_are_bounded)
{
	expect_nested("", "{{if 1}}", "a", "{{end}}", 32, "a");
	expect_nested("", "{{if 1}}", "a", "{{end}}", 33, "?it is nested more than 32 deep");
	expect_nested("{{", "(", "1", ")", 33, "?it is nested more than 32 deep");
	expect_nested("", "{{range $.Labels}}", "", "{{end}}", 28, "!it takes too many steps");
	expect_nested("{{$a := 1}}", "{{$a = print $a $a}}", "", "", 30,
		      "!it makes more than 262144 bytes");
}

TEST(damaged_templates_are_refused_or_rendered)
{
	size_t refused = 0, rounds = 5000;
	uint64_t seed = 1;

	for (size_t round = 0; round < rounds; round++) {
		char *text = xstrdup(cases[next_random(&seed, ARRAY_SIZE(cases))][0]), *out;
		uint32_t length = (uint32_t)strlen(text);

		for (int edit = 0; edit < 2; edit++)
			text[next_random(&seed, length)] =
				"{}$.()|\"\\ :=,-1e"[next_random(&seed, 17)];
		out = outcome(text);
		refused += *out == '?';
		free(out);
		free(text);
	}
	assert_in_range(refused, rounds / 2, rounds - 50);
}

TEST(selectors_are_read_as_kubectl_reads_them)
{
	static const char *const selectors[] = {
		"+a=1",         "+a==1",
		"-a=2",         "+a!=2",
		"+z!=1",        "+a",
		"-z",           "+!z",
		"-!a",          "+ a in ( 0, 1 ) , x/y.z notin (1)",
		"-a notin (1)", "+z notin (1)",
		"+e=",          "+e in ()",
		"+a>0,a<2",     "-e<2",
		"?a=1,",        "?a in 1",
		"?a in (1",     "?=1",
		"?a b",         "?!a=1",
		"?a>b"
	};
	json_object *labels = json_tokener_parse("{'a': '1', 'e': '', 'x/y.z': '2'}"),
		    *selector = NULL;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(selectors); i++) {
		const char *verdict = selector_parse(selectors[i] + 1, &selector, &error) ? "?"
				      : selector_matches(selector, labels)                ? "+"
											  : "-";

		if (*verdict != *selectors[i])
			fail_msg("%s gives %s", selectors[i], verdict);
	}
	json_object_put(selector);
	json_object_put(labels);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(templates_give_what_go_does_or_are_refused_by_name),
		cmocka_unit_test(depth_size_and_work_are_bounded),
		cmocka_unit_test(damaged_templates_are_refused_or_rendered),
		cmocka_unit_test(selectors_are_read_as_kubectl_reads_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
