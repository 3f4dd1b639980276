# loads-CLANG is loads.c with the BPF programs as that clang builds them: one for each installed.
.PHONY: loads kernel-archive FORCE

LOAD_CLANGS ?= $(notdir $(wildcard /usr/bin/clang-[0-9][0-9]))
LOADS := $(LOAD_CLANGS:%=$(BUILD)/tests/programs/loads-%)
# The oldest clang that the BPF programs are for. Debian 13 no longer has it.
TEST_PACKAGES += $(if $(shell grep -s bookworm /etc/os-release),clang-14)

loads: $(LOADS)
e2e: loads

$(LOADS): $(BUILD)/tests/programs/loads-%: $(BUILD)/tests/load/loads.o \
		$(BUILD)/compilers/%/kernel.a $(BUILD)/internal.a | $(BUILD)/tests/programs
	@$(CC) $(CFLAGS) $(LDFLAGS) -s -Wl,--as-needed -o $@ $^ $(LIBRARIES)

$(BUILD)/compilers/%/kernel.a: FORCE | $(AFTER_DEPS)
	@$(MAKE) --no-print-directory BUILD=$(@D) BPF_CLANG=$* CFLAGS=-O0 kernel-archive >/dev/null

kernel-archive: $(BUILD)/kernel.a

$(BUILD)/kernel.a: $(filter $(BUILD)/user/kernel/%,$(OBJECTS))
	@rm -f $@
	@$(AR) rcs $@ $^
