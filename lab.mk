# The Gazebo labs. The Makefile includes this file, and gives it $(BIN) and `setup`.

GAZEBO_PACKAGES := libgz-sim=10.1 gz-transport-python=15 gz-msgs-python=12 mesa-llvmpipe
CONDA ?= $(firstword $(shell command -v micromamba || command -v conda) $(MAMBA_EXE) $(CONDA_EXE))
HAVE_GAZEBO = $(BIN)/python -c 'from bayes_belief.lab.gazebo import find_gazebo; find_gazebo()'

.PHONY: gazebo lab test-lab bench-lab

gazebo: setup ## Install Gazebo from conda-forge into .gazebo/ (3 GB), unless it is already present
	@if ! $(HAVE_GAZEBO) 2>/dev/null; then \
	    if [ -z "$(CONDA)" ]; then \
	        echo "Gazebo is missing, and so are micromamba and conda, which would install it." >&2; \
	        echo "Install one of them, or run: $(BIN)/bayes-belief lab dock --no-gazebo" >&2; \
	        exit 2; \
	    fi; \
	    echo "Installing Gazebo from conda-forge into .gazebo/ (3 GB)"; \
	    "$(CONDA)" $(if $(wildcard .gazebo/conda-meta),install,create) --yes --quiet --prefix "$(CURDIR)/.gazebo" \
	        --override-channels --channel conda-forge $(GAZEBO_PACKAGES); \
	fi

lab: gazebo ## Run the dock lab in Gazebo
	$(BIN)/bayes-belief lab dock

test-lab: gazebo ## Test each lab in Gazebo, end to end
	$(BIN)/pytest -m gazebo test/lab

bench-lab: gazebo ## Compare gated, trusting and voting rovers over 20 seeded approaches in Gazebo
	$(BIN)/python benchmarks/docking.py
