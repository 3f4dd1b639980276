# shellcheck shell=bash
# What a parent of short children loses under the default budget.

SPAWN_MS=3000

# start_spawner NAME: a private copy of tests/programs/spawns.c. All of them share one CPU.
start_spawner() {
	[[ -e $1 ]] || cp "$BUILD/tests/programs/spawns" "$1"
	spawn "$1" taskset -c "$(($(nproc) - 1))" "./$1"
	eventually says "$1" out .
}

has_answered() { (($(wc -l <"$1.out") > 1)); }

# watch_spawner HOW PID REGION
watch_spawner() {
	case $1 in
	none) ;;
	pid) attach -p "$2" -r "$3" -o result.json ;;
	comm) attach --comm "spawner$$" -r "$3" -o result.json ;;
	all) attach -a -r "$PWD/spawner$$:$3" -o result.json ;;
	serve) serve tool --comm "spawner$$" -r "$3" ;;
	esac
}

# spawn_under WAY,HOW,REGION: an unprobed twin shares the target's CPU, and so meets the same
# noise. The budget is a share of one CPU, so the loss is given as that too.
spawn_under() {
	local way how region jobs ns twin_jobs twin_ns lost_ns name=spawner$$
	IFS=, read -r way how region <<<"$1"
	start_spawner "$name"
	start_spawner twin
	watch_spawner "$how" "${PID[$name]}" "$region"
	echo "$way $SPAWN_MS" >&"${TO[$name]}"
	echo "$way $SPAWN_MS" >&"${TO[twin]}"
	sleep $((SPAWN_MS / 1000))
	eventually has_answered "$name"
	eventually has_answered twin
	stop_observing
	kill_spawned
	read -r jobs ns < <(tail -n 1 "$name.out")
	read -r twin_jobs twin_ns < <(tail -n 1 twin.out)
	lost_ns=$((ns - jobs * twin_ns / twin_jobs))
	sample "$1" "$((lost_ns / SPAWN_MS))e-4"
	sample "$1 each" "$((lost_ns / jobs))e-3"
}

show_spawns() {
	local each
	rounds 3 spawn_under "$@"
	for each; do
		show "${each//,/ }: % of a CPU" ".[\"$each\"]" "$([[ $each == *none ]] || echo '<= 2')"
		show "  us for each job" ".[\"$each each\"]"
	done
}

bench_spawns() {
	echo "what a parent of short jobs loses, with 1 or 1,000 functions probed"
	show_spawns exec,none {exec,fork,thread,mmap},pid,job_{000,\*}
}

bench_spawns_targets() {
	echo "what a parent of short children loses, by how it is selected"
	show_spawns exec,{comm,all,serve},job_{000,\*}
}
