# The programs of tests/e2e/returns.bats. Only x86-64 has thunks and basic-block sections.
RETURNS_FROM := tests/programs
RETURNS := $(BUILD)/tests/programs
THUNKS = $(if $(filter x86_64,$(ARCH)),-fcf-protection=none -mfunction-return=$1 -mindirect-branch=$1)
SECTIONS = $(if $(filter x86_64,$(ARCH)),-fbasic-block-sections=all)
RETURNS_VARIANTS := $(foreach name,tails branches,$(addprefix $(RETURNS)/$(name)-,thunk thunk-inline sections))

$(RETURNS)/returns: $(RETURNS)/libforwarder.so $(RETURNS)/libcallee.so
$(RETURNS)/returns: private EXTRA = -Wl,-z,now
$(RETURNS)/libforwarder.so: $(RETURNS)/libcallee.so
$(RETURNS)/libforwarder.so: private EXTRA = -Wl,-z,now
$(RETURNS)/relies: EXTRA = -fnon-call-exceptions

host-programs: $(RETURNS_VARIANTS)
$(filter $(RETURNS)/tails-%,$(RETURNS_VARIANTS)): $(RETURNS_FROM)/tails.c $(RETURNS)/libcallee.so
$(filter $(RETURNS)/branches-%,$(RETURNS_VARIANTS)): $(RETURNS_FROM)/branches.c
$(RETURNS_VARIANTS): $(RETURNS_FROM)/truth.h | $(RETURNS)
	@$(if $(filter %-sections,$@),$(CLANG) $(SECTIONS) -Dnoipa=noinline, \
		$(PROGRAM_CC) $(call THUNKS,$(if $(filter %-inline,$@),thunk-inline,thunk))) \
		-std=gnu2x $(LINK_PROGRAM)

tidy/tests/programs/relies.cpp: TIDY_FLAGS += -std=gnu++23
