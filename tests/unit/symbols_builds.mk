# The same sources as people build them in other ways, for symbols_builds_test.c and the fuzzers.
TEST_PACKAGES += binutils-gold gfortran lld llvm xz-utils
BUILDS := $(BUILD)/tests/unit/symbols
BUILDS_C := tests/unit/symbols/first.c tests/unit/symbols/second.c
BUILDS_SMALL := $(addprefix $(BUILDS)/,c-zstd c-zdebug c-embedded c-dwo c-dwo4 c-dwp4 \
	$(if $(shell command -v llvm-dwp),c-dwp5))

symbols-files: $(BUILDS_SMALL) $(addprefix $(BUILDS)/,deep frames c-debug-frame pointers-rela.so pointers-relr.so \
	$(if $(shell command -v gfortran),fortran) \
	$(if $(shell command -v ld.lld),pointers-lld.so $(if $(shell command -v go),go-lld)))
fuzz-seeds: $(BUILDS_SMALL) $(addprefix $(BUILDS)/,pointers-rela.so c-debug-frame c-no-frames)
BUILDS_SEEDS = $(BUILDS_SMALL) $(addprefix $(BUILDS)/,pointers-rela.so c-debug-frame c-no-frames \
	c-dwo-first.dwo *.dwp)

$(BUILDS)/c-debug-frame: $(BUILDS_C) | $(AFTER_DEPS)
	@$(SYMBOLS_CC) -fno-asynchronous-unwind-tables $^

$(BUILDS)/c-no-frames: $(BUILDS)/c-debug-frame
	@objcopy --strip-all $< $@

$(BUILDS)/c-zstd: $(BUILDS)/c
	@objcopy --compress-debug-sections=zstd $< $@

$(BUILDS)/c-zdebug: $(BUILDS)/c
	@objcopy --compress-debug-sections=zlib-gnu $< $@

# As Fedora and RHEL ship their programs.
$(BUILDS)/c-embedded: $(BUILDS)/c
	@objcopy --only-keep-debug $< $@.symbols && objcopy --strip-debug $@.symbols
	@xz -f $@.symbols && objcopy --strip-all --add-section .gnu_debugdata=$@.symbols.xz $< $@

$(BUILDS)/c-dwo: $(BUILDS_C) | $(AFTER_DEPS)
	@$(SYMBOLS_CC) -gsplit-dwarf $^

$(BUILDS)/c-dwo4: $(BUILDS_C) | $(AFTER_DEPS)
	@$(SYMBOLS_CC) -gsplit-dwarf -gdwarf-4 $^

$(BUILDS)/c-dwp4: $(BUILDS_C) | $(AFTER_DEPS)
	@$(SYMBOLS_CC) -gsplit-dwarf -gdwarf-4 $^ && dwp -o $@.dwp $@-*.dwo && rm $@-*.dwo

# binutils' dwp knows no DWARF 5.
$(BUILDS)/c-dwp5: $(BUILDS_C) | $(AFTER_DEPS)
	@mkdir -p $(@D) && for source in $^; do $(CLANG) -w -O2 -gdwarf-5 -gsplit-dwarf -c \
		-o $@-$$(basename $$source .c).o $$source || exit; done
	@$(CLANG) -o $@ $@-*.o && llvm-dwp -o $@.dwp $@-*.dwo && rm $@-*.dwo $@-*.o

$(BUILDS)/deep $(BUILDS)/frames: $(BUILDS)/%: tests/unit/symbols/%.S | $(AFTER_DEPS)
	@mkdir -p $(@D) && gcc -shared -nostdlib -o $@ $<

$(BUILDS)/fortran: tests/unit/symbols/names.f90 | $(AFTER_DEPS)
	@mkdir -p $(@D) && gfortran -O2 -g -fno-inline -J $(@D) -o $@ $<

$(BUILDS)/pointers-%.so: tests/unit/symbols/pointers.c | $(AFTER_DEPS)
	@mkdir -p $(@D) && $(CLANG) -O2 -shared -fPIC -Wl,-z,noseparate-code $(POINTERS_FLAGS) -o $@ $<

$(BUILDS)/pointers-lld.so: POINTERS_FLAGS = --ld-path=$(shell command -v ld.lld)
$(BUILDS)/pointers-relr.so: POINTERS_FLAGS = -Wl,-z,pack-relative-relocs

$(BUILDS)/go-lld: tests/unit/symbols/names.go | $(AFTER_DEPS)
	@GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=1 CC=gcc $(GO) build -o $@ -buildmode=pie \
		-ldflags='-s -w -linkmode=external -extldflags=-fuse-ld=lld' $<
