# The builds of CPython that the tests run, besides /usr/bin/python3. Those from conda-forge are
# left out, and their tests skipped, without micromamba or if it has none for this machine.
TEST_PACKAGES += libpython3-dev
PYTHONS := $(BUILD)/tests/programs/pythons
CONDA_PYTHONS = $(if $(shell command -v micromamba),$(addprefix $(PYTHONS)/,newest free-threaded))

host-programs: $(PYTHONS)/shared/bin/python3 $(CONDA_PYTHONS)
bench: $(if $(CONDA_PYTHONS),$(PYTHONS)/py-spy)

$(PYTHONS)/shared/bin/python3: | $(AFTER_DEPS)
	@mkdir -p $(@D) && echo 'int main(int count, char **words) { return Py_BytesMain(count, words); }' | \
		$(CC) -o $@ -include Python.h -xc - $$(/usr/bin/python3-config --includes --ldflags --embed)

$(PYTHONS)/newest: CONDA_PACKAGE = python
$(PYTHONS)/free-threaded: CONDA_PACKAGE = python-freethreading
$(PYTHONS)/py-spy: CONDA_PACKAGE = py-spy
$(addprefix $(PYTHONS)/,newest free-threaded py-spy):
	@micromamba create -q -y --no-pyc -p $(abspath $@) -c conda-forge --override-channels \
		$(CONDA_PACKAGE) >/dev/null || { rm -rf $@; mkdir -p $@; }
