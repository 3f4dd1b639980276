# shellcheck shell=bash
# Starting, waiting for and ending processes. The benchmarks use this too.
# Files are made in the current directory.

declare -gA PID=() TO=()
PATIENCE=${PATIENCE:-60} # seconds; only a failure waits this long

fail() {
	echo "$*" >&2
	return 1
}

# eventually COMMAND...: repeats the command until it succeeds.
eventually() {
	local deadline=$((SECONDS + PATIENCE))
	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
		sleep 0.01
	done
}

# spawn NAME COMMAND...: starts a process group that reads NAME.in and writes NAME.out and NAME.err.
spawn() {
	local name=$1 fd
	shift
	rm -f "$name.in" "$name.err"
	[[ -p $name.out ]] || : >"$name.out"
	mkfifo "$name.in"
	exec {fd}<>"$name.in"
	TO[$name]=$fd
	set -m
	"$@" <"$name.in" >"$name.out" 2>"$name.err" 3>&- &
	set +m
	PID[$name]=$!
}

# is_in_state PID PATTERN. These are polled, so they start no process.
is_in_state() {
	local stat
	read -r -d '' stat 2>/dev/null <"/proc/$1/stat" || :
	[[ ${stat##*) } == $2" "* ]]
}

# A zombie has ended.
has_ended() { ! is_in_state "$1" '[!Z]'; }

is_stopped() { is_in_state "$1" '[Tt]'; }

# finish NAME: waits for it to end, and returns its status.
finish() {
	local pid=${PID[$1]} fd=${TO[$1]}
	eventually has_ended "$pid" || return
	exec {fd}>&-
	unset "PID[$1]"
	wait "$pid"
}

# stop NAME [SIGNAL]
stop() {
	kill "-${2:-INT}" "${PID[$1]}"
	finish "$1"
}

kill_spawned() {
	local pid
	for pid in "${PID[@]}"; do
		kill -KILL -- "-$pid" || :
		wait "$pid" || :
	done 2>/dev/null
	PID=()
}

# says NAME STREAM PATTERN: whether it has written that yet. Fails for good if it died first.
says() {
	grep -qs "$3" "$1.$2" && return
	has_ended "${PID[$1]}" && ! grep -qs "$3" "$1.$2" && deadline=0 && cat "$1.err" >&2
	return 1
}

# gated NAME COMMAND...: starts a test program and leaves it at its gate, until `release NAME`.
gated() {
	GATED=1 spawn "$@"
	eventually says "$1" out '^waiting'
}

release() { echo >&"${TO[$1]}"; }

# attach OPTION...: starts `regionstat stat` as "tool", and waits until its probes are in.
attach() {
	spawn tool "$BUILD/regionstat" stat "$@"
	eventually says tool err '^regionstat: measuring'
}

# A private copy of Debian's redis, as "redis", on a socket in this directory.
start_redis() {
	[[ -e redis-server ]] || cp -L "$(command -v redis-server)" redis-server
	spawn redis ./redis-server --port 0 --unixsocket redis.sock --save '' --appendonly no
	eventually test -S redis.sock
}

redis() { redis-cli -s redis.sock "$@"; }

POSTGRES=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
as_nobody() { exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
sql() { "$POSTGRES/psql" -XAtq -c "$1"; }

# A private copy, as "postgres". It finds its other files relative to the executable.
start_postgres() {
	mkdir -p ".$POSTGRES" usr/share
	cp "$POSTGRES/postgres" ".$POSTGRES"
	ln -s "$POSTGRES/../lib" ".$POSTGRES/../lib"
	ln -s /usr/share/postgresql usr/share/
	(as_nobody "$POSTGRES/initdb" --no-sync -A trust -U test -D data >/dev/null)
	spawn postgres as_nobody ".$POSTGRES/postgres" -D data -k "$PWD" -h '' -F \
		-c shared_preload_libraries=pg_stat_statements -c shared_memory_type=mmap
	export PGHOST=$PWD PGUSER=test PGDATABASE=postgres
	eventually "$POSTGRES/pg_isready" -q
}
