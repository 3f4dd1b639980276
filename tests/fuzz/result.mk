# The result reader's fuzzer also merges and writes what it has read.
$(FUZZ)/result_fuzz: $(patsubst %.c,$(FUZZ)/%.o,$(wildcard user/model/*.c user/output/*.c \
	user/output/*/*.c))
