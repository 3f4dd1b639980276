# Each tests/fuzz/NAME_fuzz.c is a libFuzzer target. `make fuzz/NAME FUZZ_SECONDS=600` runs one longer.
FUZZ := $(BUILD)/fuzz
FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= $(shell expr 24 / $(words $(FUZZ_NAMES)))
FUZZ_SEED ?= 1
FUZZ_FLAGS = -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
# The runtimes use the kernel.
FUZZ_OBJECTS := $(patsubst %.c,$(FUZZ)/%.o,$(filter-out user/stacks/jit% user/stacks/python%, \
	$(wildcard $(patsubst %,user/%/*.c,base symbols probes stacks))))

.PHONY: fuzz fuzzers fuzz-seeds
fuzzers: $(FUZZ_NAMES:%=$(FUZZ)/%_fuzz)
fuzz: $(addprefix fuzz/,$(FUZZ_NAMES)) ## fuzz the readers of untrusted input, briefly

# A target starts from the lines of NAME.seeds if there is such a file, and else from ELF files.
fuzz/%: $(FUZZ)/%_fuzz fuzz-seeds
	@rm -rf $(FUZZ)/$*.corpus && mkdir $(FUZZ)/$*.corpus
	@$(if $(wildcard tests/fuzz/$*.seeds),split -l 1 tests/fuzz/$*.seeds $(FUZZ)/$*.corpus/, \
		cp $(SYMBOLS_SMALL) $(BUILDS_SEEDS) $(FUZZ)/go-table $(FUZZ)/$*.corpus/)
	@DEBUGINFOD_URLS= $< -seed=$(FUZZ_SEED) -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(FUZZ)/$*- $(FUZZ)/$*.corpus 2>$(FUZZ)/$*.log || \
		{ tail -n 60 $(FUZZ)/$*.log; exit 1; }
	@sed -n 's/^stat::number_of_executed_units: */$*: no failure; inputs tried: /p' $(FUZZ)/$*.log

fuzz-seeds: $(FUZZ)/go-table

$(FUZZ)/go-table: tests/fuzz/go_table.S | $(AFTER_DEPS)
	@mkdir -p $(@D) && $(CC) -static -nostdlib -s -Wl,-z,noseparate-code -o $@ $<

$(FUZZ)/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(CLANG) $(USER_FLAGS) $(FUZZ_FLAGS) -MMD -MP -c -o $@ $<

$(FUZZ)/%_fuzz: $(FUZZ)/tests/fuzz/%_fuzz.o $(FUZZ_OBJECTS)
	@$(CLANG) $(FUZZ_FLAGS) -o $@ $^ $(LIBRARIES)

$(FUZZ)/user/output/profile/pprof.o: $(BUILD)/pprof.pb-c.h
$(FUZZ)/result_fuzz: $(BUILD)/pprof.pb-c.o

-include $(wildcard $(FUZZ)/*/*/*.d $(FUZZ)/*/*/*/*.d)
