.PHONY: test-fresh

STABLE_STEPS := demo install deb deb-install compilers test
STEPS ?= $(STABLE_STEPS:%=bookworm/%) $(STABLE_STEPS:%=trixie/%) unstable/short unstable/compilers
BUILD_PACKAGES += $(if $(filter test-fresh,$(MAKECMDGOALS)),mmdebstrap git)

test-fresh: | $(AFTER_DEPS) ## try the last commit as a new user, in fresh Debian roots; STEPS=SUITE/NAME..., MIRROR=URL
	@$(AS_ROOT) env MIRROR=$(MIRROR) tests/fresh/run.sh $(BUILD)/fresh $(STEPS)
