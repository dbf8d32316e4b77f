#include "cmd/wirednsctl/doctor/command.h"

#include <stdio.h>

#include "cmd/wirednsctl/doctor/doctor.h"
#include "datapath/attach/hooks.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/control/protocol.h"

#define COREFILE_MAX (4 << 20)

/* The daemon's own settings, where one is running and the command line has none. */
static const char *setting(const struct invocation *invocation, const char *keyword,
			   json_object *section, const char *key, const char *otherwise)
{
	const char *value = json_get_text(invocation->arguments, keyword);

	value = value ? value : json_get_text(section, key);
	return value ? value : otherwise;
}

static int prepare(const struct invocation *invocation, struct examination *examination,
		   struct error *error)
{
	json_object *status = examination->status;
	int mode = text_to_choice(
		setting(invocation, "mode", json_get(status, "node"), "mode", "takeover"),
		(const char *[]){ "standalone", "takeover", "shadow", NULL }, error);

	if (mode < 0)
		return error_wrap(error, "mode");
	examination->is_standalone = mode == 0;
	examination->socket = invocation->socket;
	/* Each of the command's arguments is about a cluster. */
	examination->is_node = json_object_object_length(invocation->arguments) ||
			       kube_is_in_cluster() || json_at(status, "node", "name") ||
			       json_at(status, "cluster", "api");
	examination->pin_dir = invocation->pin_dir
				       ? invocation->pin_dir
				       : setting(invocation, "", json_get(status, "kernel"),
						 "pin_dir", PIN_DIR_DEFAULT);
	return name_parse(setting(invocation, "domain", json_get(status, "cluster"), "domain",
				  "cluster.local"),
			  NULL, examination->domain, error);
}

static int examine(const struct invocation *invocation, struct examination *examination,
		   struct error *error)
{
	const char *corefile = json_get_text(invocation->arguments, "corefile");
	struct kube_origin origin = { (char *)json_get_text(invocation->arguments, "kubeconfig"),
				      NULL };
	AUTO_VECTOR byte_vector text = { 0 };
	bool is_stdin = text_equal(corefile, "-");
	struct pod_file file = { "/etc/coredns/Corefile",
				 (char *)(is_stdin ? "standard input" : corefile), NULL };
	int err = prepare(invocation, examination, error);

	if (!err && corefile)
		err = is_stdin ? file_read_fd(STDIN_FILENO, COREFILE_MAX, &text, error)
			       : file_read(corefile, COREFILE_MAX, &text, error);
	if (!err && corefile && text_normalize(&text, error))
		err = error_wrap(error, "%s", file.label);
	file.text = (char *)text.items;
	if (!err) {
		examine_host(examination);
		examine_programs(examination);
		examine_pods(examination);
		examine_etcd(examination);
		if (examination->is_node)
			examine_cluster(examination, &origin, !corefile);
		if (corefile)
			examine_corefile(examination, (struct corefile_options){ .file = &file });
	}
	return err;
}

static int do_doctor(const struct invocation *invocation, json_object **result, struct error *error)
{
	struct examination examination = { .findings = *result = json_object_new_array() };
	AUTO_PUT json_object *reply = NULL;

	if (!control_ask(invocation->socket, "status", NULL, &reply, error))
		examination.status = json_get(reply, "result");
	hooks_capture_library_logs();
	return examine(invocation, &examination, error);
}

static void print_findings(json_object *findings)
{
	json_for_each (finding, findings) {
		AUTO_FREE char *text = text_printable(json_get_text(finding, "finding"));
		const char *stated = json_get_text(finding, "advice");
		AUTO_FREE char *advice = stated ? text_printable(stated) : NULL;

		printf("%-8s %-11s %s\n", json_get_text(finding, "result"),
		       json_get_text(finding, "check"), text);
		if (advice)
			printf("%20s %s\n", "to do:", advice);
	}
}

static bool has_failure(json_object *findings)
{
	json_for_each (finding, findings) {
		if (text_equal(json_get_text(finding, "result"), "failure"))
			return true;
	}
	return false;
}

static const struct term terms[] = {
	{ "kubeconfig",
	  "Examine the cluster of this kubeconfig. In a pod, the default is the pod's "
	  "own cluster" },
	{ "corefile", "Examine this Corefile, rather than the cluster's; `-` is standard input" },
	{ "mode", "The --mode to check for (default the daemon's, or else takeover)" },
	{ "domain", "The cluster's domain (default the daemon's, or else cluster.local)" },
	{ 0 },
};

const struct command doctor_commands[] = {
	{ "doctor", "[kubeconfig FILE] [corefile FILE] [mode takeover|standalone] [domain NAME]",
	  "Examine this host and its VMs, or this node and its cluster, with or without "
	  "a daemon. The exit status is 1 if a check fails",
	  .examples = TEXTS("doctor", "doctor kubeconfig admin.conf mode standalone"),
	  .summary = "Check the set-up, and say what to change", .terms = terms,
	  .client = do_doctor, .print = print_findings, .is_failure = has_failure },
	{ 0 },
};
