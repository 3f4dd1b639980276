# Compares results with their truth, and prints the table. See estimates.bash.
#
# A truth is {"regions": {NAME: {FIGURE: VALUE}}, "stalls": N, "stall_ns": N}. A value is a number,
# or [LOW, HIGH] where the outside source cannot tell more.

def figure($name): if $name == "calls" then .calls else .total[$name] end;

# A lower bound has a null error, and is no estimate.
def best($name):
	if .estimated then if .error | figure($name) then .estimated | figure($name) else null end
	elif .coverage == 1 then figure($name) else null end;

# A program's own times are good to about 1%.
def as_range($name):
	if type == "array" then . elif $name | endswith("-time") then [. * 0.99, . * 1.01] else [., .] end;

# A program takes its wall time less its CPU time, so what a hypervisor steals looks like a wait.
def less_steal: if has("off-cpu-time") then .["off-cpu-time"][0] -= 0.003 * (.["cpu-time"][1] // 0) else . end;

# One record for each region and figure of a result whose rows are merged by region.
def compare($load; $truth):
	. as $result
	| ($truth.regions | to_entries[]) as {key: $region, value: $figures}
	| (first($result.regions[] | select(.name == $region)) // {}) as $row
	| ($figures | with_entries(.key as $name | .value |= as_range($name)) | less_steal) as $ranges
	| (($ranges["cpu-time"] // $ranges["wall-time"])[1] // ($row | best("cpu-time")) // 0) as $time_ns
	| ($ranges | to_entries[]) as {key: $name, value: [$low, $high]}
	# Less than that off the CPU is lost in the difference between two clocks.
	| select($high > 0 and ($name != "off-cpu-time" or $low > $result.elapsed_ns / 100))
	| ($name | sub("calls|wall-time"; "cpu-time")) as $event
	| ($row | best($name)) as $best
	| (if $best then [$low - $best, $best - $high, 0] | max else infinite end) as $distance
	| {
		$load, $region, has_estimate: ($best != null),
		figure: (if $name == "calls" and $time_ns < 1000 * $high then "short calls" else $name end),
		is_major: ((if $name == $event then $high else $time_ns end)
			>= 0.05 * ($result.processes | map(.total[$event]) | add // 0)),
		error: (100 * $distance / $high),
		is_inside: ($distance <= ($best // 0) * (($row.error // {} | figure($name)) // 0))
	};

def count_stalls($load; $truth):
	select($truth.stalls and $truth.stall_ns)
	| [.slowest[]? | select(.name | in($truth.regions)) | .calls[]
		| select(.counts["wall-time"] >= $truth.stall_ns / 2)]
	| {$load, planted: $truth.stalls, reported: length};

def median: sort | .[length / 2 | floor];
def shown: if . == null then "-" elif fabs > 1e300 then "none" else . * 10 | round / 10 | tostring end;
def percent(test): if length > 0 then 100 * (map(select(test)) | length) / length else null end;
def errors($figure): map(select(.figure == $figure and .is_major and .has_estimate).error);
def estimated: map(select(.figure and .is_major)) | percent(.has_estimate);
def inside: map(select(.has_estimate)) | percent(.is_inside);
def stalls: map(select(.planted)) | [(map(.reported) | add), (map(.planted) | add)];

def targets: {"cpu-time": 15, "wall-time": 15, "minor-faults": 5, "off-cpu-time": 5, calls: 20, "short calls": 40};

def by_load:
	["LOAD", "ESTIMATED", (targets | keys_unsorted[] | ascii_upcase), "INSIDE", "STALLS"],
	(group_by(.load)[] | [
		first.load,
		(estimated | shown),
		((targets | keys_unsorted[]) as $figure | errors($figure)
			| if length > 0 then "\(median | shown)/\(max | shown)" else "-" end),
		(inside | shown),
		(stalls | if first then "\(first) of \(last)" else "-" end)
	])
	| @tsv;

def line($words; $target; test):
	select(. != null) | [$words, shown, "target \($target): \(if test then "met" else "MISSED" end)"] | @tsv;

def overall:
	(estimated | line("% of figures with an estimate"; "== 100"; . == 100)),
	((targets | to_entries[]) as {$key, $value} | errors($key) | max
		| line("\($key): worst error, %"; "<= \($value)"; . <= $value)),
	(inside | line("% of all figures with the truth inside their error"; ">= 90"; . >= 90)),
	(stalls | select(last > 0) | 100 * first / last | line("% of planted stalls reported"; "== 100"; . == 100));
