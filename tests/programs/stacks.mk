# frames.c with each source of unwind rules, and Go that calls C.
TEST_PACKAGES += musl-tools openssl
STACKS := $(BUILD)/tests/programs
NO_EH_FRAME := -fno-asynchronous-unwind-tables -fno-unwind-tables

programs: $(addprefix $(STACKS)/frames-,debug bare)
host-programs: $(if $(shell command -v musl-gcc),$(addprefix $(STACKS)/frames-,musl musl-static))
host-programs guest-programs: $(STACKS)/gocalls

$(STACKS)/frames-%: tests/programs/frames.c $(wildcard tests/programs/*.h) | $(STACKS)
	@$(if $(findstring musl,$*),musl-gcc -DMADV_POPULATE_WRITE=23,$(PROGRAM_CC)) $(LINK_PROGRAM)

$(STACKS)/frames-debug: EXTRA = $(NO_EH_FRAME) -fomit-frame-pointer
$(STACKS)/frames-bare: EXTRA = $(NO_EH_FRAME) -fomit-frame-pointer -g0
$(STACKS)/frames-musl-static: EXTRA = -static

$(STACKS)/gocalls: tests/programs/gocalls.go | $(STACKS)
	@CC=$(PROGRAM_CC) $(subst CGO_ENABLED=0,CGO_ENABLED=1,$(GO_BUILD)) -o $@ $<
