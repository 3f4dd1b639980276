.PHONY: bench

EMPTY_PROBES := $(BUILD)/tests/bench/empty_probes

$(EMPTY_PROBES): $(EMPTY_PROBES).o $(BUILD)/internal.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(LIBRARIES)

# With BPFTRACE_SUITE=trixie or unstable, that suite's bpftrace runs on its own libraries.
BPFTRACE_DIR = $(abspath $(BUILD))/bpftrace/$(BPFTRACE_SUITE)
$(abspath $(BUILD))/bpftrace/%/bpftrace: | $(AFTER_DEPS)
	SUITE=$* tests/vm/fetch.sh $$(dpkg --print-architecture) $(@D) bpftrace
	@libraries=$(@D)/root/usr/lib/$(HOST_TRIPLE); printf '#!/bin/sh\nexec %s --library-path %s %s "$$@"\n' \
		$$libraries/ld-linux-*.so.? $$libraries $(@D)/root/usr/bin/bpftrace >$@ && chmod +x $@

bench: $(if $(BPFTRACE_SUITE),$(BPFTRACE_DIR)/bpftrace)
bench: $(BUILD)/regionstat $(EMPTY_PROBES) programs ## compare with other tools; BENCH=NAMES, ROUNDS=N, BPFTRACE_SUITE=SUITE
	@$(AS_ROOT) env --default-signal BUILD=$(abspath $(BUILD)) ROUNDS=$(ROUNDS) SOAK_SECONDS=$(SOAK_SECONDS) \
		RUN_SECONDS=$(RUN_SECONDS) LOADS="$(LOADS)" \
		PATH="$(if $(BPFTRACE_SUITE),$(BPFTRACE_DIR):)$$PATH" tests/bench/run.sh $(BENCH)
