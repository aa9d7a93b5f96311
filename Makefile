SHELL := bash
.SHELLFLAGS := -o pipefail -c
PYTHON ?= python3
VENV_PYTHON := .venv/bin/python
COLCON := $(VENV_PYTHON) -m colcon

.PHONY: setup simulation extras model build demo lint test clean

# The system's packages stay visible, so that a sourced ROS and a Jetson's own torch are used.
.venv/bin/pip:
	$(PYTHON) -m venv --system-site-packages .venv

setup: .venv/bin/pip
	@$(VENV_PYTHON) -u scripts/setup_venv.py

# A robot needs no renderer, so `setup` leaves it out.
simulation: setup
	@$(VENV_PYTHON) -u scripts/setup_venv.py simulation

# With these, no test skips for want of a library from PyPI.
extras: simulation
	@$(VENV_PYTHON) -u scripts/setup_venv.py benchmark
	@$(VENV_PYTHON) -u scripts/setup_venv.py evaluation
	@$(VENV_PYTHON) -u scripts/setup_venv.py training

model: setup
	.venv/bin/glass fetch

# colcon writes its own interpreter into the node's script, so it has to run from the venv.
build: setup
	$(COLCON) build | tail -n 1

demo: model $(if $(INPUT),,simulation)
	$(VENV_PYTHON) -m glass_perception.ros.demo $(if $(INPUT),"$(patsubst ~/%,$(HOME)/%,$(INPUT))")

lint: setup
	$(VENV_PYTHON) -m ruff check
	$(VENV_PYTHON) -m ruff format --check
	$(VENV_PYTHON) -m mypy

# `colcon test` succeeds even when tests fail; `colcon test-result` gives the verdict.
test: extras lint build model
	bash scripts/setup_cv_bridge.sh
	source install/setup.bash && $(COLCON) test --event-handlers console_direct+
	$(COLCON) test-result --verbose

clean:
	rm -rf build install log out/demo
