PYTHON ?= python3
BIN := .venv/bin
INSTALLER ?= $(BIN)/python -m pip install -q

.PHONY: demo install compile test mutants lint docs notebooks api

demo: install
	$(BIN)/python examples/demo.py

install: .venv/installed

# Otherwise every test worker would compile the same kernels.
compile: install
	$(BIN)/python tests/compile_kernels.py

test: compile
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal

mutants: compile
	OMP_NUM_THREADS=1 $(BIN)/python tests/certificate/mutants.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

# JupyterLab serves the whole checkout, as the lessons link to the manual.
notebooks: install
	$(INSTALLER) -e ".[notebooks]"
	$(BIN)/python examples/make_notebooks.py
	PATH="$(abspath $(BIN)):$$PATH" jupyter lab --LabApp.default_url=/lab/tree/notebooks \
		$(if $(filter 0,$(shell id -u)),--allow-root)

api: install
	$(BIN)/python tests/packaging/public_api.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALLER) -e ".[dev,dask,docs,plot]"
	$(INSTALLER) -e ".[ecos]" || echo "ECOS did not build here; its tests are skipped."
	touch $@
