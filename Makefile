# The commands that the README names. Each installs what is missing and builds.
PRESET ?= release
BUILD := build/$(PRESET)
VENV := build/venv
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

.PHONY: build demo test lint format clean

build:
	@scripts/install-packages build
	@test -f $(BUILD)/build.ninja || cmake --preset $(PRESET)
	cmake --build $(BUILD) --parallel $(JOBS) --target isokern_cli example_demo example_loops

demo: build
	$(BUILD)/bin/examples/demo build/demo.png

test: build $(VENV)/installed
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --preset $(PRESET) --parallel $(JOBS)
	ISOKERN_BUILD=$(BUILD) $(VENV)/bin/python -m pytest

lint: build $(VENV)/installed
	@scripts/install-packages lint
	scripts/lint $(BUILD) $(VENV)

format: $(VENV)/installed
	@scripts/install-packages lint
	scripts/lint $(BUILD) $(VENV) --fix

clean:
	rm -rf build

$(VENV)/installed: scripts/requirements.txt
	@scripts/install-packages python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@
