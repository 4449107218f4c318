PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

# Where bytecode is turned off, each of the tests' many processes would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-cluster lint

install: $(INSTALLED)

demo: $(INSTALLED)
	$(BIN)/asag demo

# A worker that was ended for hanging is not replaced, since the next would be given the same test.
test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup --max-worker-restart 0

# The tests get a network with no route out, and every process that they start ends with them.
# The shell stays as process 1 to reap orphans, since Ray's workers take a dead raylet's zombie for a live one.
test-cluster: $(INSTALLED)
	unshare --map-root-user --net --pid --fork --kill-child --mount-proc sh -c '$(BIN)/pytest tests/cluster --maxfail 2 --durations 10; exit $$?'

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
