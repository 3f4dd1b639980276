#include "simulate/simulate.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "simulate/callgrind.h"
#include "simulate/rows.h"
#include "target/launch.h"
#include "target/linked.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

struct session {
	const struct simulation *simulation;
	const struct request *request;
	struct geometry geometry;
	struct simulated_regions regions;
	struct simulated_event *events;
	enum cache_level first_level; /* the last level of the first run */
	bool has_two_runs;
	enum attribution attribution;
	off_t input_offset; /* negative if standard input cannot seek */
	bool was_interrupted;
	int *exit_status;
	struct error *error;
};

const char *simulate_refusal(const struct request *request)
{
	const struct sampler *sampler = request->profile;

	if (!request->command)
		return "--simulate needs a COMMAND to run: it cannot attach to a process";
	if (request->user)
		return "--simulate has no --user: it needs no root, so run regionstat as that user";
	if (request->duration_ns || request->interval_ns)
		return "--simulate has no -d or -I: it measures the whole command, and no time";
	if (request->slowest || request->split_argument >= 0)
		return "--simulate has no --slowest or --split: callgrind adds a function's calls up";
	if (request->by == BY_THREAD || request->by == BY_CGROUP)
		return "--simulate has no --by thread or cgroup: callgrind reports neither's identity";
	if (request->dry_run)
		return "--simulate has no --dry-run: it places no probes";
	if (sampler && (sampler->period || sampler->frequency || sampler->has_kernel_frames))
		return "--simulate has no -c, -F or --kernel: it counts every event, in user mode";
	return nullptr;
}

static int describe_events(struct session *session, struct snapshot *snapshot)
{
	unsigned levels = 0;
	bool has_any = false;
	int status = event_set_describe(session->request->events, snapshot);

	if (!session->events)
		session->events = calloc(snapshot->events.count, sizeof(*session->events));
	if (!session->events)
		return -ENOMEM;
	for (size_t i = 0; !status && i < snapshot->events.count; i++) {
		struct simulated_event *event = &session->events[i];

		status =
			simulated_event_find(&snapshot->events.items[i], &session->geometry, event);
		has_any |= event->kinds != 0;
		levels |= 1U << event->level;
	}
	session->has_two_runs = levels & 1U << CACHE_L2 && levels & 1U << CACHE_L3;
	session->first_level = levels & 1U << CACHE_L2	  ? CACHE_L2
			       : levels & 1U << CACHE_L3  ? CACHE_L3
			       : levels & 1U << CACHE_L1D ? CACHE_L1D
							  : CACHE_L1I;
	if (status || has_any)
		return status;
	return error_set(
		session->error, -EINVAL,
		"none of these events can be simulated with these caches\n"
		"  there are: instructions, branches, branch-misses, and accesses and misses of each level, as in L1D-misses");
}

static int describe(struct session *session, struct snapshot *snapshot)
{
	const struct sampler *sampler = session->request->profile;
	struct utsname system;
	int status = describe_events(session, snapshot);

	uname(&system);
	snapshot->started_unix_ns = clock_ns(CLOCK_REALTIME);
	snapshot->simulated = geometry_text(&session->geometry);
	for (char *const *word = session->request->command; !status && *word; word++) {
		char **copy = ARRAY_PUSH(&snapshot->command);

		status = copy ? optional_copy(copy, *word) : -ENOMEM;
	}
	if (!status && sampler && snapshot->events.count > 2)
		return error_set(session->error, -EINVAL,
				 "a profile is of one event, and '%s' is several", sampler->name);
	if (!status && sampler)
		status = profile_begin(&snapshot->profile, sampler->name, UNIT_COUNT);
	if (status || !snapshot->simulated)
		return status ?: -ENOMEM;
	return optional_copy(&snapshot->host, system.nodename)
		       ?: optional_copy(&snapshot->kernel, system.release);
}

static bool is_stream(const struct stat *facts)
{
	return S_ISFIFO(facts->st_mode) || S_ISSOCK(facts->st_mode);
}

/* The input that a second run would find used up, or NULL. A user at a terminal can type again. */
static const char *find_stream(char *const *command)
{
	struct pollfd input = {STDIN_FILENO, POLLIN, 0};
	struct stat facts;

	if (!fstat(STDIN_FILENO, &facts) && is_stream(&facts) &&
	    !(poll(&input, 1, 0) == 1 && input.revents == POLLHUP))
		return "standard input";
	for (char *const *word = command; *word; word++)
		if (!stat(*word, &facts) && S_ISFIFO(facts.st_mode) &&
		    strcmp(*word, "/dev/stdout") != 0 && strcmp(*word, "/dev/stderr") != 0)
			return *word;
	return nullptr;
}

static int announce_two_runs(const struct session *session)
{
	const char *stream = find_stream(session->request->command);

	if (stream)
		return error_set(
			session->error, -ESPIPE,
			"L2 and L3 together take two runs of the command, and %s cannot be read twice\n"
			"  give it a file, or </dev/null; or leave out a level: -e instructions,L1D-misses,L2-misses",
			stream);
	session->simulation->say(
		session->simulation->context,
		"the command will run twice, since callgrind simulates either L2 or L3");
	return 0;
}

static int run_once(struct session *session, enum cache_level last_level, struct tally *tally,
		    struct snapshot *snapshot)
{
	const struct callgrind_options options = {.command = session->request->command,
						  .geometry = &session->geometry,
						  .last_level = last_level,
						  .regions = &session->regions,
						  .attribution = session->attribution,
						  .take = tally_add,
						  .context = tally,
						  .say = session->simulation->say,
						  .say_context = session->simulation->context};
	struct callgrind_outcome outcome;
	int status;

	if (session->input_offset >= 0)
		lseek(STDIN_FILENO, session->input_offset, SEEK_SET);
	status = callgrind_run(&options, &outcome, session->error)
			 ?: tally_finish(tally, outcome.pid);
	if (status)
		return status;
	session->was_interrupted |= outcome.was_interrupted;
	if (*session->exit_status <= 0)
		*session->exit_status = launch_exit_status(outcome.wait_status);
	if (WIFSIGNALED(outcome.wait_status) && !snapshot->killed_by)
		status = snapshot_set_signal(snapshot, WTERMSIG(outcome.wait_status));
	else if (!tally->processes.count)
		return error_set(session->error, -ENOEXEC, "valgrind could not run %s%s%s",
				 options.command[0], *outcome.complaint ? ": " : "",
				 outcome.complaint);
	if (!status && *outcome.complaint)
		status = snapshot_add_note(snapshot, "Valgrind's log says: %s", outcome.complaint);
	return status
		?: snapshot_add_loss(snapshot, "a dump of callgrind's could not be read", outcome.lost_dumps)
		?: snapshot_add_loss(snapshot, "a process ended without its last figures, as by SIGKILL, or still runs", outcome.lost_processes);
}

static int run_again(struct session *session, struct tally *tally, struct snapshot *snapshot)
{
	bool had_succeeded = !*session->exit_status;
	int status = run_once(session, CACHE_L3, tally, snapshot);

	if (status || !had_succeeded || !*session->exit_status)
		return status;
	return snapshot_add_note(
		snapshot,
		"The command succeeded in its first run, and ended with status %d in its second.",
		*session->exit_status);
}

/* A toggle goes by name, so it cannot keep to one FILE. */
static enum attribution choose_attribution(const struct session *session)
{
	if (simulated_regions_are_one_function(&session->regions) &&
	    !session->request->regions.items->file &&
	    session->request->regions.items->kind == REGION_FUNCTION &&
	    !region_spec_is_symbol_glob(session->request->regions.items))
		return ATTRIBUTION_TOGGLE;
	return session->regions.has_functions ? ATTRIBUTION_STACKS : ATTRIBUTION_NONE;
}

static int measure(struct session *session, bool is_first)
{
	CLEANUP(snapshot_free) struct snapshot snapshot = {};
	CLEANUP(tally_free) struct tally first = {.regions = &session->regions};
	CLEANUP(tally_free) struct tally second = {.regions = &session->regions};
	const struct simulation *simulation = session->simulation;
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
	int status = describe(session, &snapshot);

	if (!status && is_first && session->has_two_runs)
		status = announce_two_runs(session);
	if (!status && session->request->profile) {
		if (is_first)
			session->attribution = choose_attribution(session);
		first.is_toggled = session->attribution == ATTRIBUTION_TOGGLE;
		first.profile = &snapshot.profile;
		first.profile_kinds = session->events[snapshot.events.count - 1].kinds;
	}
	status = status ?: run_once(session, session->first_level, &first, &snapshot);
	if (!status && !snapshot.killed_by)
		status = simulated_regions_check(&session->regions, session->error);
	if (!status && session->has_two_runs && !snapshot.killed_by && !session->was_interrupted)
		status = run_again(session, &second, &snapshot);
	snapshot.elapsed_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;
	return status
		?: rows_add(&snapshot, session->events, &first, session->has_two_runs ? &second : nullptr)
		?: snapshot_group(&snapshot, session->request->by)
		?: simulation->deliver(simulation->context, &snapshot, session->error);
}

static int prepare(struct session *session)
{
	const char *refusal = simulate_refusal(session->request);
	const char *caches = session->simulation->caches;
	AUTO_FREE char *valgrind = linked_find_file("valgrind");
	struct error *error = session->error;

	if (refusal)
		return error_set(error, -EINVAL, "%s", refusal);
	if (!valgrind || access(valgrind, X_OK) || strcmp(basename(valgrind), "valgrind") != 0)
		return error_set(error, -ENOENT,
				 "--simulate needs valgrind, which is not in PATH\n"
				 "  its package is valgrind: sudo apt install valgrind");
	return (caches ? geometry_parse(caches, &session->geometry, error)
		       : geometry_read(GEOMETRY_OF_THIS_CPU, &session->geometry, error))
		       ?: simulated_regions_begin(&session->regions, session->request, error);
}

int simulate_run(const struct simulation *simulation, int *exit_status, struct error *error)
{
	struct session session = {.simulation = simulation,
				  .request = simulation->request,
				  .input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR),
				  .exit_status = exit_status,
				  .error = error};
	int status = prepare(&session);

	*exit_status = -1;
	for (unsigned run = 0; !status && run <= session.request->repeats && *exit_status <= 0 &&
			       !session.was_interrupted;
	     run++)
		status = measure(&session, !run);
	if (status && *exit_status != EXIT_NOT_FOUND && *exit_status != EXIT_NOT_EXECUTABLE)
		*exit_status = -1;
	simulated_regions_free(&session.regions);
	free(session.events);
	return status;
}
