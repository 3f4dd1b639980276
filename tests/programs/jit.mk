JAVA_CLASSES := $(BUILD)/tests/programs/jit

host-programs bench: $(JAVA_CLASSES)/Interrupted.class

# The option lets Shop use Unsafe without a warning.
$(JAVA_CLASSES)/Interrupted.class: $(wildcard tests/programs/jit/*.java) | $(AFTER_DEPS)
	@javac -XDignore.symbol.file -d $(JAVA_CLASSES) $^
