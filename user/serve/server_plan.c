#include "serve/server_plan.h"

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

void server_plan_free(struct server_plan *plan)
{
	ARRAY_EACH(job, &plan->jobs)
		job_free(job);
	ARRAY_FREE(&plan->jobs);
}
