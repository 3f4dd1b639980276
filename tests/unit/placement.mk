# The files that the tests of user/probes/ place probes in, for each machine that has a compiler.
PLACEMENT := $(BUILD)/tests/unit/placement
PLACEMENT_MACHINES = $(foreach machine,x86_64 aarch64, \
	$(if $(shell command -v $(machine)-linux-gnu-g++),$(machine)))
PLACEMENT_KINDS = shapes.so library.so catches jumps plain plain-static plain-handler \
	libc.so.6 libstdc++.so.6 $(if $(shell command -v $(GO)),grows)
PLACEMENT_FILES = $(foreach machine,$(PLACEMENT_MACHINES), \
	$(addprefix $(PLACEMENT)/$(machine)-,$(PLACEMENT_KINDS)))
PLACEMENT_CC = mkdir -p $(@D) && $*-linux-gnu-gcc -O2 -o $@
GO ?= go

$(filter $(BUILD)/tests/unit/placement_%,$(UNIT_TESTS)): | placement-files

.PHONY: placement-files
placement-files: $(PLACEMENT_FILES)

$(PLACEMENT)/%-shapes.so: $(wildcard tests/unit/placement/*.S)
	@$(PLACEMENT_CC) -shared -nostartfiles tests/unit/placement/$(subst aarch64,arm64,$*).S

$(PLACEMENT)/%-library.so: tests/unit/placement/library.c
	@$(PLACEMENT_CC) -shared -fPIC -fcf-protection=none $<

$(PLACEMENT)/%-catches: tests/unit/placement/catches.cpp
	@$(PLACEMENT_CC) $< -lstdc++

$(PLACEMENT)/%-jumps: tests/unit/placement/jumps.c user/lib/regionstat.h $(PLACEMENT)/%-library.so
	@$(PLACEMENT_CC) -g -Iuser $< $(lastword $^)

$(PLACEMENT)/%-plain: tests/unit/placement/plain.c
	@$(PLACEMENT_CC) $<

$(PLACEMENT)/%-plain-static: tests/unit/placement/plain.c
	@$(PLACEMENT_CC) -static $<

$(PLACEMENT)/%-plain-handler: tests/unit/placement/plain.c
	@$(PLACEMENT_CC) -DHANDLER $<

$(PLACEMENT)/%-libc.so.6:
	@mkdir -p $(@D) && ln -sf "$$($*-linux-gnu-gcc -print-file-name=libc.so.6)" $@

$(PLACEMENT)/%-libstdc++.so.6:
	@mkdir -p $(@D) && ln -sf "$$($*-linux-gnu-gcc -print-file-name=libstdc++.so.6)" $@

$(PLACEMENT)/%-grows: tests/unit/placement/grows.go
	@GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 \
		GOARCH=$(if $(filter aarch64,$*),arm64,amd64) $(GO) build -o $@ $<
tidy/tests/unit/placement/%.cpp: TIDY_FLAGS = -std=gnu++23
$(addprefix tidy/tests/unit/placement/,library.c jumps.c): \
	TIDY_FLAGS = -Iuser -Wno-unknown-attributes -Wno-unused-function
