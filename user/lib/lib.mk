# libregionstat: the library's own files, and what they use of the tool's.
.PHONY: library install-library uninstall-library

LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
SONAME := libregionstat.so.0
LIBRARY_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard user/lib/*.c))
LIBRARY := $(addprefix $(BUILD)/,libregionstat.so $(SONAME) libregionstat-keep.o)

all: library
library: $(LIBRARY) ## build libregionstat

# It is never unloaded, since threads call it when they end.
$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS) $(BUILD)/internal.a user/lib/libregionstat.map
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter-out %.map,$^) -Wl,-soname,$(SONAME) \
		-Wl,--version-script=$(filter %.map,$^),--gc-sections,--as-needed,-z,defs,-z,now \
		-Wl,-z,nodelete $(shell $(PKG_CONFIG) --libs smartcols json-c) -lpfm -lm -pthread

$(BUILD)/libregionstat-keep.o: user/lib/keep.S | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(CC) -c -o $@ $<

$(BUILD)/libregionstat.so: user/lib/lib.mk
	@mkdir -p $(@D)
	@echo 'INPUT(libregionstat-keep.o $(SONAME))' >$@

FILL_IN = sed 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|; \
	s|@SONAME@|$(SONAME)|'

install-library: library ## install regionstat.h and libregionstat under PREFIX
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' user/lib/regionstat.h
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(LIBRARY)
	$(FILL_IN) user/lib/regionstat.pc.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/regionstat.pc'
	for name in config config-version; do $(FILL_IN) user/lib/regionstat-$$name.cmake.in | \
		install -D -m 644 /dev/stdin \
		'$(DESTDIR)$(LIBDIR)/cmake/regionstat/'regionstat-$$name.cmake || exit; done

uninstall-library:
	rm -f '$(DESTDIR)$(INCLUDEDIR)/regionstat.h' \
		$(foreach name,$(notdir $(LIBRARY)) pkgconfig/regionstat.pc,'$(DESTDIR)$(LIBDIR)/$(name)')
	rm -rf '$(DESTDIR)$(LIBDIR)/cmake/regionstat'
