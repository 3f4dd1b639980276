# shellcheck shell=bash
# The agent: idle, and under scrapes.

source "$HERE/../e2e/serve.bash"

# family NAME: the process and its children.
family() { echo "${PID[$1]}" && { pgrep -P "${PID[$1]}" || :; }; }

# of_family NAME PATH: that path, a glob, in the /proc directory of each.
of_family() {
	local pid
	for pid in $(family "$1"); do compgen -G "/proc/$pid/$2"; done
}

# shellcheck disable=SC2016
cpu_ns() { of_family "$1" 'task/*/schedstat' | xargs awk '{ sum += $1 } END { printf "%.0f\n", sum }'; }

# Resident pages, those of a file once however many of the family map it, and the BPF maps.
memory_mb() {
	# shellcheck disable=SC2016
	{ of_family "$1" smaps && of_family "$1" 'fdinfo/*'; } | xargs cat 2>/dev/null | awk '
		/^[0-9a-f]+-[0-9a-f]+ / { place = $3 $6 }
		$1 == "Rss:" { rss = $2 }
		$1 == "Anonymous:" && place !~ /bpf-map/ {
			kb += $2
			if (rss - $2 > files[place]) files[place] = rss - $2
		}
		$1 == "memlock:" { kb += $2 / 1024 }
		END { for (place in files) kb += files[place]; print kb * 1024e-6 }' || :
}

map_entries() {
	local id
	# shellcheck disable=SC2016
	for id in $(of_family "$1" 'fdinfo/*' | xargs cat 2>/dev/null |
		awk '$1 == "map_type:" { type = $2 } $1 == "map_id:" && type == 1 { print $2 }'); do
		bpftool -j map dump id "$id" | jq length
	done | jq -s add
}

# start_yardstick OPTION...: node_exporter, as "node".
start_yardstick() {
	spawn node prometheus-node-exporter --web.listen-address 127.0.0.1:0 --no-collector.systemd "$@"
	await_listening node
}

yardstick_version() { prometheus-node-exporter --version 2>&1 | awk 'NR == 1 { print "node_exporter", $3 }'; }

# start_brood: a private copy of tests/programs/brood.c, with the name in $BROOD.
start_brood() {
	BROOD=brood$$
	[[ -e $BROOD ]] || cp "$BUILD/tests/programs/brood" "$BROOD"
	[[ -p brood.out ]] || { mkfifo brood.out && exec {FROM_BROOD}<>brood.out; }
	spawn brood "./$BROOD"
	read -r -t "$PATIENCE" -u "$FROM_BROOD"
}

tell_brood() {
	echo "$*" >&"${TO[brood]}"
	read -r -t "$PATIENCE" -u "$FROM_BROOD"
}

bench_idle() {
	local i name began
	local -A before
	echo "serve on idle redis with '*Command', scraped every 15 s, beside $(yardstick_version)"
	for i in {0..10}; do
		cp -L "$(command -v redis-server)" "redis-server-$i"
		spawn "redis$i" "./redis-server-$i" --port 0 --unixsocket "$i.sock" --save ''
		eventually test -S "$i.sock"
		printf '[%s]\npid = %s\nregion = *Command\n' "$i" "${PID[redis$i]}" >>"$((i > 0)).ini"
	done
	serve one --config 0.ini
	serve ten --config 1.ini
	start_yardstick
	for i in {0..10}; do
		redis-benchmark -s "$i.sock" -n 2 -c 1 >/dev/null
	done
	sleep 2
	for name in one ten node; do scrape "$name"; done
	once() {
		began=${EPOCHREALTIME/./}
		for name in one ten node; do before[$name]=$(cpu_ns "$name"); done
		sleep 15
		for name in one ten node; do
			scrape "$name"
			sample "${name}_ns" $(($(cpu_ns "$name") - ${before[$name]}))
			sample "${name}_mb" "$(memory_mb "$name")"
		done
		sample elapsed_us $((${EPOCHREALTIME/./} - began))
	}
	rounds 3 once all
	kill_spawned
	show "one target, % of a CPU" '.one_ns / .elapsed_us / 10' '< 0.2'
	show "ten targets, % of a CPU" '.ten_ns / .elapsed_us / 10'
	show "node_exporter, % of a CPU" '.node_ns / .elapsed_us / 10'
	show "one target, MB with maps" .one_mb '< 25'
	show "ten targets, MB with maps" .ten_mb
	show "node_exporter, MB" .node_mb
}

bench_scrape() {
	local series per_region=61
	echo "a scrape, beside $(yardstick_version) with the same series in a text file"
	mkdir -p textfiles
	for series in 10000 100000; do
		start_brood
		serve agent --comm "$BROOD" -r keyed --split arg0 --overhead off --max-series 200000
		tell_brood keys $((series / per_region + 1))
		scrape
		cp metrics textfiles/same.prom
		start_yardstick --collector.disable-defaults --collector.textfile \
			--collector.textfile.directory textfiles
		once() {
			tell_brood keys $((series / per_region + 1))
			sample "$1_s" "$(fetch --fail -o metrics -w '%{time_total}' "${URL[$1]}/metrics")"
			sample "$1_series" "$(grep -c ^regionstat metrics)"
			sample "$1_mb" "$(memory_mb "$1")"
		}
		rounds 9 once agent node
		kill_spawned
		show "series" .agent_series ">= $series"
		show "  regionstat, ms" '.agent_s * 1000' "$( ((series > 10000)) || echo '< 100')"
		show "  node_exporter, ms" '.node_s * 1000'
		show "  regionstat, MB with maps" .agent_mb
		show "  node_exporter, MB" .node_mb
	done
}
