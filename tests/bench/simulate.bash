# shellcheck shell=bash
# --simulate against callgrind alone, with the same caches.

bench_simulate() {
	local caches=(--simulate --caches 'L1D=32K:8,L2=1M:16' -o result.json) command region name
	echo "time with --simulate, over that of callgrind alone"
	once() {
		local began=$EPOCHREALTIME
		case $1 in
		alone) valgrind --tool=callgrind --cache-sim=yes --branch-sim=yes --I1=32768,8,64 \
			--D1=32768,8,64 --LL=1048576,16,64 --callgrind-out-file=callgrind.out "${command[@]}" ;;
		stat) "$BUILD/regionstat" stat "${caches[@]}" -r "$region" -- "${command[@]}" ;;
		profile) "$BUILD/regionstat" profile "${caches[@]}" -- "${command[@]}" ;;
		profile_region) "$BUILD/regionstat" profile "${caches[@]}" -r "$region" -- "${command[@]}" ;;
		esac >/dev/null 2>&1
		sample "$1" "$((${EPOCHREALTIME/./} - ${began/./}))"
	}
	for name in caches python; do
		command=("$BUILD/tests/programs/caches") region=by_columns
		[[ $name == caches ]] || region=PyDict_SetItem command=(/usr/bin/python3 -c \
			'import json; [json.loads(json.dumps({"a": [i] * 9})) for i in range(3000)]')
		rounds 5 once alone stat profile profile_region
		show "$name: callgrind alone, s" '.alone / 1e6'
		show "$name: stat -r" '.stat / .alone' '<= 1.2'
		show "$name: profile" '.profile / .alone' '<= 1.2'
		show "$name: profile -r" '.profile_region / .alone' '<= 1.2'
	done
}
