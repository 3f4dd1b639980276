#include "kernel/early_exit.h"

#include "base/cleanup.h"
#include "kernel/internal.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

void early_exit_attach(struct kernel *kernel)
{
	const struct bpf_program *program = kernel->bpf->progs.on_early_exit;
	struct perf_event_attr event = {.size = sizeof(event), .kprobe_func = (uintptr_t)"do_exit"};
	AUTO_FCLOSE FILE *type = nullptr;
	char number[16];
	int link;

	if (bpf_program__autoload(program))
		type = fopen("/sys/bus/event_source/devices/kprobe/type", "re");
	if (!type || !fgets(number, sizeof(number), type))
		return;
	event.type = strtoul(number, nullptr, 10);
	link = kernel_link_perf_event(
		program, (int)syscall(SYS_perf_event_open, &event, -1, 0, -1, PERF_FLAG_FD_CLOEXEC),
		0);
	if (link >= 0)
		closer_close_at_end(kernel->closer, link);
}
