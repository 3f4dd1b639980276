.PHONY: examples

examples: $(patsubst %.c,$(BUILD)/%,$(wildcard tests/examples/*.c)) ## build the examples
e2e: examples

$(BUILD)/tests/examples/%: tests/examples/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(PROGRAM_CC) -std=gnu2x $(PROGRAM_FLAGS) -o $@ $<

tidy/tests/examples/%: TIDY_FLAGS = $(PROGRAM_FLAGS) -Wno-unknown-attributes
