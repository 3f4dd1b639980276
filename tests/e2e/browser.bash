# shellcheck shell=bash

# browse FILE: prints its DOM after its scripts have run in headless Chromium, with no network.
browse() {
	local as_root=()
	((EUID)) || as_root=(--no-sandbox)
	HOME=$PWD timeout 120 chromium --headless "${as_root[@]}" --disable-gpu --disable-background-networking \
		--disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom "$1" 2>browser.err
}
