#include "output/json/members.h"

#include "output/words.h"

#include <stdio.h>

struct member_name json_sibling_name(const char *name, enum count_detail detail)
{
	static const char *const suffixes[] = {[COUNT_SHARE] = "share",
					       [COUNT_NOISE] = "noise",
					       [COUNT_BIAS] = "bias",
					       [COUNT_UNKEYED] = "unkeyed",
					       [COUNT_AT_LEAST] = "at_least"};
	struct member_name sibling;

	snprintf(sibling.text, sizeof(sibling.text), "%s_%s", name, suffixes[detail]);
	return sibling;
}

/* Each macro describes a field of the struct that IN names. */
#define NAMED(json, field, kind, ...)                                                              \
	{.name = (json), .type = MEMBER_##kind, .offset = offsetof(struct IN, field), __VA_ARGS__}
#define FIELD(field, kind, ...) NAMED(#field, field, kind, __VA_ARGS__)
#define LIST(field, layout, ...)                                                                   \
	FIELD(field, LIST, .members = (layout),                                                    \
	      .item_size = sizeof(*((struct IN *)0)->field.items), __VA_ARGS__)
#define WHOLE(json, kind) {.name = (json), .type = MEMBER_##kind}
#define REQUIRED .presence = MEMBER_REQUIRED
#define IF_SET .presence = MEMBER_IF_SET
#define TASK                                                                                       \
	NAMED("pid", task.pid, PID), NAMED("tid", task.tid, PID, IF_SET),                          \
		NAMED("comm", task.comm, TEXT), NAMED("cgroup", task.cgroup, TEXT, IF_SET),        \
		NAMED("started_ns", task.started_ns, U64, IF_SET)

#define IN event_info
static const struct member event_members[] = {
	FIELD(name, TEXT, REQUIRED),
	FIELD(unit, WORD, REQUIRED, .words = unit_words),
	NAMED("available", reason, AVAILABLE),
	FIELD(reason, TEXT, IF_SET),
	FIELD(asked, BOOL),
	FIELD(meaning, WORD, IF_SET, .words = meaning_words),
	NAMED("subject", resource, TEXT, IF_SET),
	FIELD(counted, TEXT, IF_SET),
	{},
};
#undef IN

#define IN process_row
static const struct member process_members[] = {
	TASK,
	FIELD(elapsed_ns, U64),
	FIELD(total, COUNTS, REQUIRED),
	FIELD(outside, COUNTS),
	WHOLE("error", PROCESS_ERROR),
	NAMED("derived", total, DERIVED),
	FIELD(subtracted_ns, U64),
	FIELD(resident_bytes, U64, IF_SET),
	WHOLE("resident_growth_bytes", GROWTH),
	{},
};
#undef IN

#define IN region_caller
static const struct member caller_members[] = {
	FIELD(name, TEXT),
	FIELD(calls, U64, REQUIRED),
	{},
};
#undef IN

#define IN region_row
static const struct member region_members[] = {
	FIELD(name, TEXT, REQUIRED),
	FIELD(file, TEXT),
	FIELD(build_id, TEXT),
	NAMED("marker", is_marker, BOOL, IF_SET),
	FIELD(prefix, TEXT, IF_SET),
	TASK,
	FIELD(key, KEY),
	FIELD(calls, U64, REQUIRED),
	FIELD(completed, U64, REQUIRED),
	FIELD(abandoned, U64),
	FIELD(open, U64),
	FIELD(untimed, U64, IF_SET),
	FIELD(unmatched_ends, U64),
	WHOLE("coverage", COVERAGE),
	WHOLE("coverage_parts", COVERAGE_PARTS),
	FIELD(total, COUNTS, REQUIRED),
	FIELD(self, COUNTS),
	FIELD(unfinished, COUNTS, IF_SET),
	WHOLE("estimated", ESTIMATE),
	WHOLE("derived", REGION_DERIVED),
	FIELD(subtracted_ns, U64),
	WHOLE("too_short", TOO_SHORT),
	WHOLE("latency_ns", LATENCY),
	FIELD(latency_error_ns, SHARE, IF_SET),
	FIELD(long_waits, U64, IF_SET),
	FIELD(longest_wait_ns, U64, IF_SET),
	FIELD(outlasted, U64, IF_SET),
	LIST(callers, caller_members),
	WHOLE("error", REGION_ERROR),
	{},
};
#undef IN

#define IN long_wait
static const struct member wait_members[] = {
	FIELD(began_unix_ns, U64),
	FIELD(ns, U64, REQUIRED),
	FIELD(cause, TEXT),
	FIELD(stack, TEXTS),
	{},
};
#undef IN

#define IN slow_call
static const struct member slow_call_members[] = {
	TASK,
	FIELD(key, KEY),
	FIELD(began_unix_ns, U64),
	FIELD(counts, COUNTS, REQUIRED),
	FIELD(wait, OBJECT, IF_SET, .members = wait_members),
	NAMED("only_a_wait", is_only_a_wait, BOOL, IF_SET),
	{},
};
#undef IN

#define IN slow_region
static const struct member slow_region_members[] = {
	FIELD(name, TEXT, REQUIRED),
	FIELD(file, TEXT),
	LIST(calls, slow_call_members),
	FIELD(ranked, U64, IF_SET),
	FIELD(tail_calls, U64),
	FIELD(tail, COUNTS, IF_SET),
	FIELD(typical_calls, U64),
	FIELD(typical, COUNTS, IF_SET),
	{},
};
#undef IN

#define IN remark
static const struct member remark_members[] = {
	FIELD(name, TEXT, REQUIRED),   FIELD(file, TEXT),
	FIELD(refused, BOOL),	       FIELD(extra, BOOL),
	FIELD(reason, TEXT, REQUIRED), {},
};
#undef IN

#define IN overhead
static const struct member overhead_members[] = {
	FIELD(budget, SHARE), FIELD(base_ns, U64), FIELD(probes_ns, U64),
	FIELD(hooks_ns, U64), FIELD(tool_ns, U64), {},
};
#undef IN

#define IN profile
static const struct member profile_members[] = {
	FIELD(event, TEXT, REQUIRED),
	FIELD(unit, WORD, REQUIRED, .words = unit_words),
	{},
};
#undef IN

#define IN profile_location
static const struct member location_members[] = {
	FIELD(function, TEXT, REQUIRED),
	FIELD(inlined, BOOL, IF_SET),
	FIELD(source, TEXT, IF_SET),
	FIELD(line, U32, IF_SET),
	FIELD(file, TEXT, IF_SET),
	FIELD(build_id, TEXT, IF_SET),
	FIELD(address, U64),
	{},
};
#undef IN

#define IN profile_frame
static const struct member frame_members[] = {
	FIELD(caller, U32), NAMED("place", location, U32), {}};
#undef IN

#define IN profile_sample
static const struct member sample_members[] = {
	FIELD(frame, U32),
	FIELD(value, U64, REQUIRED),
	FIELD(time_ns, U64, IF_SET),
	FIELD(observed, U64),
	FIELD(noise, SHARE, IF_SET),
	FIELD(estimated, BOOL, IF_SET),
	FIELD(at_least, BOOL, IF_SET),
	NAMED("region", tags[TAG_REGION], TEXT, IF_SET),
	NAMED("comm", tags[TAG_COMM], TEXT, IF_SET),
	NAMED("kind", tags[TAG_KIND], TEXT, IF_SET),
	NAMED("access", tags[TAG_ACCESS], TEXT, IF_SET),
	NAMED("memory", tags[TAG_MEMORY], TEXT, IF_SET),
	NAMED("mode", tags[TAG_MODE], TEXT, IF_SET),
	NAMED("cut", tags[TAG_TRUNCATED], TEXT, IF_SET),
	{},
};
#undef IN

/* A profile's lists are members of the document, which is read and written row by row. */
#define PROFILE_LIST(json, field, layout)                                                          \
	NAMED(json, profile.field, LIST, IF_SET, .members = (layout),                              \
	      .item_size = sizeof(*((struct profile *)0)->field.items))

#define IN snapshot
const struct member snapshot_members[] = {
	FIELD(host, TEXT),
	FIELD(kernel, TEXT),
	FIELD(command, TEXTS),
	FIELD(target, TEXT, IF_SET),
	FIELD(killed_by, TEXT, IF_SET),
	FIELD(simulated, TEXT, IF_SET),
	FIELD(started_unix_ns, U64),
	FIELD(elapsed_ns, U64, REQUIRED),
	FIELD(interval, U32, IF_SET),
	FIELD(by, WORD, .words = grouping_words),
	LIST(events, event_members, REQUIRED),
	LIST(processes, process_members, REQUIRED),
	LIST(regions, region_members, REQUIRED),
	FIELD(regions_probed, U64),
	LIST(slowest, slow_region_members),
	LIST(remarks, remark_members),
	FIELD(notes, TEXTS),
	FIELD(overhead, OBJECT, .members = overhead_members),
	FIELD(profile, OBJECT, IF_SET, .members = profile_members),
	PROFILE_LIST("places", locations, location_members),
	PROFILE_LIST("frames", frames, frame_members),
	PROFILE_LIST("samples", samples, sample_members),
	WHOLE("lost", LOSSES),
	{},
};
#undef IN
