# The program and the unit tests again, with ASan and UBSan. They share the rest with $(BUILD).
.PHONY: test-sanitize sanitize-unit sanitize-e2e sanitized

SANITIZED := $(BUILD)/sanitize
SANITIZED_UNITS := $(UNIT_TESTS:$(BUILD)/%=$(SANITIZED)/%)
SHARED_FILES := bpf tests/programs tests/unit/placement tests/unit/symbols
SANITIZE_FLAGS = -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# Both runtimes are static, or else gcc's UBSan ignores log_path.
sanitized: $(SKELETONS) programs host-programs placement-files symbols-files
	@mkdir -p $(SANITIZED)/tests/unit
	@$(foreach files,$(SHARED_FILES),ln -sfnr $(BUILD)/$(files) $(SANITIZED)/$(files);)
	@$(MAKE) -s BUILD=$(SANITIZED) CFLAGS='$(SANITIZE_FLAGS)' LDFLAGS='-static-libasan -static-libubsan' \
		-o placement-files -o symbols-files $(SANITIZED)/regionstat $(SANITIZED_UNITS)

test-sanitize: sanitize-unit sanitize-e2e ## run the unit tests and some others under ASan and UBSan

RUN_SANITIZED = $(AS_ROOT) env --default-signal BUILD=$(abspath $(SANITIZED)) tests/sanitize/run.sh

sanitize-unit: sanitized
	@$(RUN_SANITIZED) env CMOCKA_MESSAGE_OUTPUT=TAP prove --exec '' $(SANITIZED_UNITS)

sanitize-e2e: sanitized
	@$(RUN_SANITIZED) tests/e2e/run_chosen.sh tests/sanitize/chosen.txt
