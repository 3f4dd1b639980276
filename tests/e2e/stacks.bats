#!/usr/bin/env bats
# Stacks reach their thread's start, whatever the code says of its frames, or else are marked.

load helpers
load profile
load stacks

profile() { regionstat profile -o result.json "$@" >truth; }

@test "by .eh_frame, by .debug_frame, and by instructions alone" {
	for program in frames frames-debug frames-bare; do
		profile -- "bin/$program"
		has_whole_frames
	done
}

@test "through musl, shared and static" {
	needs musl-gcc
	for program in frames-musl frames-musl-static; do
		profile -- "bin/$program"
		has_whole_frames
	done
}

@test "through Go's frameless functions, and through cgo" {
	profile -- bin/gocalls
	has_whole_go_stacks
}

@test "in threads that have only just been cloned" {
	profile -e cpu-clock -F 9973 -- /usr/bin/python3 -c '
import threading
for _ in range(1500):
    thread = threading.Thread()
    thread.start()
    thread.join()'
	# CPython 3.11 and 3.12 link a _PyCFrame before they fill it in. Such samples count as cut.
	is '[samples | select(.cut and .cut != "unreadable Python frame" and (.stack | test("clone")))]' '[]'
	are_whole
}

@test "through OpenSSL's assembly" {
	needs openssl
	head -c 50000000 /dev/zero >zeros
	profile -e cpu-clock -F 4999 -- sh -c 'openssl sha512 zeros; openssl genrsa 2048'
	are_whole
	holds 'total(samples | select(.stack | test("EVP_DigestUpdate|SHA512_Update")))' '. > 0'
}

@test "DWARF that cannot be read is said, by profile and by stat" {
	echo 'int main(void) { return 0; }' >app.c
	gcc -g -gsplit-dwarf app.c -o app
	rm ./*.dwo
	profile -- ./app
	holds .notes 'any(test("missing from app, since DWARF cannot be read: .*dwo is missing"))'
	run -0 regionstat stat -r main -- ./app
	contains "$output" 'DWARF cannot be read: .*dwo is missing'
	contains "$output" '^ *main +>=1 '
	measure -r main -- ./app
	is '.regions | map([.calls, .coverage])' '[[1,null]]'
}

@test "a .debug_frame that cannot be read is said" {
	echo 'int main(void) { return 0; }' >app.c
	gcc -g -fno-asynchronous-unwind-tables app.c -o app
	echo damaged >bytes
	objcopy --update-section .debug_frame=bytes app
	profile -- ./app
	holds .notes 'any(test("Stacks may be truncated in app: .debug_frame of .*app is damaged"))'
}
