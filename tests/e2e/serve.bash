# shellcheck shell=bash
# Running and scraping `regionstat serve`. The benchmarks use this too.

declare -gA URL=()

# serve NAME OPTION...: starts an agent on a free port of loopback, and waits until it serves.
serve() {
	spawn "$1" "$BUILD/regionstat" serve --listen 127.0.0.1:0 "${@:2}"
	await_serving "$1"
}

await_serving() {
	eventually says "$1" err '^regionstat: serving' || return
	URL[$1]=$(grep -o 'http://[^/]*' "$1.err")
}

fetch() { curl -sS --noproxy '*' --max-time "$PATIENCE" "$@"; }

# scrape [NAME]: into the file `metrics`.
# shellcheck disable=SC2120
scrape() { fetch --fail -o metrics "${URL[${1:-agent}]}/metrics"; }

# metric NAME [LABELS]: the sum of its series in `metrics` whose labels match; "none" without any.
metric() {
	LABELS=$2 awk -v name="regionstat_$1" '
		(index($0, name "{") == 1 || $1 == name) && $0 ~ ENVIRON["LABELS"] { sum += $NF; found = 1 }
		END { if (found) printf "%.15g\n", sum; else print "none" }' metrics
}

# shows VALUE NAME [LABELS]: scrapes, and compares.
shows() { scrape && [[ $(metric "${@:2}") == "$1" ]]; }

# await_listening NAME: for Prometheus and node_exporter, on a port of their choice.
await_listening() {
	eventually says "$1" err 'Listening on' || return
	URL[$1]=http://$(sed -n 's/.*"Listening on" address=\([^ ]*\).*/\1/p' "$1.err")
}

workers_of() { pgrep -P "${PID[$1]}" -f -- "--worker.*$2"; }

# setbacks BEFORE AFTER: the counters that are less in the later scrape.
setbacks() {
	awk '/^regionstat_[a-z0-9_]*_(total|bucket|sum|count)[{ ]/ {
		value = $NF + 0; $NF = ""
		if (NR == FNR) before[$0] = value; else if ($0 in before && value < before[$0]) print
	}' "$1" "$2"
}
