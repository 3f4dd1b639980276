/* Forgets the programs and files that no target runs any more, so that a long run stays flat. */
#include "engine/catalog_parts.h"

#include "base/clock.h"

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

static uint64_t patience_ns(const struct catalog *catalog)
{
	return catalog->files.count > FEW_FILES ? SETTLE_NS : IDLE_NS;
}

bool catalog_is_stale(const struct catalog *catalog, const struct file *file, uint64_t now_ns)
{
	uint64_t idle_ns = now_ns - MIN(file->used_ns, now_ns);

	return idle_ns >= SETTLE_NS &&
	       (is_obsolete(file) || (!file->is_pinned && idle_ns >= patience_ns(catalog)));
}

/* The files that hold the halves of a pair stay as long as the region. A caller's need not. */
static void keep_what_regions_need(struct catalog *catalog)
{
	for (bool kept_more = true; kept_more;) {
		kept_more = false;
		ARRAY_EACH(site, &catalog->sites)
			if (site->file && site->file->is_doomed &&
			    site->site.action.role != SITE_RETURNED &&
			    !catalog->regions.items[site->region].file->is_doomed) {
				site->file->is_doomed = false;
				kept_more = true;
			}
		ARRAY_EACH(file, &catalog->files)
			ARRAY_EACH(number, &(*file)->regions)
				if (!(*file)->is_doomed && *number < USER_REGION_LIMIT &&
				    catalog->regions.items[*number].file->is_doomed) {
					catalog->regions.items[*number].file->is_doomed = false;
					kept_more = true;
				}
	}
}

static void evict_images(struct catalog *catalog, uint64_t now_ns)
{
	size_t kept = 0;

	ARRAY_EACH(image, &catalog->images) {
		bool goes = (*image)->used_ns + patience_ns(catalog) <= now_ns;

		ARRAY_EACH(file, &(*image)->files)
			goes |= (*file)->is_doomed;
		if (goes)
			catalog_free_image(image);
		else
			catalog->images.items[kept++] = *image;
	}
	catalog->images.count = kept;
}

static int release_numbers(struct catalog *catalog)
{
	int status = 0;

	for (size_t i = 0; !status && i < catalog->sites.count; i++) {
		const struct known_site *site = &catalog->sites.items[i];

		if (site->file &&
		    (site->file->is_doomed || catalog->regions.items[site->region].file->is_doomed))
			status = catalog_release_site(catalog, i);
	}
	for (size_t i = 0; !status && i < catalog->regions.count; i++)
		if (catalog->regions.items[i].file && catalog->regions.items[i].file->is_doomed)
			status = catalog_release_region(catalog, i);
	return status;
}

static int evict_files(struct catalog *catalog)
{
	size_t kept = 0;
	int status = 0;

	lookup_free(&catalog->file_index);
	ARRAY_EACH(each, &catalog->files) {
		struct file *file = *each;

		if (file->is_doomed) {
			catalog_free_file(file);
			continue;
		}
		if (!status && !file->is_retired)
			status =
				lookup_set(&catalog->file_index, &file->id, sizeof(file->id), kept);
		catalog->files.items[kept++] = file;
	}
	catalog->files.count = kept;
	return status;
}

int catalog_evict(struct catalog *catalog, uint64_t now_ns, bool rows_are_taken)
{
	bool any = false;

	ARRAY_EACH(each, &catalog->files) {
		struct file *file = *each;

		file->is_doomed = !file->shared.file && (rows_are_taken || !file->regions.count) &&
				  catalog_is_stale(catalog, file, now_ns);
		any |= file->is_doomed;
		if (file->code)
			code_file_forget_flows(file->code);
	}
	if (any)
		keep_what_regions_need(catalog);
	evict_images(catalog, now_ns);
	return any ? release_numbers(catalog) ?: evict_files(catalog) : 0;
}

void catalog_mark_used(struct image *image, uint64_t now_ns)
{
	if (!image || image->used_ns == now_ns)
		return;
	image->used_ns = now_ns;
	ARRAY_EACH(file, &image->files)
		(*file)->used_ns = now_ns;
}
