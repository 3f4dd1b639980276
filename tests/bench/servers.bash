# shellcheck shell=bash
# Loads for estimates.bash: private copies of real servers, on sockets in this directory.

# commandstats also times one reading of the clock, which is less than all that it shows for a PING.
load_redis() {
	start_redis
	redis-benchmark -s redis.sock -P 16 -t ping_mbulk -n 100000 >/dev/null
	observe_with_budget "${PID[redis]}" "$PWD/redis-server" "${SIX_FUNCTIONS[@]}"
	six_commands redis.sock
	stop_observing
	redis info commandstats | jq -Rn --arg six "$SIX_COMMANDS" '
		[inputs | capture("cmdstat_(?<key>.*):calls=(?<calls>\\d+),usec=(?<us>\\d+)")
			| {key, value: {calls: (.calls | tonumber), ns: (.us | tonumber * 1000)}}]
		| from_entries | (.ping | .ns / .calls) as $clock_ns
		| {regions: with_entries(select(.key | IN($six | split(",")[])) | .key += "Command"
			| .value |= {calls, "wall-time": [.ns - .calls * $clock_ns, .ns]})}' >truth.json
	stop redis TERM
}

# pg_stat_statements times the executor. Each second, a session keeps the one branch locked for 300 ms,
# and the clients' log tells how many of their transactions waited for it.
load_postgres() {
	local home=$PWD stalls
	mkdir -p postgres && chmod a+x . && chmod 777 postgres && cd postgres || return
	start_postgres
	"$POSTGRES/pgbench" -iq 2>/dev/null
	printf '%s\n' 'begin;' 'update pgbench_branches set bbalance = 0;' '\sleep 300 ms' 'commit;' '\sleep 700 ms' >locks
	sql 'create extension pg_stat_statements; select from pg_stat_statements_reset()'
	attach -p "${PID[postgres]}" -r standard_ExecutorRun --slowest 100 -o "$home/result.json"
	spawn holder "$POSTGRES/pgbench" -n -T "$RUN_SECONDS" -f locks
	"$POSTGRES/pgbench" -n -T "$RUN_SECONDS" --log --log-prefix clients >/dev/null
	finish holder
	stop_observing
	stalls=$(awk '$3 >= 150000 { count++ } END { print count + 0 }' clients.*)
	sql "select json_build_object('stalls', $stalls, 'stall_ns', 300e6, 'regions',
			json_build_object('standard_ExecutorRun',
				json_build_object('calls', sum(calls), 'wall-time', sum(total_exec_time) * 1e6)))
		from pg_stat_statements where query ~* '^(select|insert|update)'" >"$home/truth.json"
	stop postgres
	cd "$home" && rm -r postgres
}

start_nginx() {
	mkdir -p nginx/lib nginx/logs
	cp -L "$(command -v nginx)" nginx/server
	cp -L "$(ldd nginx/server | awk '/libz\./ { print $3 }')" nginx/lib
	seq 100000 107000 >nginx/page
	cat >nginx/conf <<-END
		daemon off; master_process off; pid pid; events {}
		http {
			$(printf '%s_temp_path logs; ' client_body proxy fastcgi uwsgi scgi)
			access_log logs/access; gzip on; gzip_types *; gzip_comp_level 6; keepalive_requests 1000000;
			server { listen unix:$PWD/nginx/sock; root .; }
		}
	END
	spawn nginx env LD_LIBRARY_PATH=nginx/lib nginx/server -p "$PWD/nginx" -c conf -e stderr
	eventually test -S nginx/sock
}

# perf's samples in libz are deflate's, nearly all, and so may be those in libc. The log has the requests.
load_nginx() {
	start_nginx
	attach -p "${PID[nginx]}" -r libz:deflate -r ngx_http_process_request -o result.json
	perf record -q -e cpu-clock -F 499 -B -N -o perf.data -p "${PID[nginx]}" -- \
		timeout "$RUN_SECONDS" curl -s --unix-socket nginx/sock -H 'Accept-Encoding: gzip' \
		'http://localhost/page?[1-10000000]' >/dev/null || :
	stop_observing
	stop nginx TERM
	perf script -i perf.data -F period,ip,dso | awk -v requests="$(wc -l <nginx/logs/access)" '
		/libz\./ { libz += $1 } /libc\./ { libc += $1 }
		END { printf "{\"regions\": {\"deflate\": {\"cpu-time\": [%.0f, %.0f]}, " \
			"\"ngx_http_process_request\": {\"calls\": [%d, %d]}}}\n", libz, libz + libc, requests, requests + 1 }' >truth.json
	rm -r nginx perf.data
}
