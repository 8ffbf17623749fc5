# `make demo` and `make test` set up all that they need, in a virtual environment in this folder.

# $(call get_executable,COMMAND,MODULE): the real path of that Python, if it runs and imports MODULE.
get_executable = $(1) -c 'import os, sys, $(2); print(os.path.realpath(sys.executable))' 2>/dev/null
# $(call find_python,VERSION,MODULE) tries every directory of PATH, because a pyenv shim can exist and fail.
find_python = $(shell IFS=:; for directory in $$PATH; do \
    PYENV_VERSION=$(1) $(call get_executable,"$$directory/python$(1)",$(2)) && break; done)
# This runs in /, where .python-version does not apply to a pyenv shim.
find_python3 = $(shell cd / && $(call get_executable,python3,$(1)))
# The version and prefix of a Python that imports MODULE. A virtual environment reports those of its base.
get_identity = $(shell $(1) -c 'import os, sys, $(2); print(sys.version, os.path.realpath(sys.base_prefix))' 2>/dev/null)

PINNED_VERSION := $(shell cat .python-version)
LATEST_VERSION := 3.15
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check

ifdef AMENT_PREFIX_PATH
# ROS 2 is sourced. Its rclpy was built for one Python and one numpy, so those stay as they are,
# and its pytest plugins do not load in pytest 8.1 or later.
VENV ?= .venv-$(or $(ROS_DISTRO),ros)
REQUIRED_MODULE := rclpy
NO_PYTHON := ROS 2 is sourced, but $(or $(PYTHON),python3) cannot import rclpy; name the Python of ROS with PYTHON=
SYSTEM_PYTHON = $(shell $(call get_executable,/usr/bin/python3,rclpy))
VENV_OPTIONS := --system-site-packages
KEEP = numpy==$(shell $(INTERPRETER) -c 'import numpy; print(numpy.__version__)')
KEEP_FOR_TESTS = $(KEEP) 'pytest~=8.0.0'
else
VENV ?= .venv
REQUIRED_MODULE := venv
NO_PYTHON := cannot run $(or $(PYTHON),python3); name Python 3.10 or later with PYTHON=
ADD_ROS = $(PIP) --editable '.[ros]' || echo "The ROS wheels did not install; carrying on without rclpy."
ADD_BUILDERS = if $(BIN)/python -c 'import rclpy' 2>/dev/null; then $(PIP) --editable '.[interfaces]'; fi
ADD_GTSAM = $(PIP) --editable '.[peers]' || echo "gtsam did not install; the test of its example will skip."
endif
BIN := $(VENV)/bin

ifdef PYTHON
INTERPRETER := $(shell $(call get_executable,$(PYTHON),$(REQUIRED_MODULE)) || \
    (cd / && $(call get_executable,$(PYTHON),$(REQUIRED_MODULE))))
else
INTERPRETER := $(or $(call find_python,$(PINNED_VERSION),$(REQUIRED_MODULE)),$(call find_python3,$(REQUIRED_MODULE)))
endif
INTERPRETER := $(or $(INTERPRETER),$(SYSTEM_PYTHON))
# norfair requires numpy 1, which has no wheels after Python 3.12.
PEERS_PYTHON ?= $(or $(call find_python,3.12,venv),$(INTERPRETER))

# mypy's verdict changes with each release of these, so on every machine it reads the same ones.
# 3.12 is the oldest Python that this numpy supports.
TYPED := backports.zstd==1.9.0 matplotlib==3.11.2 numpy==2.6.0 opencv-python-headless==5.1.0.95
TYPED_FOR := --python-version 3.12

.PHONY: help setup demo test test-wheel require-rclpy lint bench docs clean FORCE

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

setup: $(VENV)/.tools ## Install the package and its test tools; only this needs the network

demo: $(VENV)/.package ## Run the demo, and write its report
	$(BIN)/bayes-belief demo

test: lint ## Check style and types, and run the tests
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The tests of each command that needs no ROS. src/ is not on their path, so they import the wheel's files.
WHEEL_TESTS := test/test_docs.py test/test_docking_tutorial.py test/test_released.py test/test_without_rclpy.py \
    test/cli test/bags/test_reader.py test/calibration/test_calibrate_command.py test/expectations/test_expectations.py \
    test/expectations/test_plugin.py test/lab/test_demo.py test/prune/test_tutorial.py \
    test/lab/test_lab_command.py -k 'not real_runs'

test-wheel: export PYTHONPATH :=
test-wheel: export PYTHONDONTWRITEBYTECODE :=
test-wheel: ## Build a wheel, install it on the latest Python with no ROS, and test it there
	$(or $(call find_python,$(LATEST_VERSION),venv),$(error python$(LATEST_VERSION) is not on PATH)) -m venv --clear .venv-wheel
	.venv-wheel/bin/python -m pip install --quiet --disable-pip-version-check build
	.venv-wheel/bin/python -m build --quiet --outdir .venv-wheel/dist
	.venv-wheel/bin/python -m pip install --quiet --disable-pip-version-check --no-compile "$$(echo .venv-wheel/dist/*.whl)[ros,test]"
	.venv-wheel/bin/bayes-belief test examples/ci
	.venv-wheel/bin/pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal $(WHEEL_TESTS)

require-rclpy: setup
	$(BIN)/python -c 'import rclpy'

lint: setup ## Check style and types alone
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/lint-imports --no-cache
	PYTHONPATH=$(VENV)/typed $(BIN)/python -m mypy $(TYPED_FOR)

bench: setup .venv-peers/.peers ## Run the benchmarks, on an idle machine
	$(BIN)/python benchmarks/run.py --peers .venv-peers/bin/python $(ONLY)

docs: $(VENV)/.package ## Write docs/settings.md from the settings' declarations
	$(BIN)/python -m bayes_belief.config.reference docs/settings.md

clean: ## Remove the virtual environment, builds and caches, but not Gazebo or any report
	rm -rf .venv .venv-* .cache .hypothesis .mypy_cache .pytest_cache .ruff_cache build dist src/*.egg-info
	find src test benchmarks launch -name __pycache__ -prune -exec rm -r {} +

.venv-peers/.peers:
	$(PEERS_PYTHON) -m venv --clear .venv-peers
	.venv-peers/bin/pip install --quiet --disable-pip-version-check PyYAML norfair==2.3.0 stonesoup==1.9.1
	@touch $@

# Rebuild a virtual environment that another interpreter made, or whose creation stopped before pip.
ifneq ($(call get_identity,$(BIN)/python,pip),$(if $(INTERPRETER),$(call get_identity,$(INTERPRETER),venv),none))
$(VENV)/pyvenv.cfg: FORCE
endif
$(VENV)/pyvenv.cfg:
	@$(or $(INTERPRETER),$(error $(NO_PYTHON))) -c 'import sys; sys.version_info >= (3, 10) or sys.exit("Name Python 3.10 or later with PYTHON=")'
	$(INTERPRETER) -m venv $(VENV_OPTIONS) $(if $(wildcard $@),--clear) $(VENV)

$(VENV)/.package: setup.py $(VENV)/pyvenv.cfg
	$(PIP) --editable . $(KEEP)
	$(ADD_ROS)
	@touch $@

$(VENV)/.tools: $(VENV)/.package Makefile
	$(PIP) --editable '.[test,lint]' $(KEEP_FOR_TESTS)
	$(PIP) --upgrade --target $(VENV)/typed $(TYPED_FOR) --only-binary :all: --ignore-requires-python \
	    --no-deps --no-compile $(TYPED)
	$(ADD_BUILDERS)
	$(ADD_GTSAM)
	@touch $@

include lab.mk
