#!/usr/bin/env bats
# The README and the pages under docs/.

load helpers
load installed

read_pages() { python3 "$BATS_TEST_DIRNAME/pages.py" "$@"; }

all_pages() {
	needs cmark-gfm
	[[ -e bin/libparse_only.so ]] || fail 'bin/libparse_only.so is missing; run make programs'
	mapfile -t PAGES < <(find "$TOP"/{,docs/} -maxdepth 1 -name '*.md')
}

# is_taken WORD...: whether the program would take this command line. It is not carried out.
is_taken() {
	local words=("$@") i
	# The loader only warns of a missing library, and the line would then run on this host.
	[[ -e bin/libparse_only.so ]] || return
	for ((i = 1; i < $#; i++)); do
		[[ ${words[i - 1]} != -- ]] || break
		[[ ${words[i - 1]} == -e ]] || continue
		if [[ $1 != profile ]]; then
			# Events are looked up only after the options are parsed.
			regionstat serve --check -a -e "${words[i]}" || return
		elif regionstat list events | grep -qE "^${words[i]} +[a-z]+ +no "; then
			words[i]=cpu-clock # for one that only this host lacks
		fi
	done
	LD_PRELOAD=$PWD/bin/libparse_only.so "$BUILD/regionstat" "${words[@]}"
}

# refusals PAGE...: prints each command line in them that is not taken.
refusals() {
	local line
	read_pages commands "$@" >lines || echo "the pages cannot be read"
	while IFS=$'\t' read -r -a line; do
		is_taken "${line[@]:1}" >/dev/null 2>&1 || echo "${line[*]}"
	done <lines
}

@test "every command line in the pages is one that the program takes" {
	all_pages
	wrong=$(refusals "${PAGES[@]}")
	[[ ! $wrong ]] || fail "$wrong"
	(($(wc -l <lines) > 30))
}

@test "every link between the pages leads somewhere" {
	all_pages
	wrong=$(read_pages links "${PAGES[@]}")
	[[ ! $wrong ]] || fail "$wrong"
}

@test "those two checks find what is wrong" {
	needs cmark-gfm
	cat >page.md <<-'END'
		# A `good` page

		[a](#a-good-page) [b](page.md#a-bad-page) [c](gone.md) `regionstat top --bad`

		    sudo regionstat stat -p "$(pidof good)" -r '*good' | less
		    regionstat stat -a \
		        -d bad
		    regionstat stat -e bad -- true
		    make && build/regionstat bad
	END
	[[ $(read_pages links page.md | xargs) == 'page.md: page.md#a-bad-page page.md: gone.md' ]]
	run -0 refusals page.md
	[[ $(grep -c bad <<<"$output") == 4 && ${#lines[@]} == 4 ]]
}

@test "the tutorial's commands work, and lead to its decision" {
	local page=$TOP/docs/tutorial.md step=0 command status
	ln -s "$TOP/tests" tests
	PATH=$BUILD:$PATH
	while IFS= read -r command; do
		status=0 step=$((step + 1))
		timeout "$PATIENCE" bash -c "${command//sudo /}" >"$step.err" 2>&1 </dev/null || status=$?
		[[ $status == "$(sed -En 's/.*# exits with ([0-9]+)$/\1/p; t; c 0' <<<"$command")" ]] ||
			fail "status $status from: $command"
	done < <(sed -n 's/^\$ //p' "$page")
	((step >= 10))

	regionstat diff before.json after.json -o result.json
	holds '.changes[] | select(.region == "process_frame" and .measure == "minor-faults")' \
		'.before > 100 and .after < 1 and .verdict == "real"'
	contains "$(cat ./*.err)" '^process_frame +500 '
	contains "$(<faults.svg)" find_edges
}
