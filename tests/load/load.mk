# loads-CLANG is loads.c with the BPF programs as that clang builds them: one for each installed.
.PHONY: loads kernel-archive FORCE

LOAD_CLANGS ?= $(notdir $(wildcard /usr/bin/clang-[0-9][0-9]))
LOAD_PROGRAMS := $(LOAD_CLANGS:%=$(BUILD)/tests/programs/loads-%)
# On Debian 12 this is 14, the oldest that the BPF programs are for. Other tests use it by this name.
TEST_PACKAGES += clang

loads: $(LOAD_PROGRAMS)
e2e: loads

$(LOAD_PROGRAMS): $(BUILD)/tests/programs/loads-%: $(BUILD)/tests/load/loads.o \
		$(BUILD)/compilers/%/kernel.a $(BUILD)/internal.a | $(BUILD)/tests/programs
	@$(CC) $(CFLAGS) $(LDFLAGS) -s -Wl,--as-needed -o $@ $^ $(LIBRARIES)

$(BUILD)/compilers/%/kernel.a: FORCE | $(AFTER_DEPS)
	@$(MAKE) --no-print-directory BUILD=$(@D) BPF_CLANG=$* CFLAGS=-O0 kernel-archive >/dev/null

kernel-archive: $(BUILD)/kernel.a

$(BUILD)/kernel.a: $(filter $(BUILD)/user/kernel/%,$(OBJECTS))
	@rm -f $@
	@$(AR) rcs $@ $^
