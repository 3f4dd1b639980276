#include "kernel/tsc.h"

#include "kernel/internal.h"

#include <sys/prctl.h>

enum {
	TRIALS = 8 /* in which any other flag of the thread is at some time as it was before */
};

int tsc_watch(struct kernel *kernel)
{
	volatile struct control *control = shared_control(kernel);
	struct regionstat_bpf *bpf = kernel->bpf;

	if (!bpf_program__autoload(bpf->progs.on_system_call))
		return 0;
	bpf->links.on_system_call = bpf_program__attach(bpf->progs.on_system_call);
	if (!bpf->links.on_system_call)
		return -errno;
	control->no_tsc_flag = UINT64_MAX;
	for (int trial = 0; trial < TRIALS; trial++)
		if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) || prctl(PR_SET_TSC, PR_TSC_ENABLE))
			return -errno;
	return 0;
}
