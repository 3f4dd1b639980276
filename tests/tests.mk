.PHONY: unit-tests demo e2e lint lint-format lint-tidy lint-shell lint-includes lint-cycles

AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

# Alone, `deps` installs all that CI needs. Beside other goals, it installs what those need.
OTHER_GOALS = $(filter-out deps,$(MAKECMDGOALS))
ONLY_BUILDS = $(if $(filter-out all demo install library deb portable test-fresh,$(OTHER_GOALS)),,$(OTHER_GOALS))
WANTED_PACKAGES = $(BUILD_PACKAGES) \
	$(if $(ONLY_BUILDS),,$(TEST_PACKAGES) $(GUEST_PACKAGES)) \
	$(if $(filter lint% tidy/%,$(or $(OTHER_GOALS),lint)),$(LINT_PACKAGES)) \
	$(if $(filter bench,$(OTHER_GOALS)),$(BENCH_PACKAGES))
# A package that was renamed still provides its old name.
INSTALLED_PACKAGES = $(shell dpkg-query -W -f '$${db:Status-Status}:$${Package} $${Provides}\n' | \
	sed -n 's/,//g; s/^installed://p')
MISSING_PACKAGES = $(filter-out $(INSTALLED_PACKAGES),$(WANTED_PACKAGES))
APT = $(AS_ROOT) env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120

# The tests run private copies of these. Debian's scripts get stubs, so none is started or enabled.
MISSING_SERVERS = $(filter redis-server postgresql% prometheus%,$(MISSING_PACKAGES))
STUBS = $(abspath $(BUILD))/stubs
INSTALL_PACKAGES = $(APT) install -y --no-install-recommends

deps: ## install the Debian packages that are missing
	$(if $(MISSING_PACKAGES),$(APT) update && \
		$(INSTALL_PACKAGES) $(filter-out $(MISSING_SERVERS),$(MISSING_PACKAGES)),@:)
	@mkdir -p $(STUBS)
	@for name in invoke-rc.d update-rc.d deb-systemd-invoke deb-systemd-helper; do \
		ln -sf /bin/true $(STUBS)/$$name; done
	$(if $(MISSING_SERVERS),$(INSTALL_PACKAGES) $(MISSING_SERVERS) \
		-o DPkg::Path=$(STUBS):/usr/sbin:/usr/bin:/sbin:/bin)

demo: $(BUILD)/regionstat $(BUILD)/tests/programs/nested ## measure a small program
	$(AS_ROOT) $< stat -r outer -r inner -- $(lastword $^) >/dev/null

unit-tests: $(UNIT_TESTS)

unit: $(UNIT_TESTS) ## run the unit tests
	CMOCKA_MESSAGE_OUTPUT=TAP prove --exec '' $^

E2E ?= $(filter-out $(NOT_E2E),$(wildcard tests/e2e/*.bats))
e2e: $(BUILD)/regionstat programs host-programs ## run the end-to-end tests, or those in E2E=FILES
	$(AS_ROOT) env --default-signal BUILD=$(abspath $(BUILD)) prove --timer --failures --comments --directives \
		--exec 'bats --tap' $(E2E)

# One after another: the end-to-end tests compare times. CI holds the lock while it builds the guests.
test: $(BUILD)/regionstat $(UNIT_TESTS) programs host-programs ## run every test
	$(MAKE) unit
	$(MAKE) e2e
	flock $(BUILD)/guests.lock $(MAKE) test-vm

CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22
CODE = $(shell find user bpf tests -name '*.[ch]' -o -name '*.cpp')
SCRIPTS = $(shell find .ci tests -type f \( -name '*.bats' -o -name '*.bash' -o -name '*.sh' \
	-o -perm -u+x \))

lint: lint-format lint-tidy lint-shell lint-includes lint-cycles ## check format, includes and static analysis

lint-format: | $(AFTER_DEPS)
	@$(CLANG_FORMAT) --dry-run --Werror $(CODE)

lint-shell: | $(AFTER_DEPS)
	@shellcheck --external-sources --source-path=SCRIPTDIR $(SCRIPTS)

lint-includes:
	@awk -f tests/lint/includes.awk tests/lint/includes.txt $(filter user/% bpf/%,$(CODE))

lint-cycles: $(BUILD)/regionstat library
	@tests/lint/cycles.sh $(OBJECTS) $(LIBRARY_OBJECTS)

# `make tidy/FILE` checks one file.
lint-tidy: $(addprefix tidy/,$(filter-out %.h,$(CODE)))

TIDY_FLAGS = $(USER_FLAGS)
tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
tidy/%.bpf.c: TIDY_FLAGS = $(BPF_FLAGS)
tidy/tests/programs/%: TIDY_FLAGS = $(PROGRAM_FLAGS) -Wno-unknown-attributes \
	$(if $(filter %.c,$@),-std=gnu23,-std=gnu++23)
# With its default of 225,000 steps for each function, the linter takes ten times as long.
ANALYZER_FLAGS ?= -Xclang -analyzer-config -Xclang max-nodes=5000
tidy/%: % | $(SKELETONS) $(AFTER_DEPS)
	@$(CLANG_TIDY) --quiet $< -- $(TIDY_FLAGS) $(ANALYZER_FLAGS) -fno-caret-diagnostics
