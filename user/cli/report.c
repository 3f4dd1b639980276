/* regionstat report FILE... */
#include "cli/commands.h"

#include "base/cleanup.h"
#include "model/merger.h"
#include "model/order.h"
#include "output/json_read.h"
#include "output/output.h"
#include "output/text.h"
#include "output/words.h"

#include <argp.h>
#include <inttypes.h>
#include <string.h>

enum {
	OPTION_FORMAT = 256,
	OPTION_SORT,
	OPTION_BY,
};

struct request {
	struct output_options output;
	char **paths;
	int path_count;
	bool regroup;
	enum grouping by;
};

struct report {
	const struct request *request;
	struct output *output;
	struct snapshot first; /* a lone result is shown as it was saved */
	struct merger merger;
	uint64_t results, runs;
	uint32_t last_interval;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case 'o':
		request->output.path = text;
		return 0;
	case OPTION_FORMAT:
		request->output.format = text;
		return 0;
	case OPTION_SORT:
		request->output.sort = text;
		return 0;
	case OPTION_BY:
		request->regroup = true;
		for (request->by = 0; grouping_words[request->by]; request->by++)
			if (!strcmp(grouping_words[request->by], text))
				return 0;
		argp_error(state, "--by takes process, thread, region or cgroup, not '%s'", text);
		return EINVAL;
	case ARGP_KEY_ARGS:
		request->paths = state->argv + state->next;
		request->path_count = state->argc - state->next;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "name a file that `regionstat stat -o FILE.json` saved");
		return EINVAL;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options =
		(const struct argp_option[]){
			{"output", 'o', "FILE", 0,
			 "Write to FILE; its extension chooses the format", 0},
			{"format", OPTION_FORMAT, "FORMAT", 0, "table, json, csv, markdown or html",
			 0},
			{"sort", OPTION_SORT, "EVENT", 0,
			 "Order rows by an event, 'calls' or 'name'", 0},
			{"by", OPTION_BY, "WHAT", 0,
			 "What a row is: process, thread, region or cgroup", 0},
			{0},
		},
	.parser = parse_option,
	.args_doc = "FILE...",
	.doc = "Show saved JSON results in any format. Needs no privilege.\v"
	       "Intervals, runs and hosts are added up; the rows of several runs merge by region "
	       "unless --by says otherwise. A FILE of - is standard input.\n\n"
	       "Examples:\n"
	       "  regionstat report result.json --sort minor-faults\n"
	       "  regionstat report hosts/*.json -o fleet.html",
};

static int check_grouping(enum grouping saved, enum grouping wanted, struct error *error)
{
	if (saved == wanted || wanted == BY_REGION || saved == BY_THREAD ||
	    (saved == BY_PROCESS && wanted == BY_CGROUP))
		return 0;
	return error_set(error, -EINVAL, "its rows were merged by %s, and cannot be split by %s",
			 grouping_words[saved], grouping_words[wanted]);
}

static int receive(struct snapshot *snapshot, void *context, struct error *error)
{
	struct report *report = context;
	const struct request *request = report->request;
	int status = request->regroup ? check_grouping(snapshot->by, request->by, error) : 0;

	report->runs += !report->last_interval || snapshot->interval <= report->last_interval;
	report->last_interval = snapshot->interval;
	status = status ?: output_note_part(report->output, snapshot);
	if (status)
		return status;
	if (!report->results++) {
		report->merger.by = request->regroup	      ? request->by
				    : request->path_count > 1 ? BY_REGION
							      : snapshot->by;
		report->first = TAKE_OR(*snapshot, (struct snapshot){0});
		return 0;
	}
	if (report->results == 2) {
		status = merger_add(&report->merger, &report->first);
		snapshot_free(&report->first);
	}
	status = status ?: merger_add(&report->merger, snapshot);
	if (status == -E2BIG)
		return error_set(error, status, "the results have more than %d events between them",
				 SNAPSHOT_EVENT_LIMIT);
	return status;
}

static int write_report(struct report *report, struct error *error)
{
	const struct request *request = report->request;
	struct snapshot *snapshot = report->results > 1 ? &report->merger.sum : &report->first;
	enum grouping by = request->regroup   ? request->by
			   : report->runs > 1 ? BY_REGION
					      : snapshot->by;
	struct order order;
	int status = order_parse(snapshot, request->output.sort, &order, error);

	if (!status && by != snapshot->by)
		status = snapshot_group(snapshot, by);
	if (!status && report->runs > 1)
		status = snapshot_add_note(
			snapshot, "This is the sum of %" PRIu64 " runs, elapsed time included.",
			report->runs);
	return status ?: output_write(report->output, snapshot, error);
}

static int run(const struct request *request, struct error *error)
{
	struct report report = {.request = request, .merger.in_turn = true};
	int status = output_open(&request->output, &report.output, error), closed;

	for (int i = 0; !status && i < request->path_count; i++) {
		report.last_interval = 0;
		status = json_read_path(request->paths[i], receive, &report, error);
	}
	status = status ?: write_report(&report, error);
	closed = output_close(report.output, error);
	snapshot_free(&report.first);
	merger_free(&report.merger);
	return status ?: closed;
}

int report_command(int argc, char **argv)
{
	struct request request = {.output.stream = stdout};
	struct error error = {0};
	int status;

	argv[0] = "regionstat report";
	argp_err_exit_status = EXIT_ERROR;
	if (argp_parse(&parser, argc, argv, 0, NULL, &request))
		return EXIT_ERROR;
	status = run(&request, &error);
	if (status)
		text_complain("%s", error_text(&error, status));
	return status ? EXIT_ERROR : EXIT_SUCCESS;
}
