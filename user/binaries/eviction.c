/* Forgets the programs and files that no target runs any more, so that a long run stays flat. */
#include "binaries/internal.h"

#include "base/clock.h"
#include "binaries/runtime_regions.h"

#include <sys/param.h>

/* Long enough to spare a program that runs now and then from being read each time. */
static constexpr uint64_t IDLE_NS = 60 * NS_PER_S;
/* Long enough for its last probes to be out, and its last calls to be in a snapshot. */
static constexpr uint64_t SETTLE_NS = NS_PER_S;
enum {
	FEW_FILES = 512
};

static bool is_obsolete(const struct file *file)
{
	return file->is_retired || (file->elf && file_watch_is_deleted(&file->watch));
}

static uint64_t patience_ns(const struct binaries *binaries)
{
	return binaries->files.count > FEW_FILES ? SETTLE_NS : IDLE_NS;
}

static bool is_stale(const struct binaries *binaries, const struct file *file, uint64_t now_ns)
{
	uint64_t idle_ns = now_ns - MIN(file->used_ns, now_ns);

	return idle_ns >= SETTLE_NS &&
	       (is_obsolete(file) || (!file->is_pinned && idle_ns >= patience_ns(binaries)));
}

/* Such a file may have users that are not known yet, so its probes go a round before it does. */
bool binaries_end_stale_system_wide(struct binaries *binaries, uint64_t now_ns)
{
	bool has_ended = false;

	ARRAY_EACH(file, &binaries->files)
		if (is_system_wide(*file) && is_stale(binaries, *file, now_ns)) {
			(*file)->system_wide.file = nullptr;
			(*file)->used_ns = now_ns;
			has_ended = true;
		}
	return has_ended;
}

/* The files that hold the halves of a pair stay as long as the region. A caller's need not. */
static void keep_what_regions_need(struct binaries *binaries)
{
	for (bool kept_more = true; kept_more;) {
		kept_more = false;
		ARRAY_EACH(site, &binaries->sites)
			if (site->file && site->file->is_evicted &&
			    site->site.action.role != SITE_RETURNED &&
			    !binaries->regions.all.items[site->region].file->is_evicted) {
				site->file->is_evicted = false;
				kept_more = true;
			}
		ARRAY_EACH(file, &binaries->files)
			ARRAY_EACH(number, &(*file)->regions)
				if (!(*file)->is_evicted && *number < USER_REGION_LIMIT &&
				    binaries->regions.all.items[*number].file->is_evicted) {
					binaries->regions.all.items[*number].file->is_evicted =
						false;
					kept_more = true;
				}
	}
}

static void evict_file_sets(struct binaries *binaries, uint64_t now_ns)
{
	size_t kept = 0;

	ARRAY_EACH(file_set, &binaries->file_sets) {
		bool goes = (*file_set)->used_ns + patience_ns(binaries) <= now_ns;

		ARRAY_EACH(file, &(*file_set)->files)
			goes |= (*file)->is_evicted;
		if (goes)
			binaries_free_file_set(file_set);
		else
			binaries->file_sets.items[kept++] = *file_set;
	}
	binaries->file_sets.count = kept;
}

static int release_numbers(struct binaries *binaries)
{
	int status = 0;

	for (size_t i = 0; !status && i < binaries->sites.count; i++) {
		const struct known_site *site = &binaries->sites.items[i];

		if (site->file && (site->file->is_evicted ||
				   binaries->regions.all.items[site->region].file->is_evicted))
			status = binaries_release_site(binaries, i);
	}
	for (size_t i = 0; !status && i < binaries->regions.all.count; i++)
		if (binaries->regions.all.items[i].file &&
		    binaries->regions.all.items[i].file->is_evicted)
			status = binaries_release_region(binaries, i);
	return status;
}

static int evict_files(struct binaries *binaries)
{
	size_t kept = 0;
	int status = 0;

	lookup_free(&binaries->file_index);
	ARRAY_EACH(each, &binaries->files) {
		struct file *file = *each;

		if (file->is_evicted) {
			binaries->region_changes += file->regions.count;
			binaries_free_file(file);
			continue;
		}
		if (!status && !file->is_retired)
			status = lookup_set(&binaries->file_index, &file->id, sizeof(file->id),
					    kept);
		binaries->files.items[kept++] = file;
	}
	binaries->files.count = kept;
	return status;
}

int binaries_evict(struct binaries *binaries, uint64_t now_ns, bool rows_are_taken)
{
	bool any = false;

	ARRAY_EACH(each, &binaries->files) {
		struct file *file = *each;

		file->is_evicted = !file->system_wide.file &&
				   (rows_are_taken || !file->regions.count) &&
				   is_stale(binaries, file, now_ns);
		any |= file->is_evicted;
		if (file->code)
			code_file_trim(file->code, now_ns, patience_ns(binaries));
	}
	if (any)
		keep_what_regions_need(binaries);
	evict_file_sets(binaries, now_ns);
	return (rows_are_taken ? binaries_release_runtime_regions(binaries) : 0)
		       ?: any ? release_numbers(binaries) ?: evict_files(binaries)
			      : 0;
}

void binaries_mark_used(struct file_set *file_set, uint64_t now_ns)
{
	if (!file_set || file_set->used_ns == now_ns)
		return;
	file_set->used_ns = now_ns;
	ARRAY_EACH(file, &file_set->files)
		(*file)->used_ns = now_ns;
}
