#!/bin/bash
# steps.sh STEP: what a new user types, as root of a minimal Debian 12. /srv outlives the step.
set -euxo pipefail
export DEBIAN_FRONTEND=noninteractive

# The network is the host's, so the servers that the tests use must not start by themselves.
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d

get() { apt-get update -q && apt-get install -q -y --no-install-recommends "$@"; }

# Only make is needed beforehand, so git goes again.
check_out() {
	get git
	git clone -q /srv/regionstat.bundle /home/regionstat
	apt-get autopurge -q -y git
	get make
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
