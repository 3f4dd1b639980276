# The compilers. The source is C23, for GCC 16. Debian 12 and 13 have no GCC 16, so there clang,
# which the BPF programs need anyway, builds the rest too.
GCC_MINIMUM := 16
CLANG_MINIMUM := 19

# Lazy, so that `make deps demo` looks only after the packages are in.
CLANG ?= $(or $(shell command -v clang-$(CLANG_MINIMUM)),clang)
BPF_CLANG ?= $(CLANG)
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
HAS_GCC := $(shell exec 2>/dev/null; [ "$$(gcc -dumpversion | cut -d. -f1)" -ge $(GCC_MINIMUM) ] && echo yes)
ifeq ($(origin CC),default)
CC = $(if $(HAS_GCC),gcc,$(CLANG))
endif

CC_TARGET = $(call once,CC_TARGET,$(CC) -dumpmachine)
CC_VERSION = $(call once,CC_VERSION,$(CC) --version)
ARCH = $(firstword $(subst -, ,$(CC_TARGET)))
# Hashed keys and kernel attributes need the rest of a union to be zero, which GCC no longer gives.
ZERO_FLAGS = $(if $(findstring clang,$(CC_VERSION)),,-fzero-init-padding-bits=all)
HOST_TRIPLE := $(shell uname -m)-linux-gnu

.PHONY: compiler
compiler: | $(AFTER_DEPS)
	@printf '#if __GNUC__ < %d && __clang_major__ < %d\n#error\n#endif\n' \
		$(GCC_MINIMUM) $(CLANG_MINIMUM) | $(CC) -E - >/dev/null 2>&1 || { \
		echo "CC=$(CC) is not GCC $(GCC_MINIMUM), clang $(CLANG_MINIMUM) or later;" \
			"on Debian, 'make deps all' installs a compiler" >&2; false; }
