/*
 * Usage: empty_probes PID FILE SITE...
 *
 * The kernel's floor: attaches a BPF program that does nothing, the way regionstat attaches its
 * own, until it is killed. A SITE is an offset in FILE, followed by `r` for a uretprobe.
 */
#include "kernel/multi_link.h"

#include <bpf/bpf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int load_empty_program(void)
{
	const struct bpf_insn return_zero[] = {
		{.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0},
		{.code = BPF_JMP | BPF_EXIT},
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = (int)ATTACH_UPROBE_MULTI);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, "empty", "GPL", return_zero, 2, &options);
}

int main(int argc, char **argv)
{
	int program;

	if (argc < 4)
		errx(2, "usage: empty_probes PID FILE OFFSET[r]...");
	program = load_empty_program();
	if (program < 0)
		err(1, "cannot load a BPF program");
	for (int i = 3; i < argc; i++) {
		char *suffix;
		uint64_t offset = strtoull(argv[i], &suffix, 0);

		if (multi_link_create((struct multi_link){
			    .program_fd = program,
			    .path = (uintptr_t)argv[2],
			    .offsets = (uintptr_t)&offset,
			    .count = 1,
			    .flags = *suffix == 'r' ? MULTI_LINK_RETURNS : 0,
			    .pid = strtoul(argv[1], nullptr, 10),
		    }) < 0)
			err(1, "cannot attach at %s", argv[i]);
	}
	puts("ready");
	fflush(stdout);
	return pause();
}
