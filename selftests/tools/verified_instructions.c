/* usage: verified_instructions PIN. Prints how many instructions the verifier went through. */
#include <bpf/bpf.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	struct bpf_prog_info info = { 0 };
	int fd = argc == 2 ? bpf_obj_get(argv[1]) : -1;

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &(__u32){ sizeof(info) })) {
		fputs("usage: verified_instructions PIN\n", stderr);
		return EXIT_FAILURE;
	}
	printf("%u\n", info.verified_insns);
	return EXIT_SUCCESS;
}
