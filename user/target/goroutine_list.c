/* The list is the slice whose first item points to itself as a goroutine does, and has the ID 1. */
#include "target/goroutine_list.h"

#include "base/cleanup.h"
#include "target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	/* Go's linker sorts variables by size, but a C library's may come first. */
	SEARCHED_MOST = 64 << 20,
	PIECE_WORDS = 2048,
	SLICE_WORDS = sizeof(struct go_slice) / sizeof(uint64_t),
	CANDIDATES_MOST = 16384,
	CAPACITY_MOST = 1 << 26,
	MAIN_GOROUTINE = 1,
};

static bool read_memory(int memory, uint64_t address, void *copy, size_t size)
{
	return pread(memory, copy, size, (off_t)address) == (ssize_t)size;
}

static bool may_be_list(struct go_slice slice)
{
	return slice.items > CAPACITY_MOST && slice.items % sizeof(uint64_t) == 0 && slice.length &&
	       slice.length <= slice.capacity && slice.capacity <= CAPACITY_MOST;
}

static bool starts_with_main(int memory, struct go_slice slice, bool *has_late_status)
{
	struct go_goroutine first;
	uint64_t address;

	if (!read_memory(memory, slice.items, &address, sizeof(address)) ||
	    !read_memory(memory, address, &first, sizeof(first)) || first.self != address)
		return false;
	*has_late_status = first.words[2] == MAIN_GOROUTINE;
	return *has_late_status || first.words[1] == MAIN_GOROUTINE;
}

int goroutine_list_find(pid_t pid, struct code_range variables, struct goroutine_poll *poll)
{
	uint64_t words[PIECE_WORDS], count = MIN(variables.size, SEARCHED_MOST) / sizeof(*words);
	/* process_vm_readv would wait for the target if it handles its own page faults. */
	AUTO_CLOSE int memory = proc_open(pid, "mem", O_RDONLY);
	unsigned candidates = 0;

	for (uint64_t at = 0; at + SLICE_WORDS <= count; at += PIECE_WORDS - SLICE_WORDS + 1) {
		uint64_t address = variables.address + at * sizeof(*words);
		size_t piece = MIN(count - at, PIECE_WORDS);

		if (!read_memory(memory, address, words, piece * sizeof(*words)))
			return -ENOENT;
		for (size_t i = 0; i + SLICE_WORDS <= piece; i++) {
			struct go_slice slice = {words[i], words[i + 1], words[i + 2]};

			if (!may_be_list(slice))
				continue;
			if (++candidates > CANDIDATES_MOST)
				return -ENOENT;
			if (starts_with_main(memory, slice, &poll->has_late_status)) {
				poll->list = address + i * sizeof(*words);
				return 0;
			}
		}
	}
	return -ENOENT;
}
