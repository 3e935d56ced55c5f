PYTHON ?= python3
BIN := .venv/bin
INSTALLER ?= $(BIN)/python -m pip install -q

.PHONY: demo install compile test lint docs notebooks api

demo: install
	$(BIN)/python examples/demo.py

install: .venv/installed

# Otherwise every test worker would compile the same kernels.
compile: install
	$(BIN)/python tests/compile_kernels.py

test: compile
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

# A notebook that is already there may hold someone's answers, so it is left alone.
notebooks: install
	$(INSTALLER) -e ".[notebooks]"
	mkdir -p notebooks && cp -R examples/lessons/marking notebooks/
	for lesson in examples/lessons/*.py; do \
		book=notebooks/$$(basename $$lesson .py).ipynb; \
		test -e $$book || $(BIN)/jupytext -q --to ipynb --set-kernel python3 -o $$book $$lesson; \
	done
	PATH="$(abspath $(BIN)):$$PATH" jupyter lab notebooks

api: install
	$(BIN)/python tests/packaging/public_api.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALLER) -e ".[dev,dask,docs,plot]"
	$(INSTALLER) -e ".[ecos]" || echo "ECOS did not build here; its tests are skipped."
	touch $@
