#!/usr/bin/env bats
# Targets by name and by cgroup, in namespaces, and with files that change.

load helpers

# counts_members OPTION...: "old" runs already, `start_member` starts another; "other" is neither.
counts_members() {
	puppet other
	watch -r work "$@"
	start_member new
	eventually is_probed new
	is_unprobed other
	tell old call 3
	tell new call 2000
	tell new call 5
	tell other call 7
	stop tool
	is '[.processes[].pid] | unique' "$(jq -nc "[${PID[old]}, ${PID[new]}] | sort")"
	is ".regions[] | select(.pid == ${PID[old]}) | [.calls, .coverage]" '[3,1]'
	holds ".regions[] | select(.pid == ${PID[new]})" '.calls == 2005 or .coverage != 1'
}

start_member() { puppet "$1" in_cgroup "$LEAF" bin/puppet; }

@test "--comm, with a process that starts later" {
	ln -s bin/puppet "app$$"
	start_member() { puppet "$1" "./app$$"; }
	start_member old
	counts_members --comm "app$$"
}

@test "--cgroup by its full path, with the cgroups below it" {
	new_cgroup app/worker
	start_member old
	counts_members --cgroup "$CGROUP/app"
}

@test "--cgroup as /proc/PID/cgroup spells it" {
	new_cgroup app
	start_member old
	counts_members --cgroup "${LEAF#"$CGROUP_MOUNT"}"
}

@test "--unit" {
	new_cgroup "system.slice/shop$$.service"
	start_member old
	counts_members --unit "shop$$"
}

@test "--container, by the start of its ID" {
	id=$(sha256sum <<<"$BATS_TEST_TMPDIR" | cut -c -64)
	new_cgroup "system.slice/docker-$id.scope"
	start_member old
	counts_members --container "${id::12}"
	measure --container "containerd://${id^^}" -d 1ms
	holds '[.processes[].pid]' "index(${PID[old]}) != null"
}

@test "a running process that moves into the cgroup, and a name that a process takes" {
	new_cgroup app
	puppet moved
	# shellcheck disable=SC2016
	puppet renamed bash -c 'echo; read -r; echo -n "$0" >/proc/self/comm; echo; read -r' "app$$"
	watch --cgroup "$LEAF" --comm "app$$" -r bin/puppet:work
	tell moved call 3
	echo "${PID[moved]}" >"$LEAF/cgroup.procs"
	tell renamed
	eventually has_caught_up
	tell moved call 5
	stop tool
	is 'calls("work")' 5
	is '[.processes[].pid] | sort' "$(jq -nc "[${PID[moved]}, ${PID[renamed]}] | sort")"
}

@test "--by cgroup" {
	for name in left right; do
		new_cgroup "$name"
		start_member "$name"
	done
	start_member extra
	watch --cgroup "$CGROUP" -r work --by cgroup
	tell left call 1
	tell right call 2
	tell extra call 4
	stop tool
	is '.regions | map([(.cgroup | split("/")[-1]), .calls]) | sort' '[["left",1],["right",6]]'
}

@test "a process in its own mount and PID namespaces, whose file the host cannot see" {
	mkdir private
	puppet app unshare --mount --pid --fork sh -c \
		'mount -t tmpfs none private && cp bin/puppet private/ && exec private/puppet'
	((REPLY == 1))
	outer_pid=$(pgrep -P "${PID[app]}")
	watch -p "$outer_pid" -r work
	tell app call 5
	stop tool
	is 'row("work") | [.pid, .calls]' "[$outer_pid,5]"
}

@test "a command that makes its own namespaces" {
	exact -r touch -- unshare --mount --pid --fork --mount-proc bin/touch
}

@test "the tool in a container shows that container's PIDs" {
	unshare --pid --fork --mount-proc \
		"$BUILD/regionstat" stat -o result.json -r work -- bin/shapes accounted >truth
	agrees_with truth
}

@test "the tool in a container takes that container's PIDs" {
	# shellcheck disable=SC2016
	puppet tool unshare --pid --fork --mount-proc bash -c 'mkfifo up
		bin/puppet <&0 > >(read -r && echo "$REPLY" >up && cat) &
		read -r <up && echo "$REPLY" &&
		exec "$0" stat -o result.json --overhead off -r work -p "$REPLY"' "$BUILD/regionstat"
	inner_pid=$REPLY
	eventually says tool err '^regionstat: measuring'
	tell tool call 5
	echo quit >&"${TO[tool]}"
	finish tool
	is 'row("work") | [.pid, .calls]' "[$inner_pid,5]"
}

@test "-a in a container leaves the host's processes unprobed" {
	cp bin/puppet app
	puppet host ./app
	# shellcheck disable=SC2016
	puppet tool unshare --pid --fork --mount-proc bash -c \
		'./app <&0 & exec "$0" stat -a -o result.json --overhead off -r ./app:work' "$BUILD/regionstat"
	eventually says tool err '^regionstat: measuring'
	tell host call 7
	eventually is_unprobed host
	eventually is_probed tool
	tell tool call 5
	kill -INT "$(pgrep -P "${PID[tool]}")"
	finish tool
	is 'calls("work")' 5
}

@test "two containers of one image are each counted once, and a third is left alone" {
	grep -qw overlay /proc/filesystems || skip "needs overlayfs"
	mkdir image empty root
	cp bin/puppet image/
	contained='mount -t overlay -o lowerdir=image:empty none root && exec root/puppet'
	for name in one two; do
		new_cgroup "$name"
		puppet "$name" in_cgroup "$LEAF" unshare --mount sh -c "$contained"
	done
	watch --cgroup "$CGROUP" -r work
	tell one call 3
	tell two call 4
	stop tool
	is '.regions | map(.calls) | sort' '[3,4]'
	watch --cgroup "$LEAF" -r work
	is_unprobed one
}

@test "a binary that was deleted" {
	cp bin/touch app
	gated app ./app
	rm app
	exact_attached app -r touch
}

@test "a binary that was replaced: old and new are both counted" {
	cp bin/touch "app$$"
	gated old "./app$$"
	rm "app$$"
	cp bin/touch-O0 "app$$"
	gated new "./app$$"
	watch --comm "app$$" -r touch
	for name in old new; do
		release "$name"
		finish "$name"
	done
	stop tool
	is '.regions | map([.calls, .total["minor-faults"]])' '[[50,5000],[50,5000]]'
	is '.regions | map(.build_id) | unique | length' 2
}

holds_no_deleted_file() { ! find "/proc/${PID[tool]}/fd" -lname '* (deleted)' | grep -q .; }

@test "an old binary is let go, and the next is counted under its own names" {
	cp bin/nested "app$$"
	gated old "./app$$"
	attach --comm "app$$" -r touch -r outer -r inner --overhead off -I 100ms --format json
	release old
	finish old
	rm "app$$"
	eventually holds_no_deleted_file
	cp bin/touch "app$$"
	gated new "./app$$"
	eventually has_caught_up
	release new
	finish new
	stop tool
	jq -s '{regions: map(.regions[])}' tool.out >result.json
	is '[calls("touch"), (rows("touch") | sum(.total["minor-faults"]))]' '[50,5000]'
	is '[.regions[].name] | unique' '["inner","outer","touch"]'
}

@test "a probed program is overwritten in place, and the new one is unharmed" {
	cp bin/touch "app$$"
	gated app "./app$$"
	watch --comm "app$$" -r touch
	for program in touch-O0 touch-guarded; do
		release app
		finish app
		cp "bin/$program" "app$$"
		gated app "./app$$"
		eventually has_caught_up
	done
	release app
	finish app
	stop tool
	is '.regions | map([.calls, .total["minor-faults"]]) | unique' '[[50,5000]]'
	is '.regions | map(.build_id) | unique | length' 3
}

@test "so is a library, between an unload and a load" {
	cp bin/puppet bin/libplugin.so .
	puppet app ./puppet
	tell app load
	watch -p "${PID[app]}" -r plugin_work
	tell app plugin 3
	tell app unload
	cp bin/libplugin-O0.so libplugin.so
	tell app load
	eventually has_caught_up
	tell app plugin 4
	stop tool
	is '.regions | [sum(.calls), sum(.total["minor-faults"])]' '[7,14]'
}

@test "a target's paths resolve inside its own root, and cannot lead out of it" {
	mkdir jail
	cp bin/touch-static jail/app
	cp bin/nested outside
	ln -s /app jail/link
	ln -s ../outside jail/up
	ln -s "$PWD/outside" jail/absolute
	gated app chroot jail /app
	rejects 2 /up -p "${PID[app]}" -d 1s -r /up:outer
	rejects 2 /absolute -p "${PID[app]}" -d 1s -r /absolute:outer
	exact_attached app -r /link:touch
}
