# shellcheck shell=bash
# Finding regions in large files, and placing their probes.

# library_of PROGRAM PATTERN
library_of() { ldd "$(command -v "$1")" | awk -v name="$2" '$1 ~ name { print $3 }'; }

bench_listing() {
	local small large
	small=$(library_of clang '^libstdc') large=$(library_of clang '^libLLVM')
	echo "list regions on ${large##*/}"
	once() {
		case $1 in
		large) timed "$1" "$BUILD/regionstat" list regions "$large" ;;
		small) timed "$1" "$BUILD/regionstat" list regions "$small" ;;
		nm) timed "$1" nm -DC --defined-only "$large" ;;
		esac
		sample "$1_lines" "$(wc -l <timed.log)"
	}
	rounds 5 once large small nm
	show "functions" .large_lines
	show "ms" .large_ms '< 1000'
	show "MB" .large_mb
	show "time: regionstat / nm -DC" '.large_ms / .nm_ms'
	show "time for each function, over that in libstdc++" \
		'.large_ms / .large_lines / (.small_ms / .small_lines)' '<= 1.5'
}

# Samples how the functions of the plan in timed.log fare.
sample_plan() {
	local all refused
	read -r all refused < <(awk '
		NR == 1 { width = index($0, "FILE") - 1; next }
		/^rival at / { next }
		{
			name = substr($0, 1, width)
			$0 = substr($0, width + 1)
			all += !seen[name]++
			refused += $2 == "refused"
		}
		END { print all, refused }' timed.log)
	sample all "$all"
	sample refused "$refused"
}

# plan_all FILE PROGRAM: a dry run probes and runs nothing.
plan_all() {
	local file=$1 program=$2
	once() {
		case $1 in
		base) timed "$1" "$BUILD/regionstat" stat --dry-run -r libc:getppid -- "$program" ;;
		plan)
			timed "$1" "$BUILD/regionstat" stat --dry-run -r "$file:*" -- "$program"
			sample_plan
			;;
		esac
	}
	rounds 3 once base plan
	show "$file: functions" .all
	show "  refused" .refused
	show "  ms to plan and print 1,000 functions" '(.plan_ms - .base_ms) / .all * 1000'
}

bench_planning() {
	echo "--dry-run on every exported function of a file"
	cp -L "$(command -v redis-server)" .
	plan_all redis-server ./redis-server
	plan_all postgres /usr/lib/postgresql/*/bin/postgres
	plan_all libapt-pkg apt-config
	plan_all libstdc++ apt-config
}
