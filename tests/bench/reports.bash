# shellcheck shell=bash
# Reading, merging and writing saved results, from small to large.

# big_result REGIONS THREADS [RUNS]: a result with a row for each region in each thread.
big_result() {
	jq -c '.by = "thread" | (.processes[0], .regions[0]) += {tid: "@T"}
		| .regions[0] += {name: "ns::Table<int>::put_@R(int)", calls: "@N",
			callers: [{name: "ns::Table<int>::put_@P(int)", calls: 50}]}
		| del(.processes, .regions), .processes[0], .regions[0]' \
		"$HERE/../e2e/saved/0.1/touch.json" |
		perl -e '
		my ($regions, $threads, $runs) = @ARGV;
		chomp(my ($head, $process, $region) = <STDIN>);
		chop $head;
		s/%/%%/g, s/"\@T"/%1\$d/, s/"\@N"/%2\$d/, s/\@R/%3\$d/, s/\@P/%4\$d/ for $process, $region;
		for (1 .. $runs) {
			print "$head,\"processes\":[", join(",", map { sprintf $process, $_ } 1 .. $threads);
			print "],\"regions\":[";
			for my $r (1 .. $regions) {
				printf(($r + $_ > 2 ? "," : "") . $region, $_, 50 + ($r * $_) % 97, $r, $r / 2)
					for 1 .. $threads;
			}
			print "]}\n";
		}' "$1" "$2" "${3:-1}"
}

# spent KEY COMMAND...: samples KEY_ms of CPU time, and KEY_mb.
spent() {
	local TIMEFORMAT='%3U %3S' user system
	{ time /usr/bin/time -o memory -f %M "${@:2}" >/dev/null; } 2>clock
	read -r user system <clock
	sample "$1_ms" "$((10#${user/./} + 10#${system/./}))"
	sample "$1_mb" "$(($(<memory) * 1024))e-6"
}

bench_reports() {
	local -A shapes=([one]='1 1' [regions]='10000 1' [threads]='1 10000' [runs]='1 1 10000'
		[rows]='1000 100')
	local shape job jobs=(table json csv markdown html diff)
	echo "report in each format, and diff, beside $(jq --version) merely parsing the file"
	for shape in "${!shapes[@]}"; do
		# shellcheck disable=SC2086
		big_result ${shapes[$shape]} >"$shape.json"
	done
	once() {
		local file=${1%_*}.json
		case ${1#*_} in
		jq) spent "$1" jq empty "$file" ;;
		diff) spent "$1" "$BUILD/regionstat" diff "$file" one.json ;;
		*) spent "$1" "$BUILD/regionstat" report "$file" --format "${1#*_}" ;;
		esac
	}
	rounds 1 once {one,regions,threads,runs,rows}_{jq,table,json,csv,markdown,html,diff}
	show "one row, table, ms" .one_table_ms
	for shape in regions threads runs; do
		for job in "${jobs[@]}"; do
			show "10,000 $shape, $job, ms" ".${shape}_${job}_ms"
		done
	done
	for job in "${jobs[@]}"; do
		show "100,000 rows, $job, ms" ".rows_${job}_ms"
		show "  for each row, against 10,000 regions" \
			".rows_${job}_ms / .regions_${job}_ms / 10" '<= 1.5'
	done
	show "100,000 rows, table / jq, time" '.rows_table_ms / .rows_jq_ms' '<= 1'
	show "100,000 rows, table / jq, memory" '.rows_table_mb / .rows_jq_mb' '<= 0.5'
}
