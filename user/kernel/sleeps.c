#include "kernel/sleeps.h"

#include "kernel/internal.h"

int sleeps_watch(struct kernel *kernel)
{
	struct regionstat_bpf *bpf = kernel->bpf;

	if (!bpf->links.on_traced_signal && bpf_program__autoload(bpf->progs.on_traced_signal) &&
	    !(bpf->links.on_traced_signal = bpf_program__attach(bpf->progs.on_traced_signal)))
		return -errno;
	if (!bpf->links.on_traced_switch)
		bpf->links.on_traced_switch = bpf_program__attach(bpf->progs.on_traced_switch);
	return bpf->links.on_traced_switch ? 0 : -errno;
}

struct traced_sleep sleeps_take(struct kernel *kernel, pid_t tid)
{
	struct traced_sleep sleep = {};

	bpf_map_lookup_and_delete_elem(bpf_map__fd(kernel->bpf->maps.traced_sleeps), &tid, &sleep);
	return sleep;
}
