regionstat(1)

# NAME

regionstat - perf stat for one function or marked region

# SYNOPSIS

*regionstat stat* [_OPTION_...] [*--* _COMMAND_...]++
*regionstat profile* [_OPTION_...] [*--* _COMMAND_...]++
*regionstat top* [_OPTION_...]++
*regionstat serve* [_OPTION_...]++
*regionstat list regions* _FILE_|*-p* _PID_ [_PATTERN_]++
*regionstat list events* [_PATTERN_]++
*regionstat report* [_OPTION_...] _FILE_...++
*regionstat diff* [_OPTION_...] _BEFORE_ _AFTER_++
*regionstat doctor*

# DESCRIPTION

*regionstat* counts time, page faults, context switches, block I/O and hardware events inside
chosen regions of a program: functions, source lines, or the span between two markers. The program
need not be changed or restarted. The counts are added up in the kernel, by BPF programs on uprobes.

Measuring needs root, and Linux 6.1 or later with BTF, on x86-64 or arm64. *--simulate* needs only
valgrind.

# COMMANDS

*stat*
	Count events for each process and region, and print a summary. Ctrl-C and SIGTERM print the
	result so far.

*profile*
	Show which functions, stacks and memory cause one event, inside the regions or in whole
	processes.

*top*
	Show the counts of *stat* live, on a screen. The target is the whole host unless one is given.
	Press *h* there for the keys.

*serve*
	Count for ever, and serve Prometheus metrics at /metrics. SIGHUP reloads the configuration.

*list regions*
	List the functions and probes of a file or a process, as *-r* takes them.

*list events*
	List the events, and whether each works on this host.

*report*
	Show saved JSON results in any format, and merge several. Needs no privilege.

*diff*
	Compare two saved results, region by region and for each call. With three or more runs on each
	side, it tells a change from noise. Needs no privilege.

*doctor*
	Say what this host can measure, and how to fix what it cannot.

# OPTIONS

The commands that take an option follow it, in parentheses. Every command takes *--help* and
*--usage*, and *regionstat --version* prints the version.

## Targets

A target is _COMMAND_, or what these options select. All its threads and children count, through
fork and exec.

*-p*, *--pid* _PID_[,_PID_] (stat, profile, top, serve, list regions)
	Running processes. *list regions* takes one.

*-a*, *--all* (stat, profile, top, serve)
	The whole host.

*--comm* _NAME_ (stat, profile, top, serve)
	Processes with this name, now or later.

*--cgroup* _PATH_ (stat, profile, top, serve)
	A cgroup of the v2 tree.

*--unit* _NAME_ (stat, profile, top, serve)
	A systemd unit.

*--container* _ID_ (stat, profile, top, serve)
	A container, by the start of its ID.

*--user* _NAME_ (stat, profile, top)
	Run _COMMAND_ as this user.

## What to count

*-r*, *--region* [_FILE_:]_WHAT_ (stat, profile, top, serve)
	A region; see *REGIONS*. Repeatable.

*-e*, *--event* [+]_LIST_ (stat, profile, top, serve)
	These events instead of the default ones, or with + as well; see *EVENTS*. *profile* takes one:
	page-faults (the default), minor-faults, major-faults, off-cpu-time, cpu-clock, a hardware
	event, or resident-growth: the bytes first touched during the run and still resident at its end.

*--split* argN[:str|:sql] (stat, top, serve)
	A row for each value of an argument, counting from arg0. With :str it points to a string.
	With :sql it points to an SQL statement, whose literals are folded into ?.

*--slowest* _N_ (stat, top)
	Keep each region's _N_ slowest calls, up to 100, each with its own counts.

*-c*, *--period* _N_ (profile)
	Take a stack for every _N_ events; for cpu-clock, every _N_ ns.

*-F*, *--frequency* _HZ_ (profile)
	Stacks a second, for cpu-clock and hardware events. The default is 997.

*--kernel* (profile)
	Put the kernel's frames on top of each stack. Their names end in \_[k].

*-d*, *--duration* _TIME_ (stat, profile, top)
	Stop after this long: 500ms, 10s, 5m, 1h.

*-I*, *--interval* _TIME_ (stat, top)
	Show what each interval adds. A bare number is in ms.

*--repeat* _N_ (stat)
	Run _COMMAND_, or measure for *-d*, _N_ times, and show the mean and spread.

*--simulate* (stat, profile)
	Run _COMMAND_ under *valgrind*(1)'s callgrind, for simulated instructions, branches, and cache
	accesses and misses. It needs no PMU and no root, and gives no times. Regions are functions and
	pairs of functions. L2 and L3 together, as in *stat*'s default events, run _COMMAND_ twice.

*--caches* _LEVELS_ (stat, profile)
	Simulate these caches instead of this CPU's, as in L1D=32K:8,L2=1M:16,L3=32M:16: each level's
	size and ways. L1I is like L1D unless it is given, and line=_BYTES_ replaces 64.

## Safety

*--overhead* _PERCENT_|off (stat, profile, top, serve)
	The most that the target may lose; see *OVERHEAD*. The default is off with _COMMAND_, 1% for
	*serve*, and otherwise 2%.

*--returns* auto|exits|hook (stat, profile, top, serve)
	Whether a uretprobe may replace a return address. Under a budget it never does. Without one,
	auto allows it where that is proven safe, exits nowhere, and hook on your word: it is cheaper,
	but harms a program that throws through the call, switches stacks or reads its own.

*--markers* exact|light|off (stat, top, serve)
	Measure markers by uprobe (the default), without a trap for each call, or only where *-r* names
	them. *serve* measures markers only if this option or *-r* asks for them.

*--dry-run* (stat, profile, top)
	Show each probe, why it is there and what it costs, and attach none.

## Output

*-o*, *--output* _FILE_ (stat, profile, report, diff)
	Write to _FILE_, in the format of its extension. Without it the result goes to stdout, or to
	stderr when there is a _COMMAND_.

*--format* _FORMAT_ (stat, profile, report, diff)
	table, json, csv, markdown or html; for a profile also folded, svg or pprof.

*--by* process|thread|comm|region|cgroup (stat, top, report)
	What a row is. The default is process; *report* merges several runs by region.

*--sort* _EVENT_ (stat, top, report)
	Order rows by an event, calls or name.

*--fail-over* _EVENT_=_PERCENT_ (diff)
	Exit with 1 if _EVENT_, or calls, p50 or p99, rose by more in any region. An event that is
	missing on either side is an error. Repeatable.

## The server

*-c*, *--config* _FILE_ (serve)
	An INI file. Its keys are the long options, and each target has a [_NAME_] section.

*--check* (serve)
	Validate the settings, and exit.

*--listen* _HOST_:_PORT_ (serve)
	The default is 127.0.0.1:9780. :_PORT_ is every interface.

*--labels* [+]_LIST_ (serve)
	Any of comm, unit, container and pod (the default four), cgroup and pid; or none.

*--max-series* _N_ (serve)
	Series past _N_ are summed under overflow="true". The default is 20000.

*--expire* _TIME_ (serve)
	Drop a series that is idle for this long. The default is 1h.

# REGIONS

_FILE_ is a path, or the name of a mapped file, such as libz. Without it, the executable and its
libraries are searched. Quote _WHAT_ against the shell.

auto
	The functions that account for most of the target's CPU time, waits and faults, chosen from its
	stacks. A launched command then has a budget by default, and its calls are lower bounds.

parse_line, '\*Command', db::Table::put, main.handle
	Each matching function of C, C++, Rust or Go, from entry to return.

start_profiling..end_profiling
	From a call of one function to a call of another, on one thread.

usdt:[_PROVIDER_:]_BEGIN_.._END_
	From one USDT probe to another.

marker:_NAME_
	A region that is marked in the source with regionstat.h. With no *-r*, *stat* measures all the
	target's markers.

py:_NAME_
	Each matching function of CPython 3.11 or later, by its qualified name, with or without its
	module. Its totals come from stacks, with no calls or latency.

jit:_NAME_
	Each matching function in /tmp/perf-_PID_.map, as OpenJDK and Node write it. Its totals come
	from stacks, with no calls or latency.

parse.c:120..160
	Those source lines. Needs DWARF.

0x1234
	The function at that ELF address.

# EVENTS

Names, and the suffixes :u and :k, are those of *perf*(1). Raw codes, libpfm4's names and PAPI's
presets work too. An event that the host lacks is reported as unavailable, and the rest still run.
These sets can stand in _LIST_; the default events are in bold.

time
	*wall-time* (always on), *cpu-time*, *off-cpu-time*, runqueue-time, tsc

waits
	off-cpu-time and its parts: lock-wait-time, disk-wait-time, poll-wait-time, sleep-time,
	runqueue-time, other-wait-time

faults
	*minor-faults*, *major-faults*, page-faults, *page-faults:u*, *page-faults:k*, fault-time

sched
	*voluntary-switches*, *involuntary-switches*, context-switches, cpu-migrations

io
	*read-bytes*, *write-bytes*

cpu
	*cycles*, *instructions*, *cache-misses*, branches, branch-misses

cache
	Accesses and misses of L1D, L2 and L3

# THE NUMBERS

calls
	Entries into the region, recursive ones too.

total
	What a thread used while a call of the region was open. Recursion is not counted twice.

self
	The total, less what measured regions inside it used.

abandoned, open
	Calls that left by exception or longjmp; calls still running at the end. Figures for each call
	are over the completed calls alone.

untimed
	Calls that were counted, and whose end could not be seen.

coverage
	The share of the calls that was observed.

In a table, ± gives the error at 95%, ~ marks an estimate with none shown, < an upper limit,
>= a lower bound, and ? what could not be measured.

# OVERHEAD

Each call of a probed function traps into the kernel; *regionstat doctor* measures what that costs
on this host. The cost is taken out of the times that are shown, but the target still pays it. Under
*--overhead*, regions that are called too often for the budget are probed for only part of the time,
and their totals become estimates. The budget is a share of the target's CPU time, or of one CPU if
it uses less.

# EXIT STATUS

0 for success, 1 when *diff --fail-over* is crossed, and 2 for an error.

With _COMMAND_: its status, or 128 plus the signal that ended it; 126 if it cannot be run, 127 if it
is not found, and 125 for an error of *regionstat*.

A limit on open files or address space that is too low is an error, and its message names *ulimit -n*
or *ulimit -v*.

# ENVIRONMENT

*COLUMNS*
	The width of a table that is not written to a terminal.

*NO_COLOR*
	Makes *top* use no color.

*DEBUGINFOD_URLS*
	Servers to ask for debug files. None is asked unless this is set.

*REGIONSTAT_DEBUG*
	Shows the logs of libbpf and the kernel's verifier.

*REGIONSTAT_OUTPUT*, *REGIONSTAT_EVENTS*
	Make a program that is linked with -lregionstat measure its own markers, with no privilege: the
	file for the result (- for stderr), and a list as for *-e*.

# FILES

/etc/regionstat/serve.ini
	What regionstat.service measures. The unit is off until *systemctl enable --now regionstat*.

/usr/share/doc/regionstat
	The tutorial and the reference, and examples for Prometheus, Grafana and Kubernetes.

# EXAMPLES

One function of a command:

```
regionstat stat -r parse_line -- ./app input.txt
```

Which of a running server's commands fault most, and where one of them does:

```
regionstat stat -p 812 -r '*Command' -d 10s --sort minor-faults
regionstat profile -p 812 -r setCommand -d 10s -o faults.svg
```

A row for each SQL statement, and the ten slowest:

```
regionstat stat --unit postgresql --split arg0:sql --slowest 10 \\
    -r usdt:query__start..query__done
```

Fail a build whose parser faults 10% more:

```
regionstat stat -r parse_line --repeat 5 -o new.json -- ./app
regionstat diff old.json new.json --fail-over minor-faults=10%
```

# SEE ALSO

*perf-stat*(1), *getrusage*(2), *perf_event_open*(2), *bpftrace*(8)
