# Debian packages, by what needs them. Each name is valid on Debian 12 and 13.
BUILD_PACKAGES = gcc make clang-$(CLANG_MINIMUM) bpftool pkg-config libbpf-dev libelf-dev libdw-dev libiberty-dev \
	libzydis-dev libpfm4-dev libsmartcols-dev libjson-c-dev uthash-dev
LINT_PACKAGES = $(CLANG_FORMAT) $(CLANG_TIDY) shellcheck
TEST_PACKAGES = bats perl jq libcmocka-dev g++ binutils golang-go rustc systemtap-sdt-dev procps \
	valgrind python3 default-jdk-headless redis-server redis-tools postgresql libclang-rt-$(CLANG_MINIMUM)-dev
GUEST_PACKAGES = qemu-system-x86 qemu-system-arm cpio btrfs-progs xz-utils gcc-aarch64-linux-gnu g++-aarch64-linux-gnu
BENCH_PACKAGES = bpftrace libbpf-tools time nginx curl postgresql bsdextrautils
