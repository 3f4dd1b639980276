#include "binaries/diagnostics.h"

#include "base/cleanup.h"
#include "binaries/internal.h"
#include "binaries/runtime_regions.h"
#include "symbols/language_engines.h"
#include "target/process_traits.h"

#include <string.h>

static void describe_search(const struct file_set *file_set, pid_t pid, size_t programs,
			    FILE *message)
{
	size_t libraries = file_set->files.count - 1;

	fprintf(message, " in %s", basename(file_set->files.items[0]->path));
	if (pid)
		fprintf(message, " (pid %d)", pid);
	if (libraries)
		fprintf(message, " or its %zu librar%s", libraries, libraries == 1 ? "y" : "ies");
	if (programs > 1)
		fputs(", or in anything else that ran", message);
}

/* Of the kind of region that the process's own functions are likely to be; or NULL. */
static const char *prefix_for(const struct file_set *file_set)
{
	ARRAY_EACH(file, &file_set->files) {
		const struct region_kind_info *kind =
			&REGION_KINDS[ENGINES[engine_of((*file)->path, nullptr)].kind];

		if (kind->is_of_runtime)
			return kind->prefix;
	}
	return nullptr;
}

static void describe_miss(const struct binaries *binaries, size_t index, pid_t pid, FILE *message)
{
	const struct region_spec *spec = &binaries->request->regions.items[index];
	const struct spec_state *state = &binaries->specs[index];
	const struct region_kind_info *kind = &REGION_KINDS[spec->kind];
	struct near_names near = {.wanted = kind->shape == SHAPE_PAIR && state->has_begin ? spec->end : spec->begin ?: spec->what};
	const struct file_set *file_set = nullptr;
	const char *prefix;
	char advice[sizeof(near.best) + 32];

	ARRAY_EACH(each, &binaries->file_sets)
		file_set = (*each)->files.count ? *each : file_set;
	if (!file_set || (spec->file && !state->has_file)) {
		fprintf(message, "no target has %s%s, so nothing matches '%s'",
			spec->file ? "loaded " : "started", spec->file ?: "", spec->what);
		return;
	}
	fprintf(message, "no %s matches '%s'", kind->noun,
		kind->quotes_name ? near.wanted : spec->what);
	if (spec->file)
		fprintf(message, " in %s", spec->file);
	else
		describe_search(file_set, pid, binaries->file_sets.count, message);
	prefix = spec->kind == REGION_FUNCTION && !spec->file ? prefix_for(file_set) : nullptr;
	if (prefix)
		fprintf(message, "\n  if it is not native code, try -r '%s%s'", prefix, spec->what);
	ARRAY_EACH(each, &binaries->files) {
		const struct file *file = *each;
		bool is_main = spec->file
				       ? file->elf && binaries_spec_applies(binaries, index, file)
				       : file == file_set->files.items[0];
		const char *obstacle = is_main && file->elf
					       ? region_match_obstacle(file->elf, spec->kind)
					       : nullptr;

		if (file->problem && is_main)
			fprintf(message, "\n  %s", file->problem);
		if (obstacle && !prefix)
			fprintf(message, "\n  %s %s", basename(file->path), obstacle);
		if (file->elf && (is_main || !spec->file))
			region_match_suggest(file->elf, spec, &near);
	}
	fputs(near_advice(&near, advice, sizeof(advice)), message);
	if (pid && !binaries->request->command)
		fprintf(message, "\n  to see all:   regionstat list regions -p %d", pid);
	else if (!spec->file)
		fprintf(message, "\n  to see all:   regionstat list regions %s",
			file_set->files.items[0]->path);
}

int diagnose_spec(const struct binaries *binaries, size_t spec, pid_t pid, struct error *error)
{
	const struct region *refused = nullptr;
	size_t refusals = 0;

	if (binaries->request->implies_markers || binaries->request->regions.items[spec].is_chosen)
		return 0;
	if (binaries->past_limit)
		return error_set(error, -E2BIG,
				 "the regions match more than %d functions\n"
				 "  narrow the patterns, or name a file: -r FILE:PATTERN",
				 USER_REGION_LIMIT);
	if (!spec_is_matched(&binaries->specs[spec])) {
		AUTO_FCLOSE FILE *message = fmemopen(error->text, sizeof(error->text), "w");

		if (message)
			describe_miss(binaries, spec, pid, message);
		return -ENOENT;
	}
	ARRAY_EACH(region, &binaries->regions.all) {
		if (region->spec != spec)
			continue;
		if (region_is_probed(region) || region->is_on_stacks)
			return 0;
		refused = refused ?: region;
		refusals++;
	}
	if (!refused) /* an earlier -r has matched the same */
		return 0;
	return error_set(error, -ENOTSUP, "refused to measure %s in %s: %s%s", refused->name,
			 basename(refused->file->path), refused->refusal,
			 refusals > 1 ? "\n  every other match is refused too; --dry-run lists them"
				      : "");
}

static int add_remark(struct snapshot *snapshot, const struct region *region, const char *prefix,
		      const char *reason)
{
	struct remark *remark = ARRAY_PUSH(&snapshot->remarks);

	if (!remark)
		return -ENOMEM;
	remark->name = strdup(region->name);
	remark->file = strdup(region->file->path);
	remark->refused = !region_is_probed(region) && !region->is_on_stacks;
	remark->extra = reason == region->extra;
	if (asprintf(&remark->reason, "%s%s", prefix, reason) < 0)
		remark->reason = nullptr;
	return remark->name && remark->file && remark->reason ? 0 : -ENOMEM;
}

static const char *refusal_prefix(const struct region *region)
{
	if (region_is_probed(region))
		return "not probed in some processes: ";
	return region->is_on_stacks ? ONLY_STACKS_PREFIX : "";
}

/* A service has no end, at which a -r that never matched could fail. */
static int add_unmatched(const struct binaries *binaries, struct snapshot *snapshot)
{
	for (size_t i = 0; i < binaries->request->regions.count; i++) {
		const struct region_spec *spec = &binaries->request->regions.items[i];
		struct remark *remark;

		if (spec_is_matched(&binaries->specs[i]))
			continue;
		remark = ARRAY_PUSH(&snapshot->remarks);
		if (!remark)
			return -ENOMEM;
		*remark = (struct remark){
			.name = strdup(spec->text),
			.file = strdup(""),
			.reason = strdup(spec_is_of_runtime(spec)
						 ? "no stack has shown it so far"
						 : "nothing in the target matches it so far"),
			.refused = true};
		if (!remark->name || !remark->file || !remark->reason)
			return -ENOMEM;
	}
	return 0;
}

/* Only the run can show that nothing reaches a pair's begin. */
static int note_silent_pair(const struct binaries *binaries, const struct region *region,
			    struct snapshot *snapshot)
{
	enum region_kind kind = binaries->request->regions.items[region->spec].kind;
	uint64_t ends = 0;

	if (!region_is_probed(region) || region->missing ||
	    (kind != REGION_PAIR && kind != REGION_USDT))
		return 0;
	ARRAY_EACH(row, &snapshot->regions) {
		if (strcmp(row->name, region->name) != 0)
			continue;
		if (row->calls || row->estimated.calls.value ||
		    (row->estimated.total && !row->unmatched_ends))
			return 0;
		ends += row->unmatched_ends;
	}
	if (ends)
		return snapshot_add_note(
			snapshot,
			"The begin of %s never fired while it was probed, but its end did. The target reaches the end by another way.",
			region->name);
	if (kind == REGION_USDT)
		return snapshot_add_note(snapshot, "The begin of %s never fired, nor did its end.",
					 region->name);
	return snapshot_add_note(
		snapshot,
		"The begin of %s never fired. If it should have been seen: " DELETED_CALLS_ADVICE,
		region->name);
}

/* A call that yields cannot be told from one that longjmp has left. */
static int note_coroutines(const struct binaries *binaries, struct snapshot *snapshot)
{
	unsigned traits = 0;

	ARRAY_EACH(file_set, &binaries->file_sets)
		traits |= (*file_set)->traits;
	ARRAY_EACH(row, &snapshot->regions)
		if (traits & PROCESS_HAS_COROUTINES && row->abandoned)
			return snapshot_add_note(
				snapshot,
				"The target has coroutines. A call that yields may count as abandoned, or else takes in what other coroutines used meanwhile.");
	return 0;
}

int diagnose_regions(const struct binaries *binaries, struct snapshot *snapshot)
{
	int status = snapshot_add_loss(snapshot, "regions past the limit on their number",
				       binaries->past_limit);

	ARRAY_EACH(region, &binaries->regions.all) {
		if (region->is_hidden)
			continue;
		snapshot->regions_probed += region_is_probed(region);
		if (!status && region->refusal)
			status = add_remark(snapshot, region, refusal_prefix(region),
					    region->refusal);
		if (!status && region->missing && region_is_probed(region))
			status = add_remark(snapshot, region, "", region->missing);
		if (!status && region->is_copied)
			status = add_remark(
				snapshot, region, "",
				"the target runs a copy of this code, as when it moves its "
				"text to huge pages, and uprobes work only in a file");
		if (!status && region->extra && region_is_probed(region))
			status = add_remark(snapshot, region, "", region->extra);
		status = status ?: note_silent_pair(binaries, region, snapshot);
	}
	if (!status && binaries->request->is_service && binaries->file_sets.count)
		status = add_unmatched(binaries, snapshot);
	return status ?: note_coroutines(binaries, snapshot);
}
