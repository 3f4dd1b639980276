/* The subcommands. Each gets "regionstat NAME" as argv[0], and returns the exit status. */
#pragma once

enum {
	EXIT_ERROR = 2
};

int stat_command(int argc, char **argv);
int serve_command(int argc, char **argv);
int top_command(int argc, char **argv);
int profile_command(int argc, char **argv);
int list_regions_command(int argc, char **argv);
int list_events_command(int argc, char **argv);
int doctor_command(int argc, char **argv);
int report_command(int argc, char **argv);
int diff_command(int argc, char **argv);

/* The exit status for an error, which differs if the arguments hold a COMMAND. */
int stat_error_status(int argc, char *const *argv);
