bench: $(BUILD)/tests/bench/marker_costs $(LIBRARY)

$(BUILD)/tests/bench/marker_costs: tests/bench/marker_costs.c user/lib/regionstat.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(PROGRAM_CC) -std=gnu2x $(PROGRAM_FLAGS) -Iuser -I. -o $@ $<

tidy/tests/bench/marker_costs.c: TIDY_FLAGS = $(PROGRAM_FLAGS) -Iuser -I. -Wno-unknown-attributes
