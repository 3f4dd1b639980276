# A program built by the newest Go. It is left out, and its test skipped, without micromamba or if
# that has none for this machine.
NEWEST_GO := $(BUILD)/newest-go

host-programs: $(if $(shell command -v micromamba),$(BUILD)/tests/programs/goserves-newest)

$(NEWEST_GO):
	@micromamba create -q -y -p $(abspath $@) -c conda-forge --override-channels go-nocgo >/dev/null || \
		{ rm -rf $@; mkdir -p $@; }

$(BUILD)/tests/programs/goserves-newest: GO = $(NEWEST_GO)/bin/go
$(BUILD)/tests/programs/goserves-newest: tests/programs/goserves.go | $(NEWEST_GO) $(BUILD)/tests/programs
	@[ ! -x $(GO) ] || $(GO_BUILD) -o $@ $<
