/* Runs programs on request: on each thread, or on each CPU. */
#include "kernel/internal.h"

#include "base/lock.h"

enum {
	ITERATION_TRIES = 200,
	ITERATION_PAUSE_US = 500
};

int kernel_open_iterator(const struct bpf_program *program, pid_t pid, pid_t tid)
{
	union bpf_iter_link_info only = {}; /* to name a member here would zero only that one */
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &only,
		    .iter_info_len = sizeof(only));
	AUTO_CLOSE int link = -1;

	only.task.pid = pid;
	only.task.tid = tid;
	link = bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER, &options);
	return link < 0 ? link : bpf_iter_create(link);
}

int kernel_iterate_tasks(const struct bpf_program *program, pid_t pid, pid_t tid)
{
	AUTO_CLOSE int iterator = kernel_open_iterator(program, pid, tid);
	char nothing;

	if (iterator < 0)
		return iterator;
	while (read(iterator, &nothing, 1) < 0)
		if (errno != EAGAIN && errno != EINTR)
			return -errno;
	return 0;
}

/* An offline CPU fails, and runs no thread. */
static void run_on_each_cpu(struct kernel *kernel, const struct bpf_program *program)
{
	for (unsigned cpu = 0; bpf_program__autoload(program) && cpu < kernel->settings.cpu_count;
	     cpu++) {
		LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

		bpf_prog_test_run_opts(bpf_program__fd(program), &options);
	}
}

int kernel_iterate(struct kernel *kernel, enum iteration iteration, pid_t pid)
{
	LOCKED(&kernel->iteration_lock);
	volatile struct control *control = shared_control(kernel);
	int status = 0;

	control->iteration = iteration;
	control->is_adopting |= iteration == ITERATE_ADOPT;
	control->finishing |= iteration == ITERATE_FINISH;
	for (int try = 0; !status && try < ITERATION_TRIES; try++) {
		control->busy_threads = 0;
		run_on_each_cpu(kernel, kernel->bpf->progs.replay_running_thread);
		run_on_each_cpu(kernel, kernel->bpf->progs.fold_running_thread);
		status = kernel_iterate_tasks(kernel->bpf->progs.visit_task, pid, 0);
		if (!control->busy_threads)
			break;
		usleep(ITERATION_PAUSE_US);
	}
	/* A thread that is adopted while it runs would have no bases until its next switch. */
	if (iteration == ITERATE_ADOPT) {
		run_on_each_cpu(kernel, kernel->bpf->progs.fold_running_thread);
		control->is_adopting = false;
	}
	control->drops[DROP_TOTALS] += control->busy_threads;
	return status;
}
