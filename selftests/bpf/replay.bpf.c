/*
 * Gives a program a fresh frame in each repetition of a test run. A program that answers edits the
 * frame, so a plain repeat count would time it on its own replies.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define FRAMES_MAX (1 << 20)
#define FRAME_SIZE_MAX 191

struct stored_frame {
	__u8 bytes[FRAME_SIZE_MAX];
	__u8 length; /* 0 after the last */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, FRAMES_MAX);
	__type(key, __u32);
	__type(value, struct stored_frame);
} frames SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} xdp_subject SEC(".maps"), tc_subject SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} position SEC(".maps");

static __always_inline struct stored_frame *next_frame(__u64 *length)
{
	__u32 first = 0, *at = bpf_map_lookup_elem(&position, &first);
	struct stored_frame *frame = at ? bpf_map_lookup_elem(&frames, at) : NULL;

	if (!at)
		return NULL;
	*at = frame && frame->length ? *at + 1 : 1;
	if (*at == 1)
		frame = bpf_map_lookup_elem(&frames, &first);
	if (!frame)
		return NULL;
	*length = frame->length;
	asm volatile("" : "+r"(*length));
	return *length >= 1 && *length <= FRAME_SIZE_MAX ? frame : NULL;
}

SEC("xdp")
int replay_xdp(struct xdp_md *xdp)
{
	__u64 length = 0;
	struct stored_frame *frame = next_frame(&length);

	if (frame && !bpf_xdp_adjust_tail(xdp, (int)(length - (xdp->data_end - xdp->data))) &&
	    !bpf_xdp_store_bytes(xdp, 0, frame->bytes, length))
		bpf_tail_call(xdp, &xdp_subject, 0);
	return XDP_ABORTED;
}

SEC("tc")
int replay_tc(struct __sk_buff *skb)
{
	__u64 length = 0;
	struct stored_frame *frame = next_frame(&length);

	if (frame && !bpf_skb_change_tail(skb, length, 0) &&
	    !bpf_skb_store_bytes(skb, 0, frame->bytes, length, 0))
		bpf_tail_call(skb, &tc_subject, 0);
	return 0;
}

/* What these cost is the harness's own. */
SEC("xdp")
int nothing_xdp(struct xdp_md *xdp __attribute__((unused)))
{
	return XDP_PASS;
}

SEC("tc")
int nothing_tc(struct __sk_buff *skb __attribute__((unused)))
{
	return -1;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
