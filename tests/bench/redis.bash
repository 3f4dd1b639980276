# shellcheck shell=bash
# A private redis under pipelined load, by the server's CPU time for each operation.

MIXED_TESTS=set,get,incr,lpush,lpop,sadd,hset,zadd

server_cpu_ns() { cut -d ' ' -f 1 "/proc/${PID[redis]}/schedstat"; }

# redis_under TOOL KEY TESTS OPERATIONS FUNCTION...: the operations are shared among the tests.
redis_under() {
	local before commas=${3//[^,]/}
	start_redis
	"observe_with_$1" "${PID[redis]}" "$PWD/redis-server" "${@:5}"
	before=$(server_cpu_ns)
	redis-benchmark -s redis.sock -P 32 -r 100000000 -t "$3" -n $(($4 / (${#commas} + 1))) >/dev/null
	sample "$2" $((($(server_cpu_ns) - before) / $4))
	stop_observing
	stop redis TERM
}

bench_redis() {
	local tool
	echo "setCommand under redis-benchmark -P 32, every call measured"
	once() {
		local OPTIONS=()
		[[ $1 != hook ]] || OPTIONS=(--returns hook)
		redis_under "${1/hook/regionstat}" "$1" set 800000 setCommand
	}
	rounds 5 once none regionstat hook "${PEERS[@]}"
	show "unprobed, ns for each operation" .none
	for tool in regionstat hook "${PEERS[@]}"; do
		show "$tool, % of unprobed speed" "100 * .none / .$tool"
	done
	show "regionstat / funclatency" "$(added_ratio regionstat funclatency)"
	show "--returns hook / funclatency" "$(added_ratio hook funclatency)" '<= 1'
}

bench_redis_commands() {
	local tests=set,get,lpush,sadd,zadd,hset operations=600000
	echo "six commands, most of which end in tail jumps, every call measured"
	once() {
		# shellcheck disable=SC2034
		local OPTIONS=(--returns "$1")
		# shellcheck disable=SC2046,SC2086
		redis_under "$([[ $1 == none ]] && echo none || echo regionstat)" "$1" "$tests" "$operations" \
			$(printf '%sCommand ' ${tests//,/ })
		[[ $1 != exits ]] || sample untimed "$(jq '.lost | add // 0' result.json)"
	}
	rounds 5 once none exits hook
	show "--returns exits, ns added to a call" '.exits - .none' '<= 3000'
	show "  % of the calls that were not timed" "100 * .untimed / $operations"
	show "--returns hook, ns added to a call" '.hook - .none'
}

bench_redis_default() {
	local exact operations=6000000
	local faults='(.estimated // .) | .total["minor-faults"] / .calls'
	echo "the same under the default budget, while the keys grow"
	ROUND=0 redis_under regionstat exact set "$operations" setCommand
	exact=$(region setCommand "$faults")
	once() {
		redis_under "$1" "$1" set "$operations" setCommand
		[[ $1 == budget ]] || return 0
		sample faults "$(region setCommand "$faults")"
		sample calls "$(region setCommand .estimated.calls)"
	}
	rounds 7 once none budget
	show "% of unprobed speed" '100 * .none / .budget' '>= 97'
	show "error of the estimated calls, %" "100 * (.calls / $operations - 1) | fabs" '<= 15'
	show "error of the faults for each call, %" "100 * (.faults / $exact - 1) | fabs" '<= 10'
}

# The peers are absent: funclatency takes one function, and bpftrace needs minutes to detach.
bench_redis_many() {
	local hottest
	echo "many functions of redis at once, by default"
	ROUND=0 redis_under regionstat survey "$MIXED_TESTS" 4000 '*'
	mapfile -t hottest < <(jq -r '.regions | sort_by(-.calls)[:200][].name' result.json)
	once() {
		case $1 in
		none) redis_under none "$1" "$MIXED_TESTS" 3200000 ;;
		commands) redis_under budget "$1" "$MIXED_TESTS" 3200000 '*Command' ;;
		hottest) redis_under budget "$1" "$MIXED_TESTS" 3200000 "${hottest[@]}" ;;
		esac
	}
	rounds 5 once none commands hottest
	show "unprobed, ns for each operation" .none
	show "'*Command', % of unprobed speed" '100 * .none / .commands' '>= 95'
	show "the ${#hottest[@]} most called, % of unprobed speed" '100 * .none / .hottest' '>= 95'
}
