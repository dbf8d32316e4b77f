/* Somebody else's programs, which count the frames that reach them. */
#include <linux/bpf.h>
#include <linux/pkt_cls.h>

#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} foreign_seen SEC(".maps");

static __always_inline void count(void)
{
	__u32 key = 0;
	__u64 *seen = bpf_map_lookup_elem(&foreign_seen, &key);

	if (seen)
		__sync_fetch_and_add(seen, 1);
}

SEC("xdp")
int foreign_xdp(struct xdp_md *xdp __attribute__((unused)))
{
	count();
	return XDP_PASS;
}

SEC("tc")
int foreign_tc(struct __sk_buff *skb __attribute__((unused)))
{
	count();
	return TC_ACT_OK;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
