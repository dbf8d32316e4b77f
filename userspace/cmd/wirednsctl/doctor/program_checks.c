#include "cmd/wirednsctl/doctor/doctor.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "datapath/attach/hooks.h"

#define GOES_FIRST \
	"Nothing, unless that program must see DNS queries: wiredns runs first, and hides those " \
	"that it takes"

/* One program, by name, on one hook. A CNI loads its own once for each pod. */
struct seen_program {
	char name[BPF_OBJ_NAME_LEN], first_link[IF_NAMESIZE];
	bool is_xdp;
	size_t links;
};

struct survey {
	VECTOR(struct seen_program) programs;
	const struct host_link *link;
};

static void note_program(struct survey *survey, uint32_t id, bool is_xdp)
{
	struct seen_program new = { .is_xdp = is_xdp, .links = 1 };
	int fd = id ? bpf_prog_get_fd_by_id(id) : -1;
	struct bpf_prog_info info = { 0 };

	if (fd < 0)
		return;
	bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) });
	close(fd);
	if (!strncmp(info.name, NAME_PREFIX, strlen(NAME_PREFIX)))
		return;
	vector_for_each (known, &survey->programs) {
		if (known->is_xdp == is_xdp && !strcmp(known->name, info.name)) {
			known->links++;
			return;
		}
	}
	memcpy(new.name, info.name, sizeof(new.name));
	memcpy(new.first_link, survey->link->name, sizeof(new.first_link));
	vector_push(&survey->programs, new);
}

static int survey_link(struct survey *survey)
{
	static const int types[] = { NETKIT_PEER_TYPE, TCX_INGRESS_TYPE };
	int err, ifindex = (int)survey->link->ifindex;
	AUTO_VECTOR id_vector programs = { 0 };
	uint32_t xdp = 0;

	if (!bpf_xdp_query_id(ifindex, 0, &xdp))
		note_program(survey, xdp, true);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		uint32_t ids[HOOK_PROGRAMS_MAX], count = HOOK_PROGRAMS_MAX;

		if (!bpf_prog_query(ifindex, (enum bpf_attach_type)types[i], 0, NULL, ids, &count))
			vector_append(&programs, ids, count);
	}
	err = filter_list(survey->link->ifindex, &programs);
	vector_for_each (id, &programs)
		note_program(survey, *id, false);
	return err;
}

void examine_programs(struct examination *examination)
{
	struct survey survey = { 0 };
	struct error error;
	struct host *host;
	int err = geteuid() ? -EPERM : host_read(&host, &error);

	if (!err) {
		for (size_t i = 0; i < host->links.count && !err; i++) {
			survey.link = &host->links.items[i];
			err = survey_link(&survey);
		}
		host_release(host);
	}
	vector_for_each (program, &survey.programs)
		finding_add(
			examination, "programs", FINDING_WARNING,
			program->is_xdp ? "Leave the link's hook on auto. That program sees every "
					  "frame before wiredns's tc program does"
			: examination->is_node ? GOES_FIRST
				". To keep wiredns off a pod, label the pod wiredns.io/bypass=true"
					       : GOES_FIRST,
			"the %s program \"%s\" is on %s%s", program->is_xdp ? "XDP" : "tc",
			program->name, program->first_link,
			program->links > 1 ? " and other links" : "");
	if (err)
		finding_add(examination, "programs", FINDING_WARNING, "Run this as root",
			    "cannot list the XDP and tc programs on this host's links: %s",
			    strerror(-err));
	else if (!survey.programs.count)
		finding_add(examination, "programs", FINDING_OK, NULL,
			    "no other XDP or tc program handles incoming traffic");
	vector_free(&survey.programs);
}
