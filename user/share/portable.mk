# One folder for a host that has no compiler and none of the libraries.
.PHONY: portable

PORTABLE_NAME = regionstat-$(VERSION)-$(ARCH)
BUILD_PACKAGES += xz-utils
TEST_PACKAGES += busybox-static
SCRIPTS += $(wildcard $(SHARE)/portable/*.sh)

portable: $(BUILD)/portable/regionstat ## pack the program with its libraries, in build/regionstat-*.tar.xz
	@rm -rf $(BUILD)/portable/$(PORTABLE_NAME)
	@$(SHARE)/portable/pack.sh $< $(BUILD)/portable/$(PORTABLE_NAME)
	tar -C $(BUILD)/portable --owner=0 --group=0 --mode=a+rX,go-w -I 'xz -T0 -0' \
		-cf $(BUILD)/$(PORTABLE_NAME).tar.xz $(PORTABLE_NAME)

# Unlike a RUNPATH, an RPATH also finds what the libraries need.
$(BUILD)/portable/regionstat: $(BUILD)/user/cli/main.o $(BUILD)/internal.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -s -Wl,--as-needed,--disable-new-dtags,-rpath,'$$ORIGIN' -o $@ $^ $(LIBRARIES)
