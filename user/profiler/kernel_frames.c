#include "profiler/kernel_frames.h"

#include "base/cleanup.h"

int kernel_frames_open(struct kernel_frames *frames)
{
	AUTO_FCLOSE FILE *text = fopen("/proc/kallsyms", "re");
	int status = text ? kernel_symbols_read(&frames->symbols, text) : 0;

	if (status || frames->symbols.all.count)
		return status;
	return snapshot_add_note(frames->snapshot,
				 "Kernel frames are left out, since /proc/kallsyms %s.",
				 text ? "hides its addresses. They need CAP_SYSLOG, and "
					"kernel.kptr_restrict below 2"
				      : "cannot be read");
}

void kernel_frames_close(struct kernel_frames *frames)
{
	kernel_symbols_free(&frames->symbols);
}

static int descend(struct profile *profile, const char *function, uint32_t *frame)
{
	struct profile_location location = {(char *)function, .file = PROFILE_KERNEL_FILE};
	uint32_t index;

	return profile_add_location(profile, &location, &index)
		       ?: profile_descend(profile, frame, index);
}

int kernel_frames_add(const struct kernel_frames *frames, const struct tally_key *key,
		      struct profile_sample *sample)
{
	struct kernel_stack stack;
	int status = 0;

	if (!key->kernel_stack || !frames->symbols.all.count)
		return 0;
	if (!stack_sampler_kernel_stack(frames->stack_sampler, key->kernel_stack, &stack))
		return descend(&frames->snapshot->profile, "[too many stacks]", &sample->frame);
	for (size_t i = KERNEL_DEPTH_LIMIT; !status && i--;) {
		const char *name;

		if (!stack.addresses[i])
			continue;
		/* A call may be its function's last instruction. */
		name = kernel_symbols_find(&frames->symbols, stack.addresses[i] - (i > 0));
		if (name && kernel_symbol_is_tracing(name))
			break;
		status = descend(&frames->snapshot->profile, name ?: "[unknown]", &sample->frame);
	}
	return status;
}
