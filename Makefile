# Each target installs what it needs into .venv/ and .tools/; scripts/tools.mk says how.

BIN := .venv/bin
INSTALL := $(MAKE) --no-print-directory --silent --jobs --file scripts/tools.mk
LAB_RUNS_HERE := $(shell [ "$$(id -u)" = 0 ] && unshare --mount --net true 2>/dev/null && echo yes)
NO_LAB := The lab needs Linux and root, with the right to make namespaces

.NOTPARALLEL:
.PHONY: help setup tools lab demo test quick bench lint docs lock

help: ## List the targets
	@sed -nE 's/^([a-z]+):.*## (.*)/\1|\2/p' Makefile | awk -F'|' '{ printf "make %-6s %s\n", $$1, $$2 }'

setup: ## Install what `cdktf deploy` needs
	@$(INSTALL) deploy
	@echo 'Ready. In each new shell, run: export PATH="$$PWD/.tools/bin:$$PATH"'

tools: ## Install what the tests need too; takes no root
	@$(INSTALL) test

lab: ## Build the lab's image too
	@[ -n "$(LAB_RUNS_HERE)" ] || { echo "$(NO_LAB). On Linux: make tools && sudo make $(MAKECMDGOALS)" >&2; exit 1; }
	@missing=$$(scripts/lab-packages.sh); [ -z "$$missing" ] || { echo "Missing prerequisite: apt-get install $$missing" >&2; exit 1; }
	@$(INSTALL) test image

demo: lab ## Deploy a cluster into the lab, with no account; KEEP=1 leaves it up until Ctrl-C
	@$(BIN)/python -m tests.lab.demo

# Under CI a lab that cannot run is a failure.
ifneq ($(LAB_RUNS_HERE)$(filter true,$(CI)),)
test: lab lint ## Run lint, types and all tests
	scripts/run-tests.sh $(ARGS)
else
test: tools lint
	@$(BIN)/pytest -m "not lab" $(ARGS); status=$$?; echo "The lab tests were left out. $(NO_LAB)."; exit $$status
endif

quick: lint ## Run lint, types, and the unit and snapshot tests
	@$(INSTALL) deploy terraform
	$(BIN)/pytest tests/unit tests/snapshot $(ARGS)

bench: lab ## Time everything; docs/performance.md explains ARGS
	@command -v vde_switch >/dev/null && command -v wirefilter >/dev/null || \
		{ echo "Missing prerequisite: apt-get install vde-switch vde-wirefilter" >&2; exit 1; }
	@$(INSTALL) ansible
	@$(BIN)/python -m bench $(ARGS)

lint: ## Check style, types and the direction of imports
	@$(INSTALL) python
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: ## Regenerate the reference and the schema of cluster.yaml from the models
	@$(INSTALL) python
	$(BIN)/python scripts/generate_docs.py

lock: ## Update Pipfile.lock from pyproject.toml
	@$(INSTALL) pipenv
	PIPENV_VENV_IN_PROJECT=1 PIPENV_IGNORE_VIRTUALENVS=1 .tools/pipenv/bin/pipenv lock
	$(BIN)/python scripts/lockfile.py strip
