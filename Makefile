# `make help` lists the targets. Everything is written under $(BUILD).
VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
MAKEFLAGS += --no-builtin-rules $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))

# NAME = $(call once,NAME,COMMAND) runs the command at the first use of NAME, and not at each.
once = $(eval $(1) := $$(shell $(2)))$($(1))

# Lazy, so that `make deps demo` asks pkg-config only after the packages are in.
PACKAGES = libbpf libelf libdw smartcols json-c
PACKAGE_FLAGS = $(call once,PACKAGE_FLAGS,$(PKG_CONFIG) --cflags $(PACKAGES))
LIBRARIES = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lZydis -liberty -lpfm -lm -pthread
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(if $(WERROR),-Werror)
USER_FLAGS = -std=gnu23 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Iuser -iquote . -isystem $(BUILD) \
	$(PACKAGE_FLAGS) $(WARNINGS)
# C11, so that any clang from 14 on builds them. From 21 on, clang warns of libbpf's BPF_CORE_READ.
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -I. -Wall -Wextra $(if $(WERROR),-Werror) \
	-Wno-unknown-warning-option -Wno-default-const-init-unsafe \
	-idirafter /usr/include/$(HOST_TRIPLE) -D__TARGET_ARCH_$(if $(filter aarch64,$(ARCH)),arm64,x86)

SOURCES := $(filter-out user/cli/main.c user/lib/%,$(wildcard user/*/*.c user/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
SKELETONS := $(patsubst %.bpf.c,$(BUILD)/%.skel.h,$(wildcard bpf/*.bpf.c))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
# Whatever else is asked for waits for `deps`, if that was asked for too.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

.PHONY: all help deps test unit clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/regionstat ## build the program

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 17

$(BUILD)/regionstat: $(BUILD)/user/cli/main.o $(BUILD)/internal.a
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(LIBRARIES)

$(BUILD)/internal.a: $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

# The library is linked from the same objects.
SHARED_FLAGS = -fPIC -fvisibility=hidden -fno-plt -ffunction-sections -fdata-sections

$(BUILD)/%.o: %.c Makefile | compiler
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(USER_FLAGS) $(ZERO_FLAGS) $(SHARED_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(filter $(BUILD)/user/kernel/%,$(OBJECTS)): $(SKELETONS)

$(BUILD)/%.bpf.o: %.bpf.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "BPF $<"
	@$(BPF_CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $(@:.o=.debug.o) $<
	@$(BPFTOOL) gen object $@ $(@:.o=.debug.o)

$(BUILD)/%.skel.h: $(BUILD)/%.bpf.o
	@$(BPFTOOL) gen skeleton $< > $@

# A unit test is tests/unit/NAME_test.c; the other files there are its helpers.
UNIT_HELPERS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))
$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(UNIT_HELPERS) $(BUILD)/internal.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(LIBRARIES) -lcmocka

clean: ## remove everything that was built
	rm -rf $(BUILD)

include toolchain.mk tests/packages.mk tests/tests.mk $(wildcard user/*/*.mk user/*/*/*.mk tests/*/*.mk)
-include $(wildcard $(BUILD)/bpf/*.d $(BUILD)/user/*/*.d $(BUILD)/user/*/*/*.d \
	$(BUILD)/tests/*/*.d)
