SHOP_CLASS := $(BUILD)/tests/programs/jit/com/shop/Shop.class

host-programs bench: $(SHOP_CLASS)

# The option lets it use Unsafe without a warning.
$(SHOP_CLASS): tests/programs/jit/Shop.java | $(AFTER_DEPS)
	@javac -XDignore.symbol.file -d $(BUILD)/tests/programs/jit $<
