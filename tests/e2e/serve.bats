#!/usr/bin/env bats
# The agent: what it counts, and how it follows services and its configuration.

load helpers
load serve

# expect VALUE NAME [LABELS], of the last scrape.
expect() { [[ $(metric "${@:2}") == "$1" ]] || fail "$2{$3} is $(metric "${@:2}"), not $1"; }

# service NAME: a puppet with a name and a file of its own, which is in $APP.
service() {
	APP=$1$$
	[[ -e $APP ]] || cp bin/puppet "$APP"
	rm -f "$1.out"
	puppet "$1" "./$APP"
}

# calls NAME COUNT: has the service call work(), once it is probed.
calls() {
	eventually is_probed "$1"
	tell "$1" call "$2"
}

promtool_passes() { promtool check metrics <./metrics; }

status_of() { fetch -o body -w '%{http_code}' "${@:2}" "${URL[agent]}$1"; }

reload() {
	: >agent.err
	kill -HUP "${PID[agent]}"
	eventually grep -aq "$1" agent.err
}

@test "a scrape holds every call so far, and they outlive the process" {
	service a
	serve agent -p "${PID[a]}" -r work -r never_called
	calls a 40
	scrape
	expect 40 region_calls_total "comm=\"$APP\",.*region=\"work\""
	expect 40 region_observed_calls_total
	expect 0 region_calls_error_margin_total
	expect 80 region_minor_faults_total
	expect 40 region_duration_seconds_bucket 'le="\+Inf"'
	expect 0 region_uncertain_seconds_total
	expect 2 target_regions
	expect 0.01 overhead_budget_ratio
	lacks "$(<metrics)" 'pid='
	promtool_passes
	tell a call 2
	stop a KILL || :
	eventually shows 0 target_up
	expect 42 region_calls_total
	stop agent
}

@test "without regions, a process's faults equal its own count" {
	service a
	serve agent --comm "$APP" --labels +pid
	tell a faults
	tell a faults
	before=$REPLY
	scrape
	counted=$(metric process_minor_faults_total)
	tell a call 500
	tell a faults
	scrape
	expect $((counted + REPLY - before)) process_minor_faults_total "pid=\"${PID[a]}\""
	expect none region_calls_total
}

@test "a service starts later, forks, restarts and is upgraded" {
	serve agent --comm "a$$" -r work --overhead off
	service a
	calls a 1
	tell a fork
	calls a 10
	scrape
	mv metrics before
	tell a call 100
	echo quit >&"${TO[a]}"
	finish a
	service a
	calls a 1000
	# As a package manager does it, while the old one runs on.
	cp bin/puppet new
	mv new "$APP"
	tell a call 10000
	stop a KILL || :
	service a
	calls a 3
	scrape
	expect 11114 region_calls_total
	expect 22228 region_minor_faults_total
	expect 1 target_starts_total
	[[ ! $(setbacks before metrics) ]]
	deleted_files_are_closed() { scrape && [[ ! $(find "/proc/$(workers_of agent)/fd" -lname '*/a* (deleted)') ]]; }
	eventually deleted_files_are_closed
	stop agent
	is_unprobed a
}

@test "a cgroup that comes later, and is made anew by a restart" {
	new_cgroup system.slice
	serve agent --cgroup "$LEAF/shop.service" -r work --overhead off
	starts=0
	for name in a b; do
		mkdir "$LEAF/shop.service"
		puppet "$name" in_cgroup "$LEAF/shop.service" bin/puppet
		eventually shows $((++starts)) lost_total 'cgroups that were new'
		calls "$name" 4
		scrape
		stop "$name" KILL || :
		eventually rmdir "$LEAF/shop.service"
	done
	expect 8 region_calls_total 'unit="shop.service"'
}

@test "labels name the pod and the container, and any bytes make a valid one" {
	id=$(sha256sum <<<"$$" | cut -c -64)
	uid=0a1b2c3d-1111-2222-3333-444455556666
	new_cgroup "kubepods.slice/kubepods-burstable-pod${uid//-/_}.slice/cri-containerd-$id.scope"
	name=$'a"b\\c\n\xff}'
	ln -s bin/puppet "$name"
	puppet a in_cgroup "$LEAF" "./$name"
	serve agent --container "${id:0:12}"
	scrape
	grep -F 'comm="a\"b\\c\\x0a\\xff}",'"container=\"$id\",pod=\"$uid\"}" metrics
	promtool_passes
}

@test "a reload keeps counters, leaves unchanged targets alone, and survives a bad file" {
	service a
	service b
	service c
	target() { printf '[%s]\ncomm = %s\nregion = work\noverhead = off\n' "$1" "$1$$"; }
	{ target a && target b; } >serve.ini
	serve agent --config serve.ini
	calls a 5
	calls b 7
	scrape
	mv metrics before
	{ target a && target b && echo 'event = +migrations' && target c; } >serve.ini
	reload reloaded
	tell a call 50
	eventually shows 1 event_counted_ratio 'target="b",event="migrations"'
	eventually shows 3 target_up
	calls b 70
	calls c 9
	echo 'expire = much' >>serve.ini
	reload 'serve.ini:14: .*much'
	scrape
	expect 55 region_calls_total 'target="a"'
	expect 77 region_calls_total 'target="b"'
	expect 9 region_calls_total 'target="c"'
	expect 1 target_starts_total 'target="a"'
	expect 0 config_last_reload_successful
	[[ ! $(setbacks before metrics) ]]
	promtool_passes
	target c >serve.ini
	reload reloaded
	eventually shows 9 region_calls_total
	expect 1 config_last_reload_successful
	eventually is_unprobed a
}

@test "a bad target, a bad region, and a worker that hangs or dies stop no other" {
	service a
	service b
	cat >serve.ini <<-EOF
		overhead = off
		[missing]
		container = 0123456789abcdef0123
		[a]
		comm = a$$
		region = work
		region = wrok
		region = puppet.c:1..2
		[b]
		comm = b$$
		region = work
	EOF
	serve agent --config serve.ini
	calls b 6
	scrape
	expect 0 target_up missing
	expect 1 region_refused 'region="wrok"'
	expect 1 region_refused 'region="puppet.c:1..2"'
	contains "$(<agent.err)" 'missing: no running container'
	kill -STOP "$(workers_of agent "b$$")"
	calls a 5
	eventually shows 5 region_calls_total 'target="a"'
	kill -KILL "$(workers_of agent "b$$")"
	eventually shows 2 target_starts_total 'target="b"'
	eventually shows 2 target_up
	calls b 60
	scrape
	expect 66 region_calls_total 'target="b"'
	(($(metric target_unwatched_seconds_total 'target="b"' | cut -d . -f 1) >= 1))
	contains "$(<agent.err)" 'b: its worker was ended by SIGKILL'
}

@test "series past the cap are summed, and idle ones expire" {
	gated app bin/many
	serve agent -p "${PID[app]}" -r 'fn_[01]*' --max-series 600 --overhead off
	release app
	finish app
	eventually shows 0 target_up
	expect "$(awk 'BEGIN { for (k = 0; k < 200; k++) sum += k % 97 + 1; print sum }')" region_calls_total
	kept=$(grep -c '^regionstat_region_calls_total.*region=' metrics)
	expect $((200 - kept)) lost_total max-series
	(($(grep -E '^regionstat_(region|process)_' metrics | grep -vc overflow=) <= 600 && kept > 5))
	stop agent

	service a
	first=${PID[a]}
	puppet b "./$APP"
	serve agent --comm "$APP" -r work --labels pid --expire 300ms
	calls a 1
	calls b 2
	scrape
	stop a KILL || :
	eventually shows 2 region_calls_total
	expect none process_minor_faults_total "pid=\"$first\""
}

@test "HTTP only reads, and stuck clients lock nobody out" {
	echo 'container = 0123456789abcdef0123' >serve.ini
	serve agent --config serve.ini
	[[ $(status_of /healthz) == 503 ]]
	echo "comm = a$$" >serve.ini
	reload reloaded
	is_healthy() { [[ $(status_of /healthz) == 200 ]]; }
	eventually is_healthy
	[[ $(status_of /metrics -d x=1) == 405 && $(status_of /../etc/passwd --path-as-is) == 404 ]]
	[[ $(status_of /metrics --head) == 200 ]]
	grep -i '^content-type: text/plain; version=0.0.4' body
	for _ in {1..100}; do
		exec {stuck}<>"/dev/tcp/127.0.0.1/${URL[agent]##*:}"
		printf 'GET /metrics HTTP/1.1\r\nHost' >&"$stuck"
	done
	shows 1 target_up
	run -2 regionstat serve --comm x --listen "${URL[agent]#http://}"
	contains "$output" 'cannot listen on 127.0.0.1:[0-9]+: Address already in use'
}

@test "killing the server takes the probes out" {
	service a
	serve agent --comm "$APP" -r work
	eventually is_probed a
	worker=$(workers_of agent)
	stop agent KILL || :
	eventually has_ended "$worker"
	eventually is_unprobed a
}

@test "a target on the command line that cannot start is an error" {
	service a
	run -2 regionstat serve --listen 0 -p "${PID[a]}" -r wrok
	contains "$output" 'did you mean: work'
	run -2 regionstat serve --listen 0
	contains "$output" 'nothing to measure'
	printf '[a]\nunit = a\n\nregoin = work\n' >serve.ini
	run -2 regionstat serve --config serve.ini --check
	contains "$output" "serve.ini:4: there is no setting 'regoin'"
}
