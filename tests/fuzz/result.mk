$(FUZZ)/result_fuzz: $(patsubst %.c,$(FUZZ)/%.o,$(wildcard user/model/*.c user/output/*.c))
