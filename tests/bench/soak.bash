# shellcheck shell=bash
# The agent over a long run: 10 minutes, or SOAK_SECONDS.

# One of each: a scraper that is slow, one that hangs up, one that talks nonsense, one that stalls.
misbehave() {
	local door=/dev/tcp/127.0.0.1/${URL[agent]##*:} place=$(($1 % 50)) fd
	fetch --limit-rate 2k --max-time 5 "${URL[agent]}/metrics" &>/dev/null &
	printf 'GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n' >"$door"
	head -c 2000 /dev/urandom >"$door" 2>/dev/null || :
	fd=${STALLED[place]}
	[[ ! $fd ]] || exec {fd}>&-
	exec {fd}<>"$door"
	printf 'GET /metrics HTTP/1.1\r\n' >&"$fd"
	STALLED[place]=$fd
}

# Every other one changes the settings of the target "redis", and every third is refused.
soak_config() {
	printf '[brood]\ncomm = %s\nregion = brief\noverhead = off\n' "$BROOD"
	printf '[redis]\ncomm = %s\nregion = *Command\n' "$REDIS"
	(($1 % 2)) || echo 'event = +sched'
	(($1 % 3 != 2)) || echo 'not a setting'
}

# A package manager's upgrade: a new file under the old name.
upgrade() { cp "$1" upgraded && mv upgraded "$1"; }

# As start_redis, with a name that selects no other redis.
start_named_redis() {
	REDIS=redis-$$
	[[ -e $REDIS ]] || cp -L "$(command -v redis-server)" "$REDIS"
	spawn redis "./$REDIS" --port 0 --unixsocket redis.sock --save ''
	eventually test -S redis.sock
}

soak_disturb() {
	case $(($1 % 12)) in
	2)
		stop brood KILL 2>/dev/null || :
		upgrade "$BROOD"
		start_brood
		;;
	4)
		soak_config $(($1 / 12 + 1)) >soak.ini
		kill -HUP "${PID[agent]}"
		;;
	6)
		stop redis TERM
		upgrade "$REDIS"
		start_named_redis
		;;
	esac
}

bench_soak() {
	local seconds=${SOAK_SECONDS:-600} each=167 step began=$SECONDS faults=0 setbacks=0 growth
	STALLED=()
	echo "$seconds s of short processes, restarts, upgrades, reloads and bad scrapers"
	start_brood
	start_named_redis
	soak_config 0 >soak.ini
	serve agent --config soak.ini
	scrape
	: >history
	for ((step = 1; step <= seconds; step++)); do
		soak_disturb "$step"
		misbehave "$step"
		redis set key "$step" >/dev/null
		mv metrics earlier
		scrape
		setbacks=$((setbacks + $(setbacks earlier metrics | wc -l)))
		((step % 12 != 11)) || jq -nc "{mb: $(memory_mb agent), entries: $(map_entries agent),
			descriptors: $(of_family agent 'fd/*' | wc -l)}" >>history
		tell_brood fork "$each"
		faults=$((faults + REPLY))
		while ((SECONDS < began + step)); do sleep 0.1; done
	done
	scrape
	once() {
		sample processes $((seconds * each))
		sample faults "$faults"
		sample setbacks "$setbacks"
		sample calls "$(metric region_calls_total 'region="brief"')"
		sample counted "$(metric process_minor_faults_total hatchling)"
		sample lost "$(metric target_lost_total 'target="brood"')"
		# The most in the second quarter of the run, and in the last.
		jq -sc '(length / 4 | ceil) as $n | {round: 0, early: .[$n:2 * $n], late: .[-$n:]}' history >>samples
	}
	ROUNDS=1 rounds 1 once all
	stop agent
	kill_spawned
	show "short processes" .processes
	show "their calls that were not counted" '.processes - .calls' "<= $(metric target_lost_total brood)"
	show "their faults, counted less getrusage's" '.counted - .faults' '== 0'
	show "losses that were reported" .lost
	show "counters that went back" .setbacks '== 0'
	for growth in mb entries descriptors; do
		show "$growth, most in the second quarter" "[.early[].$growth] | max"
		show "$growth, last quarter / second" "([.late[].$growth] | max) / ([.early[].$growth] | max)" '<= 1.1'
	done
}
