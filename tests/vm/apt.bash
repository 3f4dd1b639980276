# shellcheck shell=bash
# An apt of our own, in $work, which changes nothing on the host.

# private_apt ARCH DIR [SUITE]: sets `options`. Without a suite, it has the host's sources.
private_apt() {
	mkdir -p "$2"
	work=$(mktemp -d "$(realpath "$2")/apt.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/none"
	options=(-qq "-oAPT::Architecture=$1" "-oAPT::Architectures=$1" -oAcquire::Retries=3
		-oAcquire::Languages=none "-oAPT::Sandbox::User=$(id -un)" -oDebug::NoLocking=true
		"-oDir::State::Lists=$work/lists" -oDir::State::status=/dev/null "-oDir::Cache=$work"
		-oDir::Cache::pkgcache=pkgcache.bin -oAPT::Install-Recommends=false)
	if [[ ${3:-} ]]; then
		"$(dirname "${BASH_SOURCE[0]}")/../debian/sources.sh" "$3" >"$work/sources.list"
		options+=("-oDir::Etc::SourceList=$work/sources.list" "-oDir::Etc::SourceParts=$work/none")
	fi
	apt-get "${options[@]}" update
}

# unpack ROOT PACKAGE_FILE...: with /bin and /lib inside /usr, whichever the packages use.
unpack() {
	local package
	rm -rf "$1"
	mkdir -p "$1"/usr/{bin,lib}
	ln -s usr/bin usr/lib "$1"
	for package in "${@:2}"; do
		dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$1"
	done
}
