/* Questions about the files that a process maps. */
#include "binaries/internal.h"

void file_plan_free(struct file_plan *file_plan)
{
	site_list_free(&file_plan->sites);
	site_list_free(&file_plan->foreign_sites);
}

void binaries_free_file_set(struct file_set **file_set)
{
	if (!*file_set)
		return;
	ARRAY_EACH(file_plan, &(*file_set)->plans)
		file_plan_free(file_plan);
	ARRAY_FREE(&(*file_set)->plans);
	ARRAY_FREE(&(*file_set)->files);
	free(*file_set);
}

bool file_set_has_file(const struct file_set *file_set, const struct file *file)
{
	ARRAY_EACH(each, &file_set->files)
		if (*each == file)
			return true;
	return false;
}

bool file_set_is_retired(const struct file_set *file_set)
{
	ARRAY_EACH(file, &file_set->files)
		if ((*file)->is_retired)
			return true;
	return false;
}

bool file_set_has_own_sites(const struct file_set *file_set)
{
	ARRAY_EACH(plan, &file_set->plans)
		if (plan->sites.all.count && !is_system_wide(plan->file))
			return true;
	return false;
}

static void mark_plugins(const struct file_set *with, const struct file_set *without)
{
	ARRAY_EACH(plan, &with->plans)
		plan->file->is_plugin |= !file_set_has_file(without, plan->file);
}

void binaries_note_plugins(const struct file_set *before, const struct file_set *after)
{
	if (executable_of(before) != executable_of(after))
		return;
	mark_plugins(before, after);
	mark_plugins(after, before);
}
