PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-windows installer lint docs bench

demo: .venv/run.stamp
	$(BIN)/muster demo

# Compiled first, since the tests start Muster hundreds of times.
test: lint
	$(BIN)/python -m compileall -q app analysis drivers station resources
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

# TESTS=@tests/support/wine/quick.txt runs the part that CI runs.
test-windows: build/windows/python.stamp
	QT_QPA_FONTDIR=Z:/usr/share/fonts/truetype/dejavu \
		tests/support/wine/run.sh build/windows/prefix build/windows/python/python.exe \
		-m pytest -n 2 --dist loadfile $(TESTS)

installer: .venv/windows.stamp
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/windows/installer.sh

lint: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/test.stamp
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m tests.benchmarks.everything $(STUDIES)

docs: .venv/run.stamp
	$(BIN)/python scripts/make_reference.py

.venv/run.stamp: pyproject.toml scripts/packages-run.txt
	scripts/install-packages.sh scripts/packages-run.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[reference]'
	touch $@

# Resemblyzer is wanted for its weights alone, so without PyTorch.
.venv/test.stamp: .venv/run.stamp scripts/packages-test.txt
	scripts/install-packages.sh scripts/packages-test.txt
	$(BIN)/pip install --quiet --editable '.[reference,cluster,test]'
	$(BIN)/pip install --quiet --no-deps resemblyzer==0.1.4
	touch $@

.venv/windows.stamp: .venv/run.stamp scripts/packages-windows.txt
	scripts/install-packages.sh scripts/packages-windows.txt
	$(BIN)/pip install --quiet uv
	touch $@

build/windows/python.stamp: .venv/windows.stamp
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/support/wine/prepare.sh build/windows/python
	touch $@
