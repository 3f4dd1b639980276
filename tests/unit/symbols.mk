# The files in which the tests of user/symbols/ look for regions, and which seed the fuzzers.
SYMBOLS := $(BUILD)/tests/unit/symbols
SYMBOLS_FROM := tests/unit/symbols
TEST_PACKAGES += dwz libdebuginfod1
GO ?= go
RUSTC ?= $(or $(wildcard /usr/bin/rustc),rustc)
SYMBOLS_C = $(SYMBOLS_FROM)/first.c $(SYMBOLS_FROM)/second.c
# The tests expect gcc's clones, whatever CC is.
SYMBOLS_CC = mkdir -p $(@D) && gcc -O2 -g -Wl,--build-id -Wl,-z,noseparate-code -o $@
SYMBOLS_GO = GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 $(GO) build -o $@
SYMBOLS_SMALL = $(addprefix $(SYMBOLS)/,c c-dwarf4 c-stripped c-crc-stripped library.so \
	library.so-stripped names.so)
SYMBOLS_FILES = $(SYMBOLS_SMALL) $(addprefix $(SYMBOLS)/, \
	$(if $(shell command -v aarch64-linux-gnu-g++),names-arm64.so) \
	$(if $(shell command -v dwz),c-dwz) \
	$(if $(shell command -v $(GO)),go go-stripped go-pie) \
	$(if $(shell command -v $(RUSTC)),rust-legacy rust-v0))

$(filter $(BUILD)/tests/unit/symbols_%,$(UNIT_TESTS)) e2e: | symbols-files

.PHONY: symbols-files
symbols-files: $(SYMBOLS_FILES)

$(SYMBOLS)/c $(SYMBOLS)/c-dwarf4 $(SYMBOLS)/c-crc: $(SYMBOLS_C) | $(AFTER_DEPS)
	@$(SYMBOLS_CC) $(SYMBOLS_FLAGS) $^

$(SYMBOLS)/c-dwarf4: SYMBOLS_FLAGS = -gdwarf-4 -no-pie
$(SYMBOLS)/c-crc: SYMBOLS_FLAGS = -Wl,--build-id=none

# Each links to its debug file by a name that is not beside it, so tests choose where that is.
$(filter %-stripped,$(SYMBOLS_SMALL)): %-stripped: %
	@mkdir -p $(@D)/debug
	@objcopy --only-keep-debug --compress-debug-sections $< $(@D)/debug/$(<F).debug
	@objcopy --strip-all --add-gnu-debuglink=$(@D)/debug/$(<F).debug $< $@

$(SYMBOLS)/c-dwz: $(SYMBOLS)/c
	@cp $< $@ && cp $< $@.twin && dwz -m $@.shared -M $(abspath $@).shared $@ $@.twin

$(SYMBOLS)/library.so: $(SYMBOLS_FROM)/library.c $(SYMBOLS_FROM)/library.map | $(AFTER_DEPS)
	@$(SYMBOLS_CC) -shared -fPIC -Wl,-soname,libsample.so.1 \
		-Wl,--version-script=$(lastword $^) $<

$(SYMBOLS)/names.so: $(SYMBOLS_FROM)/names.cpp | $(AFTER_DEPS)
	@$(SYMBOLS_CC) -shared -fPIC $<

$(SYMBOLS)/names-arm64.so: $(SYMBOLS_FROM)/names.cpp | $(AFTER_DEPS)
	@mkdir -p $(@D) && aarch64-linux-gnu-g++ -O2 -g -shared -fPIC -o $@ $<

$(SYMBOLS)/go $(SYMBOLS)/go-stripped $(SYMBOLS)/go-pie: $(SYMBOLS_FROM)/names.go | $(AFTER_DEPS)
	@$(SYMBOLS_GO) $(SYMBOLS_FLAGS) $<

$(SYMBOLS)/go-stripped: SYMBOLS_FLAGS = -ldflags='-s -w'
$(SYMBOLS)/go-pie: SYMBOLS_FLAGS = -ldflags='-s -w' -buildmode=pie

$(SYMBOLS)/rust-legacy $(SYMBOLS)/rust-v0: $(SYMBOLS_FROM)/names.rs | $(AFTER_DEPS)
	@mkdir -p $(@D) && $(RUSTC) -g $(SYMBOLS_FLAGS) -o $@ $<

$(SYMBOLS)/rust-v0: SYMBOLS_FLAGS = -C symbol-mangling-version=v0

fuzz-seeds: $(SYMBOLS_SMALL)

# They are written for gcc, and stand alone.
tidy/tests/unit/symbols/%: TIDY_FLAGS = -Wno-unknown-attributes -Wno-undefined-inline
