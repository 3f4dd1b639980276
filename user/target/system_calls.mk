# The names of the system calls come from the headers of the architecture that is built for.
$(BUILD)/system_calls.def: | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(CC) $(CPPFLAGS) -E -dM -include sys/syscall.h -x c /dev/null | \
		sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/SYSTEM_CALL(\1)/p' | sort > $@

$(BUILD)/user/target/system_calls.o tidy/user/target/system_calls.c: $(BUILD)/system_calls.def
