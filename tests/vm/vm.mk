# The real binary and the test programs, on Debian's kernels under QEMU.
.PHONY: test-vm guests guest-programs guest-amd64 guest-arm64 fetch-amd64 fetch-arm64

VM := $(BUILD)/vm
GUESTS ?= arm64-6.12 amd64-6.1 arm64-6.1 amd64-6.12
CASES ?= $(filter-out settings,$(basename $(notdir $(wildcard tests/vm/cases/*.sh))))
# Emulation is slow, so by default these guests leave out the longest cases. The other two still run
# those on both machines and on both kernels. SHORT_GUESTS= runs all on all.
SHORT_GUESTS ?= $(if $(filter file,$(origin CASES)),arm64-6.1 amd64-6.12)
cases_of = $(filter-out $(if $(filter $(1),$(SHORT_GUESTS)),flow profile regions),$(CASES))
HOST_ARCH := $(shell dpkg --print-architecture 2>/dev/null)
FOREIGN_ARCH := $(filter-out $(HOST_ARCH),amd64 arm64)
FOREIGN_TRIPLE := $(if $(filter arm64,$(FOREIGN_ARCH)),aarch64,x86_64)-linux-gnu
FOREIGN_ROOT := $(abspath $(VM))/$(FOREIGN_ARCH)/root
FOREIGN_LIBRARIES := $(addprefix $(FOREIGN_ROOT)/,lib/$(FOREIGN_TRIPLE) usr/lib/$(FOREIGN_TRIPLE))

fetch-$(FOREIGN_ARCH): ROOT_PACKAGES = libstdc++6 $(sort $(filter %-dev,$(BUILD_PACKAGES)))

# `fetched` lists the packages, so that a change to them fetches again.
fetch-amd64 fetch-arm64: fetch-%: | $(AFTER_DEPS)
	@echo $(ROOT_PACKAGES) | cmp -s - $(VM)/$*/fetched || { echo "FETCH $*" && \
		tests/vm/fetch.sh $* $(VM)/$* $(ROOT_PACKAGES) && echo $(ROOT_PACKAGES) >$(VM)/$*/fetched; }

# A guest is ARCH-KERNEL. The kernel `unstable` moves, so only `make test-fresh` asks for it.
SUITE_6.1 := bookworm
SUITE_6.12 := trixie
SUITE_unstable := unstable
$(VM)/%/vmlinuz: tests/vm/fetch_kernel.sh | $(AFTER_DEPS)
	@echo "FETCH $*"
	@$< $(*D) $(SUITE_$(*F)) $(@D)

guests: $(patsubst %,$(VM)/%/vmlinuz,$(subst -,/,$(GUESTS)))
guests: $(sort $(foreach guest,$(GUESTS),guest-$(firstword $(subst -, ,$(guest))))) ## build what the guests run

# Built for each architecture. Whatever is in $(BUILD)/tests/programs goes into the guests.
guest-programs: programs $(addprefix $(BUILD)/tests/programs/,gowork gonap)

guest-$(HOST_ARCH): fetch-$(HOST_ARCH) $(BUILD)/regionstat guest-programs loads

guest-$(FOREIGN_ARCH): fetch-$(FOREIGN_ARCH)
	@PKG_CONFIG_SYSROOT_DIR=$(FOREIGN_ROOT) \
	PKG_CONFIG_LIBDIR=$(FOREIGN_ROOT)/usr/lib/$(FOREIGN_TRIPLE)/pkgconfig \
	$(MAKE) --no-print-directory all guest-programs BUILD=$(VM)/$(FOREIGN_ARCH)/build \
		CC='$(CLANG) --target=$(FOREIGN_TRIPLE) --gcc-toolchain=/usr' PROGRAM_CC=$(FOREIGN_TRIPLE)-gcc \
		CFLAGS=-O2 CPPFLAGS='--sysroot=$(FOREIGN_ROOT)' \
		LDFLAGS='--sysroot=$(FOREIGN_ROOT) $(foreach path,$(FOREIGN_LIBRARIES),-L$(path) -Wl,-rpath-link,$(path))'

# With -icount, QEMU 7.2 can give a CPU that spins all but microseconds of each tick. These cases
# need the other CPU meanwhile, so on arm64 they get a boot without it.
real_time_cases_of = $(if $(filter arm64-%,$(1)),$(filter survival,$(CASES)))
# $(call boot,GUEST,OUT,CASES,CLOCK)
boot = $(if $(3),BUILD=$(BUILD) GUEST_CLOCK=$(4) tests/vm/run.sh $(1) tests/vm/job.sh $(2) $(3:%=tests/vm/cases/%.sh))

# Each guest boots and runs its cases. The assertions then read its files on the host.
$(VM)/results/%: guests
	@rm -rf $@
	$(call boot,$*,$@,$(filter-out $(call real_time_cases_of,$*),$(call cases_of,$*)))
	$(call boot,$*,$@/real-time,$(call real_time_cases_of,$*),host)
	@$(foreach case,$(call real_time_cases_of,$*),mv $@/real-time/$(case) $@/;)

test-vm: $(addprefix $(VM)/results/,$(GUESTS)) ## run the tests in QEMU guests; GUESTS=NAMES, CASES=NAMES
	@status=0; $(foreach guest,$(GUESTS),echo $(guest); \
		GUEST=$(guest) BUILD=$(abspath $(BUILD)) prove --jobs $$(nproc) --failures --comments --directives \
			--exec 'bats --tap' $(patsubst %,tests/vm/cases/%.bats,$(call cases_of,$(guest))) || status=1;) exit $$status
