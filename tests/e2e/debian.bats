#!/usr/bin/env bats
# Private copies of Debian's programs, against their own counts.

load helpers
load stacks

# has_whole_stacks NAME COMMAND...: profiles a server while the command gives it work.
has_whole_stacks() {
	spawn tool "$BUILD/regionstat" profile -o result.json -e cpu-clock -F 9973 -p "${PID[$1]}"
	eventually says tool err '^regionstat: measuring'
	"${@:2}"
	stop tool
	are_whole
}

@test "redis: calls equal INFO commandstats" {
	needs redis-server
	start_redis
	watch -p "${PID[redis]}" -r '*Command' --sort minor-faults
	# This one ends in a tail jump, so it shows where commands are called from, and is not timed.
	redis config get save
	eventually has_caught_up
	redis-benchmark -s redis.sock -q -n 4000 -P 16 -r 100000 -t set,get,incr,lpush,lpop,sadd,hset
	stop tool
	for command in set get incr lpush lpop sadd hset; do
		calls=$(redis info commandstats | sed -n "s/^cmdstat_$command:calls=\([0-9]*\),.*/\1/p")
		is "row(\"${command}Command\") | [.calls, .completed]" "[$calls,$calls]"
	done
	is '[.lost[], (.regions[] | select(.untimed) | .name, .untimed)]' '[1,"configGetCommand",1]'
	is '[imbalances, (.regions[] | select(.coverage != 1 and (.untimed | not)) | .name)]' '[]'
}

@test "the stacks of redis are whole" {
	needs redis-server
	start_redis
	has_whole_stacks redis redis-benchmark -s redis.sock -q -n 20000 -r 100000 -t set,lpush,hset
}

has_clients() { [[ $(sql "select count(*) from pg_locks where not granted") == "$1" ]]; }

@test "the stacks of PostgreSQL are whole" {
	needs "$POSTGRES/postgres"
	go_public
	start_postgres
	has_whole_stacks postgres sql 'select count(distinct md5(n::text)) from generate_series(1, 300000) n'
	stop postgres
}

@test "PostgreSQL: calls for each query equal pg_stat_statements, across backends" {
	needs "$POSTGRES/postgres"
	go_public
	start_postgres
	sql 'create extension pg_stat_statements; create table a (n int); create table b (n int)'
	# The clients connect, and then wait for a lock until the probes are in.
	spawn holder "$POSTGRES/psql" -XAt
	echo "select pg_advisory_lock(1); select 'locked';" >&"${TO[holder]}"
	eventually says holder out locked
	printf '%s\n' 'select pg_advisory_xact_lock_shared(1);' 'select * from a;' 'select * from b;' \
		'select * from a;' >script
	spawn clients "$POSTGRES/pgbench" -n -c 4 -t 250 -f script
	eventually has_clients 4
	watch -p "${PID[postgres]}" -r usdt:query__start..query__done --split arg0:str
	echo '\q' >&"${TO[holder]}"
	finish clients
	stop tool
	for query in 'select * from a' 'select * from b'; do
		calls=$(sql "select calls from pg_stat_statements where query = '$query'")
		is ".regions | map(select(.key == \"$query;\")) | [length, sum(.completed)]" "[4,$calls]"
	done
	stop postgres
}

@test "malloc and memcpy in a copy of libc" {
	copy_libc
	gated app env LD_LIBRARY_PATH=lib bin/allocates
	exact_attached app -r libc:malloc -r libc.so.6:memcpy
}

@test "python3: a function of the interpreter, against the script's own count" {
	needs /usr/bin/python3
	cp -L /usr/bin/python3 python3
	gated app env PYTHONHOME=/usr ./python3 -uc '
import sys
print("PyFloat_FromString\tcompleted\t250\t250\nwaiting")
input()
for i in range(250):
    float(str(i))'
	exact_attached app -r PyFloat_FromString
}

@test "Go: gofmt parses each file once, under a glob over its parser" {
	needs gofmt
	cp -L "$(command -v gofmt)" .
	for i in {1..20}; do
		printf 'package p\nfunc  a() {}\nfunc b( ) {}\nfunc c()  {}\n' >"$i.go"
	done
	measure -r 'go/parser.*' -- ./gofmt ./*.go
	cmp truth <(./gofmt ./*.go)
	is '[row("go/parser.ParseFile", "go/parser.(*parser).parseFuncDecl") | .calls, .completed]' \
		'[20,20,60,60]'
}

@test "Rust: rustc prints each line through a copy of its standard library" {
	needs /usr/bin/rustc
	library=$(ldd /usr/bin/rustc | awk '/libstd-/ { print $3 }')
	[[ $library ]] || skip "this rustc has its standard library built in"
	mkdir lib
	cp -L "$library" lib/
	LD_LIBRARY_PATH=lib measure -r "$(echo "$PWD"/lib/*):std::io::*" -- /usr/bin/rustc --print cfg
	cmp truth <(/usr/bin/rustc --print cfg)
	is 'row("std::io::stdio::_print").completed' "$(wc -l <truth)"
}
