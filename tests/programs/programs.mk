# Programs that know their own answer. Their flags are part of the answer, so CFLAGS is not used.
.PHONY: programs host-programs

FROM := tests/programs
PROGRAMS := $(BUILD)/tests/programs
PROGRAM_CXX = $(if $(filter %-gcc,$(CC)),$(CC:-gcc=-g++),$(CXX))
GO ?= go
RUSTC ?= $(or $(wildcard /usr/bin/rustc),rustc)
# sys/sdt.h serves every architecture, but Debian installs it for the host's alone.
PROGRAM_FLAGS = -O2 -g -D_GNU_SOURCE -pthread -Wall -Wextra $(if $(WERROR),-Werror) \
	$(patsubst %/sys/sdt.h,-idirafter %,$(wildcard /usr/include/*/sys/sdt.h))
LINK_PROGRAM = $(PROGRAM_FLAGS) -o $@ $(filter %.c %.cpp,$^) -L$(PROGRAMS) -Wl,-rpath,'$$ORIGIN' \
	$(patsubst $(PROGRAMS)/lib%.so,-l%,$(filter %.so,$^)) $(EXTRA)

PROGRAM_NAMES := $(patsubst lib%,lib%.so,$(filter-out %_twin, \
	$(basename $(notdir $(wildcard $(FROM)/*.c $(FROM)/*.cpp)))))
TOUCH_VARIANTS := $(addprefix $(PROGRAMS)/touch-,static nopie guarded O0)

programs: $(addprefix $(PROGRAMS)/,$(PROGRAM_NAMES)) $(TOUCH_VARIANTS) ## build the test programs
host-programs: $(addprefix $(PROGRAMS)/,gowork gowork-stripped)

$(PROGRAMS): | $(AFTER_DEPS)
	@mkdir -p $@

$(PROGRAMS)/%: $(FROM)/%.c $(FROM)/truth.h | $(PROGRAMS)
	@$(CC) $(LINK_PROGRAM)

$(PROGRAMS)/%: $(FROM)/%.cpp $(FROM)/truth.h | $(PROGRAMS)
	@$(PROGRAM_CXX) $(LINK_PROGRAM)

$(PROGRAMS)/%.so: $(FROM)/%.c $(FROM)/truth.h | $(PROGRAMS)
	@$(CC) -shared -fPIC $(LINK_PROGRAM)

$(TOUCH_VARIANTS): $(FROM)/touch.c $(FROM)/truth.h | $(PROGRAMS)
	@$(CC) $(LINK_PROGRAM)

$(PROGRAMS)/touch-static: EXTRA = -static
$(PROGRAMS)/touch-nopie: EXTRA = -no-pie -fno-pie
$(PROGRAMS)/touch-O0: EXTRA = -O0
$(PROGRAMS)/touch-guarded: EXTRA = -fstack-protector-all \
	$(if $(filter aarch64,$(ARCH)),-mbranch-protection=standard,-fcf-protection)

GO_BUILD = GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 \
	GOARCH=$(if $(filter aarch64,$(ARCH)),arm64,amd64) $(GO) build

$(PROGRAMS)/%: $(FROM)/%.go | $(PROGRAMS)
	@$(GO_BUILD) -o $@ $<

$(PROGRAMS)/%-stripped: $(FROM)/%.go | $(PROGRAMS)
	@$(GO_BUILD) -ldflags='-s -w' -o $@ $<
