# Tests of every way to install and load the extension. ARGS goes to pytest: ARGS='-k wine'.

# Many other builds of Python cannot load SQLite extensions.
LOADING_PYTHON ?= /usr/bin/python3
INSTALL_VENV := $(BUILD)/install/venv

install-deps:
	.ci/install git clang pkg-config python3-venv \
		$(if $(filter x86_64,$(shell uname -m)),gcc-mingw-w64-x86-64-win32 wine wine64)

$(INSTALL_VENV)/requirements.txt: test/install/requirements.txt
	$(LOADING_PYTHON) -m venv $(INSTALL_VENV)
	$(INSTALL_VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	cp $< $@

# The package as the tree has it now.
$(INSTALL_VENV)/installed: $(INSTALL_VENV)/requirements.txt $(LIBRARY) pyproject.toml \
		$(wildcard ext/python/*.py ext/python/knnjoin/*.py ext/python/knnjoin/*/*.py)
	$(INSTALL_VENV)/bin/pip install --quiet --disable-pip-version-check --no-build-isolation '.[distributed]'
	touch $@

test-install: $(INSTALL_VENV)/installed $(BUILD)/kit.$(SO) $(AMALGAMATION)
	KNNJOIN_BUILD=$(BUILD) $(INSTALL_VENV)/bin/pytest -q -rs -p no:cacheprovider test/install $(ARGS)

.PHONY: install-deps test-install
