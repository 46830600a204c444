PYTHON ?= python3
PORT ?= 9092
BIN := .venv/bin

.PHONY: install demo test lint kafka faults soak speed

install: .venv/.serving

demo: install
	$(BIN)/deadpan demo

# make test ARGS="-k demo"
test: .venv/.training
	$(BIN)/pytest $(ARGS)

lint: .venv/.training
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kafka:
	@PYTHONPATH=tests exec $(PYTHON) -m servers.kafka_broker --port $(PORT)

# make speed CORPORA=path/to/corpora
faults soak speed: .venv/.training
	$(BIN)/python -m benchmarks.$@ $(if $(CORPORA),--corpora "$(CORPORA)") $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("deadpan needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.serving: pyproject.toml | $(BIN)/pip
	@echo "Installing deadpan into .venv. The first time takes about a minute."
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.training: .venv/.serving
	@echo "Installing the train and dev extras. torch is several GB, and is fetched once."
	$(BIN)/pip install --quiet --editable '.[train,dev]'
	@touch $@
