# Programs that know their own answer. Their flags are part of the answer, so CFLAGS is not used.
.PHONY: programs host-programs

FROM := tests/programs
PROGRAMS := $(BUILD)/tests/programs
PROGRAM_HEADERS := $(wildcard $(FROM)/*.h)
# Whichever GCC the host has, as for a user's program.
PROGRAM_CC ?= gcc
PROGRAM_CXX = $(PROGRAM_CC:gcc=g++)
GO ?= go
RUSTC ?= $(or $(wildcard /usr/bin/rustc),rustc)
# sys/sdt.h serves every architecture, but Debian installs it for the host's alone.
PROGRAM_FLAGS = -O2 -g -D_GNU_SOURCE -pthread -Wall -Wextra $(if $(WERROR),-Werror) \
	$(patsubst %/sys/sdt.h,-idirafter %,$(wildcard /usr/include/*/sys/sdt.h))
LINK_PROGRAM = $(PROGRAM_FLAGS) -o $@ $(filter %.c %.cpp,$^) -L$(PROGRAMS) -Wl,--build-id,-rpath,'$$ORIGIN' \
	$(patsubst $(PROGRAMS)/lib%.so,-l%,$(filter %.so,$^)) $(EXTRA)

PROGRAM_NAMES := $(patsubst lib%,lib%.so,$(filter-out %_twin, \
	$(basename $(notdir $(wildcard $(FROM)/*.c $(FROM)/*.cpp)))))
VARIANTS := $(addprefix touch-,static nopie guarded O0) abandons-cxx signals-altstack \
	thread_ends-unwound tails-noplt shapes-traces libplugin-O0.so

programs: $(addprefix $(PROGRAMS)/,$(PROGRAM_NAMES) $(VARIANTS)) ## build the test programs
host-programs: $(addprefix $(PROGRAMS)/,gowork gowork-stripped gonap goserves goserves-stripped crates crates-v0 shapes-leaks)

$(PROGRAMS): | $(AFTER_DEPS)
	@mkdir -p $@

$(PROGRAMS)/%: $(FROM)/%.c $(PROGRAM_HEADERS) | $(PROGRAMS)
	@$(PROGRAM_CC) -std=gnu2x $(LINK_PROGRAM)

$(PROGRAMS)/%: $(FROM)/%.cpp $(PROGRAM_HEADERS) | $(PROGRAMS)
	@$(PROGRAM_CXX) -std=gnu++23 $(LINK_PROGRAM)

$(PROGRAMS)/%.so: $(FROM)/%.c $(PROGRAM_HEADERS) | $(PROGRAMS)
	@$(PROGRAM_CC) -std=gnu2x -shared -fPIC $(LINK_PROGRAM)

# NAME-HOW is NAME.c with other flags.
$(foreach variant,$(VARIANTS) shapes-leaks, \
	$(eval $(PROGRAMS)/$(variant): $(FROM)/$(firstword $(subst -, ,$(variant))).c))
$(addprefix $(PROGRAMS)/,$(VARIANTS) shapes-leaks): $(PROGRAM_HEADERS) | $(PROGRAMS)
	@$(if $(filter %-cxx,$@),$(PROGRAM_CXX),$(PROGRAM_CC)) $(LINK_PROGRAM)

$(addprefix $(PROGRAMS)/,tails tails-noplt symbols): $(PROGRAMS)/libcallee.so
$(PROGRAMS)/symbols: $(FROM)/symbols_twin.c
$(PROGRAMS)/libcallee.so: $(FROM)/libcallee.map
$(PROGRAMS)/libcallee.so: private EXTRA = -Wl,--version-script=$(FROM)/libcallee.map
$(PROGRAMS)/tails-noplt: private EXTRA = -fno-plt
$(PROGRAMS)/shapes-leaks: EXTRA = -fsanitize=leak
$(PROGRAMS)/shapes-traces: EXTRA = -DTRACES
$(PROGRAMS)/signals-altstack: EXTRA = -DALTERNATE_STACK
$(PROGRAMS)/thread_ends-unwound: EXTRA = -fexceptions
# So that std::string::compare is the library's, and not compiled into its user.
$(PROGRAMS)/may_throw: EXTRA = -std=gnu++17 -fno-inline
$(PROGRAMS)/touch-static: EXTRA = -static
$(PROGRAMS)/touch-nopie: EXTRA = -no-pie -fno-pie
$(PROGRAMS)/libplugin-O0.so: EXTRA = -O0 -shared -fPIC
$(PROGRAMS)/touch-O0: EXTRA = -O0
$(PROGRAMS)/touch-guarded: EXTRA = -fstack-protector-all \
	$(if $(filter aarch64,$(ARCH)),-mbranch-protection=standard,-fcf-protection)

GO_BUILD = GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 \
	GOARCH=$(if $(filter aarch64,$(ARCH)),arm64,amd64) $(GO) build

$(PROGRAMS)/%: $(FROM)/%.go | $(PROGRAMS)
	@$(GO_BUILD) -o $@ $<

$(PROGRAMS)/%-stripped: $(FROM)/%.go | $(PROGRAMS)
	@$(GO_BUILD) -ldflags='-s -w' -o $@ $<

$(PROGRAMS)/%: $(FROM)/%.rs | $(PROGRAMS)
	@$(RUSTC) -O --edition 2021 -o $@ $<

$(PROGRAMS)/%-v0: $(FROM)/%.rs | $(PROGRAMS)
	@$(RUSTC) -O --edition 2021 -C symbol-mangling-version=v0 -o $@ $<
