.PHONY: bench

EMPTY_PROBES := $(BUILD)/tests/bench/empty_probes

$(EMPTY_PROBES): $(EMPTY_PROBES).o $(BUILD)/internal.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(LIBRARIES)

bench: $(BUILD)/regionstat $(EMPTY_PROBES) programs ## compare with other tools; BENCH=NAMES, ROUNDS=N
	@$(AS_ROOT) env --default-signal BUILD=$(abspath $(BUILD)) ROUNDS=$(ROUNDS) SOAK_SECONDS=$(SOAK_SECONDS) \
		tests/bench/run.sh $(BENCH)
