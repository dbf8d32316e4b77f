#include "doctor/doctor.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <unistd.h>

#include "datapath/hooks.h"
#include "host/host.h"
#include "host/netlink.h"

#define TCX_PROGRAMS_MAX 64

/* One program, by name, on one hook. A CNI loads its own once for each pod. */
struct sighting {
	char name[BPF_OBJ_NAME_LEN], first_link[IF_NAMESIZE];
	bool is_xdp;
	size_t links;
};

struct survey {
	VECTOR(struct sighting) sightings;
	const struct host_link *link;
};

static void note_program(struct survey *survey, uint32_t id, bool is_xdp)
{
	struct sighting new = { .is_xdp = is_xdp, .links = 1 };
	int fd = id ? bpf_prog_get_fd_by_id(id) : -1;
	struct bpf_prog_info info = { 0 };

	if (fd < 0)
		return;
	bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) });
	close(fd);
	if (!strncmp(info.name, NAME_PREFIX, strlen(NAME_PREFIX)))
		return;
	vector_for_each (known, &survey->sightings) {
		if (known->is_xdp == is_xdp && !strcmp(known->name, info.name)) {
			known->links++;
			return;
		}
	}
	memcpy(new.name, info.name, sizeof(new.name));
	memcpy(new.first_link, survey->link->name, sizeof(new.first_link));
	vector_push(&survey->sightings, new);
}

static int note_filter(const struct nlmsghdr *message, void *survey)
{
	const struct nlattr *kind = netlink_attribute(message, sizeof(struct tcmsg), TCA_KIND);
	const struct nlattr *options =
		netlink_attribute(message, sizeof(struct tcmsg), TCA_OPTIONS);
	const struct nlattr *option;

	if (!kind || !options || strcmp(mnl_attr_get_str(kind), "bpf") != 0)
		return MNL_CB_OK;
	mnl_attr_for_each_nested (option, options) {
		if (mnl_attr_get_type(option) == TCA_BPF_ID)
			note_program(survey, mnl_attr_get_u32(option), false);
	}
	return MNL_CB_OK;
}

static int survey_link(struct survey *survey)
{
	int ifindex = (int)survey->link->ifindex;
	uint32_t ids[TCX_PROGRAMS_MAX], count = TCX_PROGRAMS_MAX, xdp = 0;
	union netlink_request request;
	struct tcmsg *header;

	if (!bpf_xdp_query_id(ifindex, 0, &xdp))
		note_program(survey, xdp, true);
	if (bpf_prog_query(ifindex, (enum bpf_attach_type)TCX_INGRESS_TYPE, 0, NULL, ids, &count))
		count = 0;
	for (uint32_t i = 0; i < count; i++)
		note_program(survey, ids[i], false);
	header = netlink_prepare(&request, RTM_GETTFILTER, NLM_F_DUMP, sizeof(*header));
	header->tcm_ifindex = ifindex;
	header->tcm_parent = TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_INGRESS);
	return netlink_ask(&request, note_filter, survey);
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
	vector_for_each (sighting, &survey.sightings)
		finding_add(examination, "programs", FINDING_WARNING,
			    sighting->is_xdp ? "It sees every frame before our tc program. Leave "
					       "the hook on auto"
					     : "wiredns goes first, so it sees no query that "
					       "wiredns takes. If it "
					       "must, label those pods wiredns.io/bypass=true",
			    "the %s program \"%s\" is on %s%s", sighting->is_xdp ? "XDP" : "tc",
			    sighting->name, sighting->first_link,
			    sighting->links > 1 ? " and other links" : "");
	if (err)
		finding_add(examination, "programs", FINDING_WARNING, "Run this as root",
			    "cannot list them: %s", strerror(-err));
	else if (!survey.sightings.count)
		finding_add(examination, "programs", FINDING_OK, NULL,
			    "nobody else has an XDP or tc program on incoming traffic");
	vector_free(&survey.sightings);
}
