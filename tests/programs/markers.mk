# The test programs and examples that are linked with libregionstat.
SELF_MEASURED := $(BUILD)/tests/programs/marked-linked $(BUILD)/tests/programs/self_measured \
	$(addprefix $(BUILD)/tests/examples/,file_faults array_reads loop_clocks)

TEST_PACKAGES += cmake
programs: $(BUILD)/tests/programs/marked-linked

$(BUILD)/tests/programs/marked-linked: tests/programs/marked.c
$(BUILD)/tests/programs/self_measured: tests/programs/self_measured.c
$(filter $(BUILD)/tests/examples/%,$(SELF_MEASURED)): $(BUILD)/%: %.c
# A copy beside the programs goes into the guests with them.
$(BUILD)/tests/programs/$(SONAME): $(BUILD)/$(SONAME)
	@install -D $< $@

$(SELF_MEASURED): tests/programs/truth.h user/lib/regionstat.h | $(LIBRARY) \
	$(BUILD)/tests/programs/$(SONAME)
	@mkdir -p $(@D)
	@$(PROGRAM_CC) -std=gnu2x $(PROGRAM_FLAGS) -Iuser/lib -o $@ $(filter %.c,$^) $(LDFLAGS) -L$(BUILD) -lregionstat \
		-Wl,-rpath,'$$ORIGIN:$$ORIGIN/../programs'

$(addprefix $(BUILD)/tests/programs/,marked no_tsc libmarks.so): user/lib/regionstat.h
$(BUILD)/tests/programs/marks_by_library: $(BUILD)/tests/programs/libmarks.so
$(addprefix tidy/tests/examples/,file_faults.c array_reads.c loop_clocks.c): TIDY_FLAGS += -Iuser/lib
