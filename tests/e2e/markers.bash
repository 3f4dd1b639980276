# shellcheck shell=bash
# For the tests of markers.

# self_measure COMMAND...: leaves the sum of all its processes in result.json.
self_measure() {
	rm -f own*.json
	REGIONSTAT_OUTPUT=own.json "$@" >truth
	jq -s '.[0] + {regions: map(.regions[]), processes: map(.processes[]), lost: map(.lost) | add}' \
		own*.json >result.json
}

# three_ways SCENARIO: of tests/programs/marked.c.
three_ways() {
	exact -r 'marker:*' -- bin/marked "$1"
	exact --markers light -- bin/marked "$1"
	echo "the library"
	self_measure bin/marked-linked "$1"
	agrees_with truth
}
