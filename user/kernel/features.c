#include "kernel/features.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "kernel/multi_link.h"
#include "kernel/seccomp_trial.h"

#include <bpf/bpf.h>
#include <linux/capability.h>
#include <string.h>

#define MOVE(to, value) {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = (to), .imm = (value)}
#define EXIT {.code = BPF_JMP | BPF_EXIT}

#if defined(__x86_64__)
static constexpr bool IS_X86 = true;
#else
static constexpr bool IS_X86 = false;
#endif

static bool is_forced_off(const char *feature)
{
	const char *list = getenv("REGIONSTAT_WITHOUT");

	return list && strstr(list, feature);
}

/*
 * Kernels whose PID filter misses threads count as having no uprobe_multi. Their fix also began to
 * reject a negative PID, which tells them apart.
 */
static bool try_uprobe_multi(void)
{
	static const struct bpf_insn code[] = {MOVE(BPF_REG_0, 0), EXIT};
	LIBBPF_OPTS(bpf_prog_load_opts, options,
		    .expected_attach_type = (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
	AUTO_CLOSE int program =
		bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "GPL", code, LENGTH(code), &options);
	uint64_t offset = 0;
	struct multi_link link = {.program_fd = program,
				  .path = (uintptr_t)"/",
				  .offsets = (uintptr_t)&offset,
				  .count = 1};

	if (multi_link_create(link) != -EBADF || program < 0)
		return false;
	link.pid = -1;
	return multi_link_create(link) == -EINVAL;
}

static bool try_counter_times(void)
{
	AUTO_CLOSE int map =
		bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, nullptr, 4, 4, 1, nullptr);
	const struct bpf_insn code[] = {
		{.code = BPF_LD | BPF_DW,
		 .dst_reg = BPF_REG_1,
		 .src_reg = BPF_PSEUDO_MAP_FD,
		 .imm = map},
		{},
		MOVE(BPF_REG_2, 0),
		{.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_3, .src_reg = BPF_REG_10},
		{.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_3, .imm = -24},
		MOVE(BPF_REG_4, sizeof(struct bpf_perf_event_value)),
		{.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_perf_event_read_value},
		EXIT,
	};
	AUTO_CLOSE int program =
		bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "GPL", code, LENGTH(code), nullptr);

	return program >= 0;
}

/* Gives a link, -ENOENT if there is no such tracepoint, or -EINVAL if it has fewer arguments. */
static int try_tracepoint(const char *name, int arguments)
{
	const struct bpf_insn code[] = {
		{.code = BPF_LDX | BPF_MEM | BPF_DW,
		 .src_reg = BPF_REG_1,
		 .off = (short)((arguments - 1) * sizeof(uint64_t))},
		EXIT,
	};
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, nullptr, "GPL", code,
					       LENGTH(code), nullptr);

	return bpf_raw_tracepoint_open(name, program);
}

/* The exit tracepoint got its second argument when it moved to before the memory is released. */
static bool try_early_exit_tracepoint(void)
{
	AUTO_CLOSE int link = try_tracepoint("sched_process_exit", 2);

	return link >= 0;
}

/* It is meant to fail, since after a link is closed the next one waits for a grace period. */
static bool try_resume_tracepoint(void)
{
	AUTO_CLOSE int link = try_tracepoint("sched_exit_tp", 8);

	return link != -ENOENT;
}

int features_check_privilege(bool probes, struct error *error)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
	const struct {
		const char *name;
		unsigned number;
		bool needed, admin_serves;
	} wanted[] = {
		{"CAP_BPF", CAP_BPF, true, true},
		{"CAP_PERFMON", CAP_PERFMON, true, true},
		{"CAP_SYS_PTRACE", CAP_SYS_PTRACE, probes, false},
		{"CAP_CHECKPOINT_RESTORE", CAP_CHECKPOINT_RESTORE, probes, true},
	};
	char missing[128] = "";
	uint64_t held;

	if (syscall(SYS_capget, &header, sets))
		return error_system(error, -errno, "cannot read this process's capabilities");
	held = sets[0].effective | (uint64_t)sets[1].effective << 32;
	for (size_t i = 0, used = 0; i < LENGTH(wanted); i++)
		if (wanted[i].needed && !(held >> wanted[i].number & 1) &&
		    !(wanted[i].admin_serves && held >> CAP_SYS_ADMIN & 1))
			used += snprintf(missing + used, sizeof(missing) - used, "%s%s",
					 used ? ", " : "", wanted[i].name);
	if (missing[0])
		return error_set(error, -EPERM,
				 "not privileged: this needs %s\n  run it as root, as with sudo",
				 missing);
	return 0;
}

int features_find(struct features *features, struct error *error)
{
	int status = features_check_privilege(false, error);
	bool has_uprobe_multi;

	if (status)
		return status;
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return error_set(error, -ENOENT,
				 "this kernel has no /sys/kernel/btf/vmlinux\n"
				 "  it needs a kernel that was built with CONFIG_DEBUG_INFO_BTF");
	has_uprobe_multi = try_uprobe_multi();
	*features = (struct features){
		.uprobe_multi = !is_forced_off("uprobe-multi") && has_uprobe_multi,
		.fault_tracepoints = !is_forced_off("fault-tracepoints") && IS_X86,
		.counter_times = !is_forced_off("counter-times") && try_counter_times(),
		/* Uretprobes began to make a system call after uprobe_multi was fixed. */
		.uretprobe_trips_seccomp =
			is_forced_off("seccomp-fix") ||
			(IS_X86 && has_uprobe_multi && seccomp_filters_uretprobes()),
		.exit_hook_is_late = !try_early_exit_tracepoint(),
		.resume_tracepoint = try_resume_tracepoint(),
	};
	return 0;
}
