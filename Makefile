# Each target installs what is missing and builds what it needs.
PRESET ?= release
BUILD := build/$(PRESET)
VENV := build/venv
PYTHON := PYTHONPATH=$(CURDIR)/$(BUILD)/python ISOKERN_BUILD=$(BUILD) $(VENV)/bin/python
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

.PHONY: build demo test bench lint format check-packages everything clean

build:
	@scripts/install-packages build
	@scripts/install-wgpu
	@test -f $(BUILD)/build.ninja || cmake --preset $(PRESET)
	cmake --build $(BUILD) --parallel $(JOBS)

demo: build
	$(BUILD)/bin/examples/demo build/demo.png

test: everything
	ctest --preset $(PRESET) --parallel $(JOBS)
	$(PYTHON) -m pytest --numprocesses $(JOBS) --maxprocesses 8 --dist worksteal

bench: everything
	$(PYTHON) bench/python

lint: everything
	scripts/lint $(BUILD) $(VENV)

format: everything
	scripts/lint $(BUILD) $(VENV) --fix

check-packages: everything
	scripts/check-packages $(BUILD) $(VENV)

# The tests and the Python package too.
everything: $(VENV)/installed
	@scripts/install-packages build
	@scripts/install-wgpu
	cmake --preset $(PRESET) --log-level=WARNING -DISOKERN_TESTS=ON -DISOKERN_PYTHON=ON \
	  -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/bin/python
	cmake --build $(BUILD) --parallel $(JOBS)

clean:
	rm -rf build

$(VENV)/installed: scripts/requirements.txt
	@scripts/install-packages python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@
