# The tasks are in tasks.py, which also runs without make.
PYTHON ?= $(or $(wildcard .venv/bin/python),python3)
TASKS := help install demo repro test slow lint bench model lock

.PHONY: $(TASKS)
$(TASKS):
	@$(PYTHON) tasks.py $@
