# Installing, and the Debian packages. user/lib/ has the rules for the library's files.
.PHONY: install install-tool uninstall uninstall-tool deb

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
SYSCONFDIR ?= $(patsubst /usr/etc,/etc,$(PREFIX)/etc)
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions

SHARE := user/share
DOCS = $(DATADIR)/doc/regionstat
MANUAL := $(BUILD)/regionstat.1
EXAMPLES := $(addprefix $(SHARE)/,serve.ini systemd/sys-admin.conf) \
	$(wildcard $(patsubst %,$(SHARE)/%/*,grafana kubernetes prometheus))
DEB_PACKAGES = build-essential debhelper
BUILD_PACKAGES += scdoc $(if $(filter deb,$(MAKECMDGOALS)),$(DEB_PACKAGES))
TEST_PACKAGES += bash-completion zsh tmux man-db cmark-gfm
SCRIPTS += $(addprefix $(SHARE)/completion/,candidates.sh regionstat.bash)

# Without hyphenation, which would break the names of options and events.
$(MANUAL): $(SHARE)/regionstat.1.scd | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@scdoc <$< | sed '/^\.TH/a .nh' >$@

all: $(MANUAL)
e2e: all

# $(call place,FILE,PATH[,MODE]) installs FILE with the paths in it changed to those in use.
place = sed -e 's|/usr/bin/regionstat|$(BINDIR)/regionstat|' -e 's|/usr/share/doc/regionstat|$(DOCS)|' \
	-e 's|/usr/share/regionstat|$(DATADIR)/regionstat|' -e 's|/etc/regionstat|$(SYSCONFDIR)/regionstat|' \
	$1 | install -D -m $(or $3,644) /dev/stdin '$(DESTDIR)$2'
# Only an install on this very system, by root, concerns its loader.
REFRESH_LOADER = $(if $(DESTDIR)$(AS_ROOT),,/sbin/ldconfig)
CONFIG = $(DESTDIR)$(SYSCONFDIR)/regionstat/serve.ini

install: install-tool install-library ## install the program and the library; PREFIX, DESTDIR
	$(REFRESH_LOADER)

install-tool: $(BUILD)/regionstat $(MANUAL)
	install -D -m 755 $< '$(DESTDIR)$(BINDIR)/regionstat'
	@$(call place,$(MANUAL),$(DATADIR)/man/man1/regionstat.1)
	@$(call place,$(SHARE)/completion/candidates.sh,$(DATADIR)/regionstat/candidates.sh,755)
	@$(call place,$(SHARE)/completion/regionstat.bash,$(DATADIR)/bash-completion/completions/regionstat)
	@$(call place,$(SHARE)/completion/regionstat.zsh,$(ZSHDIR)/_regionstat)
	@$(call place,$(SHARE)/systemd/regionstat.service,$(UNITDIR)/regionstat.service)
	@for page in $(wildcard *.md docs/*.*); do install -D -m 644 $$page '$(DESTDIR)$(DOCS)'/$$page || exit; done
	@install -D -m 644 -t '$(DESTDIR)$(DOCS)/examples' $(EXAMPLES) $(wildcard tests/examples/*.c)
	@test -e '$(CONFIG)' || install -D -m 644 $(SHARE)/serve.ini '$(CONFIG)'

uninstall: uninstall-tool uninstall-library ## remove what was installed, but an edited serve.ini
	$(REFRESH_LOADER)

uninstall-tool:
	@! cmp -s '$(DESTDIR)$(DOCS)/examples/serve.ini' '$(CONFIG)' || \
		{ rm '$(CONFIG)' && rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(SYSCONFDIR)/regionstat'; }
	rm -f '$(DESTDIR)$(BINDIR)/regionstat'
	@rm -f '$(DESTDIR)$(DATADIR)/man/man1/regionstat.1' '$(DESTDIR)$(ZSHDIR)/_regionstat' \
		'$(DESTDIR)$(DATADIR)/bash-completion/completions/regionstat' \
		'$(DESTDIR)$(UNITDIR)/regionstat.service'
	@rm -rf '$(DESTDIR)$(DATADIR)/regionstat' '$(DESTDIR)$(DOCS)'

# dpkg-buildpackage wants debian/ at the top of the sources, so it gets a copy of them.
DEB_SOURCE := $(BUILD)/deb/regionstat-$(VERSION)
DEB_MAINTAINER ?= regionstat maintainers <maintainers@regionstat.example>
DEB_DATE = $(shell git log -1 --format=%cD 2>/dev/null || date -R -r Makefile)
DEB_BUILD_DEPENDS = $(sort $(filter-out gcc make $(DEB_PACKAGES),$(BUILD_PACKAGES)))

deb: | $(AFTER_DEPS) ## build the Debian packages, in build/deb
	@rm -rf $(BUILD)/deb && mkdir -p $(DEB_SOURCE)
	@cp -R Makefile toolchain.mk $(wildcard *.md) bpf docs tests user vmlinux $(SHARE)/debian $(DEB_SOURCE)
	@sed -i -e 's|@VERSION@|$(VERSION)|; s|@MAINTAINER@|$(DEB_MAINTAINER)|; s|@DATE@|$(DEB_DATE)|' \
		-e "s|@SUITE@|$$(. /etc/os-release && echo $${VERSION_CODENAME:-unstable})|" \
		-e 's|@BUILD_DEPENDS@|$(DEB_BUILD_DEPENDS:%=%,)|' $(DEB_SOURCE)/debian/c*
	cd $(DEB_SOURCE) && MAKEFLAGS= MAKELEVEL= dpkg-buildpackage --build=binary --no-sign
	@ls $(BUILD)/deb/*.deb
