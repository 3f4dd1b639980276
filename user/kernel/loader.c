/*
 * libbpf loads one program after another. A section handler gets each one when it is ready for the
 * kernel, loads it on a thread, and leaves libbpf an empty one, whose descriptor it later takes.
 */
#include "kernel/loader.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static const struct {
	const char *prefix;
	enum bpf_prog_type type;
	enum bpf_attach_type attach_type;
} SECTIONS[LOADER_SECTION_COUNT] = {
	{"uprobe", BPF_PROG_TYPE_KPROBE, 0},
	{"tp_btf/", BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP},
	{"iter.s/", BPF_PROG_TYPE_TRACING, BPF_TRACE_ITER},
};

struct load_job {
	struct bpf_program *program;
	struct bpf_prog_load_opts options;
	pthread_t thread;
	int fd;
	size_t length;
	struct bpf_insn code[];
};

static void *run_job(void *context)
{
	struct load_job *job = context;

	job->fd = bpf_prog_load(bpf_program__type(job->program), bpf_program__name(job->program),
				"GPL", job->code, job->length, &job->options);
	return nullptr;
}

static int start_job(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
	struct bpf_insn empty[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
				   {.code = BPF_JMP | BPF_EXIT}};
	struct loader *loader = (struct loader *)cookie; /* NOLINT(performance-no-int-to-ptr) */
	size_t length = bpf_program__insn_cnt(program);
	struct load_job *job = malloc(sizeof(*job) + length * sizeof(*job->code));
	int status;

	if (!job)
		return -ENOMEM;
	*job = (struct load_job){.program = program, .options = *options, .length = length};
	memcpy(job->code, bpf_program__insns(program), length * sizeof(*job->code));
	status = ARRAY_ADD(&loader->jobs, job);
	if (!status && (status = -pthread_create(&job->thread, nullptr, run_job, job)))
		loader->jobs.count--;
	if (status) {
		free(job);
		return status;
	}
	options->func_info_cnt = options->line_info_cnt = 0;
	return bpf_program__set_insns(program, empty, LENGTH(empty));
}

int loader_begin(struct loader *loader)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = (long)loader,
		    .prog_prepare_load_fn = start_job);

	*loader = (struct loader){};
	/* libbpf 1.1 keeps a freed pointer when its last handler goes, so one stays for good. */
	if (libbpf_register_prog_handler("unused", BPF_PROG_TYPE_UNSPEC, 0, nullptr) < 0)
		return -errno;
	/* Only a load by libbpf itself prints the verifier's log. */
	for (size_t i = 0; i < LENGTH(SECTIONS) && !getenv("REGIONSTAT_DEBUG"); i++) {
		loader->handlers[i] = libbpf_register_prog_handler(
			SECTIONS[i].prefix, SECTIONS[i].type, SECTIONS[i].attach_type, &options);
		if (loader->handlers[i] < 0)
			return loader->handlers[i];
	}
	return 0;
}

/* What libbpf's own handlers would have done. */
static int prepare(struct bpf_program *program)
{
	if (!bpf_program__autoload(program) || bpf_program__type(program) != BPF_PROG_TYPE_TRACING)
		return 0;
	if (bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
		bpf_program__set_flags(program, BPF_F_SLEEPABLE);
	return bpf_program__set_attach_target(program, 0,
					      strchr(bpf_program__section_name(program), '/') + 1);
}

int loader_load(struct loader *loader, struct bpf_object_skeleton *skeleton)
{
	struct bpf_program *program;
	int status = 0;

	bpf_object__for_each_program(program, *skeleton->obj)
		status = status ?: prepare(program);
	status = status ?: bpf_object__load_skeleton(skeleton);
	ARRAY_EACH(each, &loader->jobs) {
		struct load_job *job = *each;

		pthread_join(job->thread, nullptr);
		if (!status && job->fd < 0)
			status = job->fd;
		else if (!status && dup3(job->fd, bpf_program__fd(job->program), O_CLOEXEC) < 0)
			status = -errno;
		close(job->fd);
		free(job);
	}
	ARRAY_FREE(&loader->jobs);
	return status;
}

void loader_end(struct loader *loader)
{
	for (size_t i = 0; i < LENGTH(SECTIONS); i++)
		if (loader->handlers[i] > 0)
			libbpf_unregister_prog_handler(loader->handlers[i]);
}
