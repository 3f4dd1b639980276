#!/usr/bin/env bats
# The archive of `make portable`, in a root that holds only busybox.

load helpers
load installed

# Makes a root in which busybox has unpacked the archive.
setup_file() {
	local root=$BATS_FILE_TMPDIR/root
	((EUID == 0)) && command -v busybox >/dev/null || return 0
	run_make portable
	mkdir -p "$root"/{bin,dev,proc,sys,'my tools'}
	cp "$(command -v busybox)" "$BUILD/tests/programs/touch-static" "$root/bin/"
	chroot "$root" /bin/busybox --install -s /bin || return 0
	chroot "$root" /bin/tar -xJ -C '/my tools' <"$BUILD/$("$BUILD/regionstat" --version | tr ' ' -)-$(uname -m).tar.xz"
	chroot "$root" /bin/sh -c 'ln -s /my\ tools/*/bin/regionstat /bin/'
}

# Makes root/, a copy of that, and `inside`, which runs a command there.
make_root() {
	[[ -L $BATS_FILE_TMPDIR/root/bin/sh ]] || skip "needs a static busybox"
	unshare -m true || skip "cannot make a mount namespace"
	cp -a "$BATS_FILE_TMPDIR/root" root
	cat >inside <<-'END'
		#!/bin/sh
		exec unshare -m sh -ec 'for each in dev proc sys; do mount --rbind /$each root/$each; done
			PATH=/bin:$PATH exec chroot root "$@"' - "$@"
	END
	chmod +x inside
}

@test "it measures a command exactly, and profiles it" {
	make_root
	./inside regionstat stat -r touch -o result.json -- touch-static >truth
	cp root/result.json .
	agrees_with truth
	run -0 ./inside regionstat profile --format folded -- touch-static
	contains "$output" 'main;touch'
}

@test "doctor finds no failure" {
	make_root
	run -0 ./inside regionstat doctor
	lacks "$output" '^FAIL'
	contains "$output" 'probe cost +[1-9][0-9]+ ns'
}

@test "a command gets the environment that it would get anyway" {
	make_root
	diff <(./inside sh -c 'exec regionstat stat -o result.json -- env' | grep -v '^\(_\|SHLVL\)=' | sort) \
		<(./inside sh -c 'exec env' | grep -v '^\(_\|SHLVL\)=' | sort)
}

@test "serve starts its worker, and counts" {
	make_root
	gated app ./inside touch-static
	spawn tool ./inside regionstat serve -p "${PID[app]}" -r touch --listen 127.0.0.1:0
	eventually says tool err serving
	has_metrics() { curl -s "$(grep -o 'http://[^ ]*' tool.err)" | grep -q '^regionstat_.*touch-static'; }
	eventually has_metrics
	stop tool
}

@test "top draws on a terminal that the host does not describe" {
	needs script
	make_root
	gated app ./inside touch-static
	spawn tool env TERM=xterm-256color script -qefc "./inside regionstat top -p ${PID[app]}" screen
	eventually grep -qs touch-static screen
	echo q >&"${TO[tool]}"
	finish tool
}
