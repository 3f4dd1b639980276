# shellcheck shell=bash
# A private redis under pipelined load, by the server's CPU time for each operation.

MIXED_TESTS=set,get,incr,lpush,lpop,sadd,hset,zadd
SIX_COMMANDS=set,get,lpush,sadd,zadd,hset
SIX_FUNCTIONS=({set,get,lpush,sadd,zadd,hset}Command)

server_cpu_ns() { cut -d ' ' -f 1 "/proc/${PID[${1:-redis}]}/schedstat"; }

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
	local operations=600000
	echo "six commands, most of which end in tail jumps, every call measured"
	once() {
		# shellcheck disable=SC2034
		local OPTIONS=(--returns "$1")
		redis_under "$([[ $1 == none ]] && echo none || echo regionstat)" "$1" "$SIX_COMMANDS" "$operations" \
			"${SIX_FUNCTIONS[@]}"
		[[ $1 != exits ]] || sample untimed "$(jq '.lost | add // 0' result.json)"
	}
	rounds 5 once none exits hook
	show "--returns exits, ns added to a call" '.exits - .none' '<= 3000'
	show "  % of the calls that were not timed" "100 * .untimed / $operations"
	show "--returns hook, ns added to a call" '.hook - .none'
}

# six_commands SOCKET: one after another, on growing keys.
six_commands() {
	redis-benchmark -s "$1" -t "$SIX_COMMANDS" -P 16 -r 1000000 -n $((50000 * RUN_SECONDS)) >/dev/null
}

# An unobserved twin shares the server's CPU and gets the same load, so the machine's drift cancels.
bench_redis_default() {
	local tool
	echo "six commands under the default budget, by CPU time beside a twin server"
	cp -L "$(command -v redis-server)" twin-server
	once() {
		local before twin_before
		start_redis
		spawn twin ./twin-server --port 0 --unixsocket twin.sock --save '' --appendonly no
		eventually test -S twin.sock
		taskset -apc 0 "${PID[redis]}" >/dev/null
		taskset -apc 0 "${PID[twin]}" >/dev/null
		"observe_with_$1" "${PID[redis]}" "$PWD/redis-server" "${SIX_FUNCTIONS[@]}"
		before=$(server_cpu_ns) twin_before=$(server_cpu_ns twin)
		spawn clients six_commands twin.sock
		six_commands redis.sock
		finish clients
		sample "$1" $((10000 * ($(server_cpu_ns twin) - twin_before) / ($(server_cpu_ns) - before)))e-2
		stop_observing
		stop redis TERM
		stop twin TERM
	}
	rounds 10 once none budget "${PEERS[@]}"
	show "unobserved, % of the twin's speed" .none
	show "regionstat, % of the twin's speed" .budget '>= 98'
	for tool in "${PEERS[@]}"; do
		show "$tool, % of the twin's speed" ".$tool"
	done
}

# The peers are absent: funclatency needs a process for each function, and bpftrace needs minutes to detach.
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
