/* Which file a mapping or a descriptor is, by the rule of bpf/file_id.h. */
#pragma once

#include "kernel/areas.h"
#include "target/mappings.h"

/*
 * As mappings_read, with each file's ID and only its first mapping. -EAGAIN if the process changed
 * its mappings meanwhile.
 */
int identity_read_mappings(struct kernel *kernel, pid_t pid, struct mappings *mappings);

/*
 * A descriptor of the very file that is mapped, or a negative errno: -ESTALE if the mapping has
 * changed, and -EXDEV if an overlay has put a copy in the file's place.
 */
int identity_open(struct kernel *kernel, const struct mappings *mappings,
		  const struct mapping *mapping);

/* Whether a probe through `fd`, which may be an O_PATH one or -1, would bind to that file. */
bool identity_leads_to(struct kernel *kernel, int fd, struct file_id id);

/* Whether a process that is no target runs the file. True when in doubt. */
bool identity_has_untraced_users(struct kernel *kernel, struct file_id id);
