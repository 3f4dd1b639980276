#!/bin/bash
# steps.sh STEP: what a new user types, as root of a minimal Debian. /srv outlives the step.
set -euxo pipefail
export DEBIAN_FRONTEND=noninteractive

# The network is the host's, so the servers that the tests use must not start by themselves.
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d

get() { apt-get update -q && apt-get install -q -y --no-install-recommends "$@"; }

# Only make is needed beforehand.
check_out() {
	get make
	tar -xf /srv/sources.tar -C /home
	cd /home/regionstat
}

# has_row REGION CALLS, in the table on stdin.
has_row() { grep -E "^$1( \(!\))? +$2 "; }

# measures PROGRAM: the main job, away from the sources, on a program that was not built here.
measures() {
	cd "$(mktemp -d)"
	mkdir lib
	cp /lib/*/libc.so.6 lib/
	LD_LIBRARY_PATH=lib "$1" stat -r libc:write -o result.json -- \
		dd if=/dev/zero of=/dev/null count=321 status=none
	"$1" report result.json | has_row write 321
}

measures_itself() {
	cd "$(mktemp -d)"
	cat >marked.c <<-'END'
		#include <regionstat.h>
		int main(void) { for (int i = 0; i < 123; i++) { REGIONSTAT_SCOPE("turn"); } }
	END
	# shellcheck disable=SC2046
	cc -o marked marked.c $(pkg-config --cflags --libs regionstat)
	REGIONSTAT_OUTPUT=- ./marked 2>&1 | has_row turn 123
}

step_demo() {
	check_out
	make deps demo 2>&1 | tee /tmp/demo
	has_row outer '[0-9]+' </tmp/demo
	measures "$PWD/build/regionstat"
}

# The demo, and a few tests that need only small packages.
step_short() {
	step_demo
	cd /home/regionstat
	get bats busybox-static curl g++ jq procps redis-server systemtap-sdt-dev
	make all loads programs
	BUILD=$PWD/build tests/e2e/run_chosen.sh tests/fresh/chosen.txt | tee /tmp/chosen
	[[ $(</tmp/chosen) != *'# skip'* ]]
}

# Each clang that the suite has, of the oldest, the default and the newest, on each kernel.
step_compilers() {
	local clangs arch
	check_out
	make deps all
	clangs=$(apt-cache pkgnames clang- | grep -xE 'clang-[0-9]+' | sort -V | sed -n '/-14$/{p;d}; $p')
	arch=$(dpkg --print-architecture)
	# shellcheck disable=SC2086
	get $clangs bats cpio g++ golang-go jq perl procps qemu-system-x86 qemu-system-arm systemtap-sdt-dev
	make loads
	BUILD=$PWD/build bats tests/e2e/compilers.bats
	GUEST_TIMEOUT=3600 make test-vm GUESTS="$arch-6.1 $arch-6.12 $arch-unstable" CASES='host settings'
}

step_install() {
	check_out
	get sudo
	useradd -m newcomer
	echo 'newcomer ALL=NOPASSWD: ALL' >/etc/sudoers.d/newcomer
	chown -R newcomer: .
	runuser -u newcomer -- sh -c 'make deps all && sudo make install && make clean'
	(measures regionstat)
	(measures_itself)
	make uninstall
	[[ ! $(find /usr/local -name '*regionstat*') ]]
}

step_deb() {
	rm -f /srv/*.deb
	check_out
	make deps deb
	get lintian
	lintian --fail-on error,warning,info --display-info build/deb/*.changes
	cp build/deb/*.deb /srv/
}

step_deb-install() {
	get systemd /srv/regionstat_*.deb
	(measures regionstat)
	regionstat serve --check --config /etc/regionstat/serve.ini
	[[ $(systemctl is-enabled regionstat) == disabled ]]
	systemd-analyze verify --man=no regionstat.service
	get gcc libc6-dev pkg-config /srv/libregionstat{0,-dev}_*.deb
	(measures_itself)
	apt-get purge -q -y regionstat libregionstat0 libregionstat-dev
	[[ ! $(find /etc /usr /var -name '*regionstat*') ]]
}

# The quick half of the next. As there, the tests are built by a make that starts after deps.
step_unit() {
	check_out
	make deps
	make all unit programs host-programs examples
}

step_test() {
	check_out
	make deps test
	measures "$PWD/build/regionstat"
}

"step_$1"
