# The program and the unit tests again, with ASan and UBSan. They share the rest with $(BUILD).
.PHONY: test-sanitize sanitized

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

test-sanitize: sanitized ## run the unit tests and some others under ASan and UBSan
	@$(AS_ROOT) env --default-signal BUILD=$(abspath $(SANITIZED)) tests/sanitize/run.sh $(SANITIZED_UNITS)
