.PHONY: test-fresh

STEPS ?= demo install deb deb-install test
BUILD_PACKAGES += $(if $(filter test-fresh,$(MAKECMDGOALS)),mmdebstrap git)

test-fresh: | $(AFTER_DEPS) ## try the last commit as a new user, in fresh Debian 12 roots; STEPS=NAMES, MIRROR=URL
	@$(AS_ROOT) env MIRROR=$(MIRROR) tests/fresh/run.sh $(BUILD)/fresh $(STEPS)
