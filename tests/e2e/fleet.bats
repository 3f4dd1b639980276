#!/usr/bin/env bats
# The agent with a real Prometheus, and the files of user/share.

load helpers
load serve

SHARE=$BATS_TEST_DIRNAME/../../user/share

# Scrapes the named agents twice a second, and runs the shipped rules.
start_prometheus() {
	local name targets=
	for name; do targets+="'${URL[$name]#http://}',"; done
	cat >prometheus.yml <<-EOF
		global: {scrape_interval: 500ms, scrape_timeout: 500ms, evaluation_interval: 1s}
		rule_files: ['$SHARE/prometheus/regionstat-rules.yml']
		scrape_configs: [{job_name: regionstat, static_configs: [{targets: [$targets]}]}]
	EOF
	spawn prometheus prometheus --config.file prometheus.yml --storage.tsdb.path data \
		--web.listen-address 127.0.0.1:0
	await_listening prometheus
}

# promql QUERY: each value on a line.
promql() {
	fetch --fail --data-urlencode "query=$1" "${URL["prometheus"]}/api/v1/query" 2>/dev/null |
		jq -r '.data.result[].value[1] | select(. != "NaN")'
}

gives() { [[ $(promql "$1") == "$2" ]]; }
has_data() { [[ $(promql "$1") ]]; }

@test "Prometheus sums three agents to the known calls and faults, and answers the shipped queries" {
	needs prometheus
	for name in a b c; do
		cp bin/puppet "$name$$"
		puppet "$name" "./$name$$"
		serve "agent-$name" --comm "$name$$" -r work --overhead 20%
		eventually is_probed "$name"
	done
	start_prometheus agent-{a,b,c}
	tell a call 100
	tell b call 20
	tell c call 3
	eventually gives 'sum(regionstat_region_calls_total{region="work"})' 123
	eventually gives 'sum(regionstat_region_minor_faults_total)' 246
	eventually gives 'sum(regionstat_region_minor_faults_error_margin_total)' 0
	eventually gives 'sum(regionstat_region_duration_seconds_count)' 123
	tell b call 10
	eventually gives 'sum(rate(regionstat_region_minor_faults_total[5m])) / sum(rate(regionstat_region_calls_total[5m])) > 1.99 < bool 2.01' 1
	# shellcheck disable=SC2016
	mapfile -t queries < <(jq -r '.panels[].targets[]?.expr' "$SHARE/grafana/regionstat.json" |
		sed 's/$__rate_interval/5m/g; s/$[a-z]*/.*/g')
	((${#queries[@]} >= 18))
	# shellcheck disable=SC2016
	mapfile -t -O "${#queries[@]}" queries < <(sed -n '/^```promql/,/^```$/{/^[#`]/!p}' "$SHARE/../../docs/fleet.md" |
		awk -v RS= '{ $1 = $1; print }')
	for query in "${queries[@]}"; do
		eventually has_data "$query"
	done
	# The rules' own tests make up their series, so this holds their names to the real ones.
	names=$(grep -o 'regionstat_[a-z_]*' "$SHARE/prometheus/regionstat-rules.yml" |
		sort -u | grep -vx -e regionstat_region_refused -e regionstat_lost_total)
	for name in $names; do
		eventually has_data "$name"
	done
}

is_scaled_up() {
	scrape && awk -v seen="$(metric region_observed_calls_total)" \
		-v estimate="$(metric region_calls_total)" \
		'BEGIN { exit !(seen + 0 > 0 && estimate + 0 > 2 * seen) }'
}

# How near an estimate comes is tested on a simulation, in budget_test.c.
@test "a sampled region's calls are estimated, with an error" {
	gated app bin/costs busy 1000000000 10000
	serve agent -p "${PID[app]}" -r busy --overhead 5%
	local began=$SECONDS
	release app
	eventually is_scaled_up
	# No CPU takes 10,000 dependent steps in a microsecond.
	awk -v estimate="$(metric region_calls_total)" -v seconds=$((SECONDS - began + 1)) \
		'BEGIN { exit !(estimate + 0 < seconds * 1e6) }'
	(($(metric region_calls_error_margin_total) > 0))
}

@test "promtool passes the rules, and each alert fires when it should" {
	needs promtool
	promtool check rules "$SHARE/prometheus/regionstat-rules.yml"
	promtool test rules "$BATS_TEST_DIRNAME/fleet_alerts.yml"
}

@test "the unit's user and capabilities can measure another user's private program" {
	go_public
	new_cgroup shop.service
	install -m 700 -o 12345 "$BUILD/tests/programs/puppet" "a$$"
	cp "$BUILD/regionstat" .
	puppet a in_cgroup "$LEAF" setpriv --reuid 12345 "./a$$"
	capabilities=$(sed -n '/^AmbientCapabilities=/{s/.*=//; s/CAP_/+/g; s/ /,/g; p}' \
		"$SHARE/systemd/regionstat.service")
	spawn agent setpriv --reuid 12346 --regid 12346 --clear-groups --no-new-privs \
		--inh-caps "${capabilities,,}" --ambient-caps "${capabilities,,}" \
		./regionstat serve --listen 0 --comm "a$$" -r work
	await_serving agent || ! grep -q CAP_SYS_ADMIN agent.err || skip "this kernel needs sys-admin.conf"
	eventually is_probed a
	tell a call 3
	shows 3 region_calls_total 'unit="shop.service"'
}

@test "systemd accepts the unit" {
	needs systemd-analyze
	mkdir regionstat.service.d
	sed "s|/usr/bin/regionstat|$BUILD/regionstat|" "$SHARE/systemd/regionstat.service" >regionstat.service
	cp "$SHARE/systemd/sys-admin.conf" regionstat.service.d/
	run -0 systemd-analyze verify --man=no ./regionstat.service
	lacks "$output" regionstat
	systemd-analyze security --offline=true --threshold=30 ./regionstat.service
}

@test "the shipped configurations are valid, with their examples too" {
	/usr/bin/python3 - "$SHARE/kubernetes/regionstat.yaml" >kubernetes.ini <<-EOF
		import sys, yaml
		config, daemons = yaml.safe_load_all(open(sys.argv[1]))
		pod = daemons["spec"]["template"]
		assert daemons["spec"]["selector"]["matchLabels"] == pod["metadata"]["labels"]
		assert pod["spec"]["hostPID"]
		print(config["data"]["serve.ini"])
	EOF
	for file in "$SHARE/serve.ini" kubernetes.ini; do
		[[ $(regionstat serve --check --config "$file") == 'valid: 1 target' ]]
		[[ $(regionstat serve --check --config <(sed 's/^;\([^ ]\)/\1/' "$file")) == 'valid: 2 targets' ]]
	done
}
