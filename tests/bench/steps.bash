# shellcheck shell=bash
# The share of real calls that need no single step. callgrind says how often each instruction runs.

CALLGRIND=(valgrind -q --tool=callgrind --dump-instr=yes --dump-line=no --compress-pos=no
	--compress-strings=no --callgrind-out-file=callgrind.out)

# executions FILE: lines of an address in it and how often that ran.
executions() {
	awk -v file="ob=$(realpath "$1")" '
		/^ob=/ { is_ours = $0 == file }
		/^calls=/ { getline; next }
		/^0x/ && is_ours { runs[$1] += $2 }
		END { for (address in runs) print address, runs[address] }' callgrind.out
}

# show_steps FILE PROGRAM: for its 300 most called exported functions.
show_steps() {
	local regions
	executions "$1" >runs
	mapfile -t regions < <(nm -D --defined-only "$1" |
		awk 'NR == FNR { runs[$1] = $2; next }
			$2 ~ /[TW]/ && sub(/^0*/, "0x", $1) && runs[$1] { print runs[$1], $1 }' runs - |
		sort -u | sort -rn | awk -v file="$1" 'NR <= 300 { print "-r" file ":" $2 }')
	"$BUILD/regionstat" stat --dry-run --overhead 2% "${regions[@]}" -- "$2" >plan
	# A caller that has yet to turn up counts as one that needs a step.
	awk 'NR == FNR { runs[$1] = $2; next }
		FNR == 1 || /^rival at / { next }
		/turn up/ { is_open[$1] }
		{ calls[$1] = runs[$1] }
		/ refused / { stepped[$1] = runs[$1]; next }
		/ single-steps / { stepped[$1] += runs[$3] }
		/ (entry|call site) .* single-steps / { at_entry += runs[$3] }
		/ tail jump / { jumps[$1] += runs[$3] }
		{ hits += !seen[$1, $3]++ * runs[$3] }
		END {
			for (name in calls) {
				steps = stepped[name] + (name in is_open) * jumps[name]
				all += calls[name]
				if (steps < calls[name])
					free += calls[name] - steps
			}
			printf "{\"round\": 0, \"free\": %f, \"entry\": %f, \"hits\": %f}\n",
				100 * free / all, 100 * at_entry / all, hits / all
		}' runs plan >samples
	show "${1##*/}: % of calls with no single step" .free '>= 80'
	show "  % with one at the entry" .entry
	show "  hits for each call" .hits
}

postgres_statements() {
	local i
	echo 'create table t (a int primary key, b int);'
	echo 'insert into t select i, 0 from generate_series(1, 2000) i;'
	for i in {1..1000}; do
		echo "update t set b = b + 1 where a = $i;"
		echo "select b from t where a = $i;"
	done
}

bench_steps() {
	local postgres nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)
	echo "calls that need no single step, by default"
	cp -L "$(command -v redis-server)" .
	spawn redis "${CALLGRIND[@]}" ./redis-server --port 0 --unixsocket redis.sock --save ''
	eventually test -S redis.sock
	redis-benchmark -s redis.sock -t set,get,lpush,sadd,zadd,hset -P 16 -r 1000000 -n 10000 >/dev/null
	stop redis TERM
	show_steps ./redis-server ./redis-server

	postgres=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
	rm callgrind.out
	chmod 777 .
	"${nobody[@]}" "$postgres/initdb" --no-sync -A trust -D data >/dev/null
	postgres_statements |
		"${nobody[@]}" "${CALLGRIND[@]}" "$postgres/postgres" --single -F -D data postgres &>/dev/null
	show_steps "$postgres/postgres" "$postgres/postgres"

	rm callgrind.out
	"${CALLGRIND[@]}" apt-cache depends --recurse --important bash >/dev/null
	show_steps "$(library_of apt-cache '^libapt-pkg')" apt-cache
}
