PYTHON ?= python3
BIN := .venv/bin
# Many images set this. Each of the tests' many processes would then compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install run test test-long test-crewai test-frameworks test-lowest lint services services-stop quality bench bench-calls bench-turns bench-peer-recall bench-recall bench-tuning chaos soak

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt -e '.[all,dev]'
	touch $@

run: install
	$(BIN)/continuum demo

test: install
	$(BIN)/pytest -q -n 3 --dist worksteal $(ARGS)

test-long: install
	$(BIN)/pytest -q -n 3 --long -m long $(ARGS)
	$(BIN)/pytest -q -n 3 --scaled tests/contract

# CrewAI's pins conflict with those of the other extras, so it has an environment of its own.
.venv-crewai/installed: .venv/installed tests/apps/crewai/requirements.txt
	$(PYTHON) -m venv --without-pip .venv-crewai
	$(BIN)/uv pip install --quiet --python .venv-crewai/bin/python -e '.[crewai]' -r tests/apps/crewai/requirements.txt
	touch $@

test-crewai: .venv-crewai/installed
	.venv-crewai/bin/pytest -q tests/apps/crewai $(ARGS)

# So do those of Google's ADK and of LlamaIndex, which share one.
.venv-frameworks/installed: .venv/installed tests/apps/frameworks/requirements.txt
	$(PYTHON) -m venv --without-pip .venv-frameworks
	$(BIN)/uv pip install --quiet --python .venv-frameworks/bin/python -e '.[adk,llama-index,server]' -r tests/apps/frameworks/requirements.txt
	touch $@

test-frameworks: .venv-frameworks/installed
	.venv-frameworks/bin/pytest -q tests/apps/frameworks $(ARGS)

test-lowest: install
	$(BIN)/python -m tests.lowest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

services: install
	@$(BIN)/python -m tests.services start

services-stop: install
	@$(BIN)/python -m tests.services stop

.venv-peers/installed: .venv/installed benchmarks/peers.txt
	$(PYTHON) -m venv --without-pip .venv-peers
	$(BIN)/uv pip install --quiet --python .venv-peers/bin/python -e '.[mcp]' -r benchmarks/peers.txt
	touch $@

quality: install
	$(BIN)/python -m benchmarks.quality "$(DATA)" $(ARGS)

bench: bench-calls bench-turns

bench-calls: .venv-peers/installed
	.venv-peers/bin/python -m benchmarks.speed $(CALLS)

bench-turns: .venv-peers/installed
	.venv-peers/bin/python -m benchmarks.turns "$(or $(DATA),$(error Whole turns need DATA=folder))" $(ARGS)

bench-peer-recall: .venv-peers/installed
	.venv-peers/bin/python -m benchmarks.peer_recall "$(DATA)"

bench-recall bench-tuning: bench-%: install
	$(BIN)/python -m benchmarks.$* "$(DATA)" $(ARGS)

bench-%: install
	$(BIN)/python -m benchmarks.$* $(ARGS)

chaos: install
	$(BIN)/python -m tests.faults.chaos $(ARGS)

soak: install
	$(BIN)/python -m tests.faults.soak $(ARGS)
