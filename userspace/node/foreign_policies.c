#include "node/foreign_policies.h"

#include <string.h>

#include "base/text.h"

const struct foreign_kind foreign_kinds[] = {
	{ "cilium.io", "v2", "ciliumnetworkpolicies" },
	{ "cilium.io", "v2", "ciliumclusterwidenetworkpolicies" },
	{ "crd.projectcalico.org", "v1", "networkpolicies" },
	{ "crd.projectcalico.org", "v1", "globalnetworkpolicies" },
	{ "crd.antrea.io", "v1beta1", "networkpolicies" },
	{ "crd.antrea.io", "v1beta1", "clusternetworkpolicies" },
	{ "policy.networking.k8s.io", "v1alpha1", "adminnetworkpolicies" },
	{ "policy.networking.k8s.io", "v1alpha1", "baselineadminnetworkpolicies" },
	{ "policy.networking.k8s.io", "v1alpha2", "clusternetworkpolicies" },
	{ "networking.gke.io", "v1alpha1", "fqdnnetworkpolicies" },
	{ "k8s.ovn.org", "v1", "egressfirewalls" },
	{ 0 },
};

static const char *const egress_words[] = { "egress", "egressDeny", "Egress", NULL };
static const char *const name_words[] = { "toFQDNs", "dns",     "fqdn",        "domains",
					  "dnsName", "pattern", "domainNames", NULL };

static bool is_among(const char *text, const char *const *words)
{
	while (*words && !text_equal(text, *words))
		words++;
	return *words;
}

/* As a key or in a list, at any depth. A label that happens to match errs on the safe side. */
static bool mentions(json_object *value, const char *const *words)
{
	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreach (value, key, member) {
			if (is_among(key, words) || mentions(member, words))
				return true;
		}
	}
	json_for_each (element, value) {
		if (is_among(json_text(element), words) || mentions(element, words))
			return true;
	}
	return false;
}

static bool spec_mentions(json_object *policy, const char *const *words)
{
	return mentions(json_get(policy, "spec"), words) ||
	       mentions(json_get(policy, "specs"), words);
}

bool foreign_policy_summarize(json_object *summary, json_object *policy)
{
	const char *kind = json_get_text(policy, "kind");
	/* That one is only about what leaves the cluster. */
	bool egress = !text_equal(kind, "EgressFirewall") && spec_mentions(policy, egress_words);
	bool names = spec_mentions(policy, name_words);

	json_set_text(summary, "kind", kind ? kind : "policy");
	json_set_bool(summary, "egress", egress);
	json_set_bool(summary, "names", names);
	return egress || names;
}
