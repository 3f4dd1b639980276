# Static programs hold much of glibc. The twin of each has no unwind table.
STACKS_FILES := $(addprefix $(BUILD)/tests/unit/symbols/static-,host \
	$(if $(shell command -v aarch64-linux-gnu-gcc),arm64))

$(BUILD)/tests/unit/stacks_rules_test: | symbols-files $(STACKS_FILES) \
	$(BUILD)/tests/unit/symbols/c-debug-frame

$(STACKS_FILES): tests/unit/symbols/first.c tests/unit/symbols/second.c | $(AFTER_DEPS)
	@mkdir -p $(@D) && $(if $(filter %-arm64,$@),aarch64-linux-gnu-)gcc $(PROGRAM_FLAGS) -w -static -s -o $@ $^
	@$(if $(filter %-arm64,$@),aarch64-linux-gnu-)objcopy -R .eh_frame -R .eh_frame_hdr $@ $@-bare 2>/dev/null
