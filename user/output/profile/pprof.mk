# pprof's messages are encoded by code that protoc-c generates.
PACKAGES += libprotobuf-c zlib
BUILD_PACKAGES += libprotobuf-c-dev protobuf-compiler protobuf-c-compiler zlib1g-dev

$(BUILD)/%.pb-c.c $(BUILD)/%.pb-c.h: user/output/profile/%.proto | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@protoc --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/pprof.pb-c.o: $(BUILD)/pprof.pb-c.c
	@$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/user/output/profile/pprof.o tidy/user/output/profile/pprof.c: $(BUILD)/pprof.pb-c.h
$(BUILD)/internal.a: $(BUILD)/pprof.pb-c.o
