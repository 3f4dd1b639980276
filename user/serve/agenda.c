#include "serve/agenda.h"

#include "base/optional.h"

bool job_measures_alike(const struct job *a, const struct job *b)
{
	bool is_alike = a->arguments.count == b->arguments.count;

	for (size_t i = 0; is_alike && i < a->arguments.count; i++)
		is_alike = optional_compare(a->arguments.items[i], b->arguments.items[i]) == 0;
	return is_alike;
}

void job_free(struct job *job)
{
	ARRAY_EACH(argument, &job->arguments)
		free(*argument);
	ARRAY_FREE(&job->arguments);
	free(job->name);
}

void agenda_free(struct agenda *agenda)
{
	ARRAY_EACH(job, &agenda->jobs)
		job_free(job);
	ARRAY_FREE(&agenda->jobs);
}
