# Each target installs what is missing and builds what it needs.
PRESET ?= release
BUILD := build/$(PRESET)
VENV := build/venv
CONDA := build/conda
DOCS_VENV := build/docs-venv
PYTHON := PYTHONPATH=$(CURDIR)/$(BUILD)/python ISOKERN_BUILD=$(BUILD) $(VENV)/bin/python
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

# Python is not instrumented, so a sanitizer's runtime is loaded ahead of it. It leaks at exit by design.
sanitize_ENV := LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) libstdc++.so.6" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
races_ENV := LD_PRELOAD="$$($(CXX) -print-file-name=libtsan.so) libstdc++.so.6" \
  TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1:die_after_fork=0:allocator_may_return_null=1
SANITIZED := $($(PRESET)_ENV)
# ThreadSanitizer itself dies when a forked worker's thread gets the id of one of its parent's.
races_LEFT_OUT := -k "not test_forked_workers_read_and_render"
FUZZ_SECONDS ?= 600

.PHONY: build demo docs test test-torch fuzz bench lint format wheel check-packages everything clean

build:
	@scripts/install-packages build
	@scripts/install-wgpu
	@test -f $(BUILD)/build.ninja || cmake --preset $(PRESET)
	cmake --build $(BUILD) --parallel $(JOBS)

demo: build
	$(BUILD)/bin/examples/demo build/demo.png

# The manual needs no compiled library.
docs: $(DOCS_VENV)/installed
	@scripts/install-packages docs
	PATH=$(CURDIR)/$(DOCS_VENV)/bin:$$PATH NO_MKDOCS_2_WARNING=1 mkdocs build --strict

test: everything
	ctest --preset $(PRESET) --parallel $(JOBS)
	$(SANITIZED) $(PYTHON) -m pytest --numprocesses $(JOBS) --maxprocesses 8 --dist worksteal \
	  $(if $(SANITIZED),-m "not unsanitized") $($(PRESET)_LEFT_OUT)

# PyTorch is large, so only its own tests need it. They also try the package in a conda environment.
test-torch: everything $(CONDA)/installed
	PYTHONPATH=$(CURDIR)/$(BUILD)/python ISOKERN_BUILD=$(BUILD) $(CONDA)/bin/python -m pytest -m torch \
	  --numprocesses $(JOBS) --maxprocesses 8 --dist worksteal

fuzz: everything
	CXX=$(or $(CLANG),clang++) cmake --preset fuzz --log-level=WARNING
	cmake --build build/fuzz --parallel $(JOBS)
	$(PYTHON) tests/fuzz/seeds.py build/fuzz/corpus
	scripts/fuzz $(FUZZ_SECONDS) $(PARSERS)

bench: everything
	rm -f $(BUILD)/bench.jsonl
	for part in . sweep.py scaling.py; do $(PYTHON) bench/python/$$part --log $(BUILD)/bench.jsonl || exit; done
	$(PYTHON) bench/python/report.py $(BUILD)/bench.jsonl

lint: everything
	scripts/lint $(BUILD) $(VENV)

format: everything
	scripts/lint $(BUILD) $(VENV) --fix

wheel: $(VENV)/installed
	@scripts/install-packages build
	@scripts/install-wgpu
	scripts/build-wheel $(VENV) dist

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

$(CONDA)/installed: $(VENV)/installed
	scripts/install-torch $(CONDA) $(VENV)
	touch $@

$(VENV)/installed: scripts/requirements.txt
	@scripts/install-packages python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@

$(DOCS_VENV)/installed: scripts/manual/requirements.txt
	@scripts/install-packages python
	python3 -m venv $(DOCS_VENV)
	$(DOCS_VENV)/bin/pip install --quiet --no-compile --requirement $<
	touch $@
