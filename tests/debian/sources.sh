#!/bin/bash
# sources.sh SUITE: prints apt's sources for a Debian suite, on $MIRROR or else the host's mirrors.
set -euo pipefail

# shellcheck disable=SC2016
mirror_of() { apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p; }

main=${MIRROR:-$(mirror_of Debian)}
[[ $main ]] || { echo "apt knows no Debian mirror here: give MIRROR=URL" >&2 && exit 1; }
echo "deb $main $1 main"
security=$(mirror_of Debian-Security)
[[ ${MIRROR:-} || ! $security || $1 == unstable ]] || echo "deb $security $1-security main"
