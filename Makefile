PYTHON ?= python3
PRECISION ?= fp16
DATA ?= ../shared/data
MINUTES ?= 1.5
VENV ?= .venv
BIN := $(VENV)/bin
# The installer's arguments for this machine's GPU, if it has one.
GPU = $(if $(wildcard /etc/nv_tegra_release),jetson,$(if $(shell command -v nvidia-smi),rtx --train))

.PHONY: demo test lint engines gpu-check bundles bench paper

demo: $(VENV)/.base
	$(BIN)/fs6d-edge run --input api/demo/clip.mp4 --intrinsics api/demo/camera.yaml \
		--output build/demo/poses.jsonl --record build/demo/overlay.mp4 --overwrite
	@echo "Wrote build/demo/overlay.mp4 and build/demo/poses.jsonl"

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

# mypy and import-linter cannot follow package-dir, so they read a tree of links to the source.
lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pip install -q --no-deps --upgrade --target build/lint -e . --config-settings editable_mode=strict
	MYPYPATH=$$(echo build/__editable__*) $(BIN)/mypy -p fs6d_edge
	PYTHONPATH=$$(echo build/__editable__*) $(BIN)/lint-imports

# These two leave an environment of deploy/install.py as it is, since pip would undo its swaps.
engines:
	@test -x $(BIN)/fs6d-edge || $(MAKE) $(VENV)/.base
	$(BIN)/fs6d-edge engines --precision $(PRECISION) $(if $(BUNDLE),--bundle "$(BUNDLE)")

gpu-check:
	@$(BIN)/python -c "import cuda.bindings" 2>/dev/null || $(if $(GPU), \
		$(PYTHON) deploy/install.py $(GPU) --venv $(VENV), \
		{ echo "error: No NVIDIA GPU was found: there is no nvidia-smi. Install the driver." >&2; false; })
	$(BIN)/python -m fs6d_edge.profiling.gpu_check $(if $(BUNDLE),--bundle "$(BUNDLE)") $(OPTIONS)

bundles: $(VENV)/.train
	$(BIN)/python -m fs6d_edge.training.reference_bundles assemble weights "$(DATA)" build/bundles

bench: $(VENV)/.train
	$(BIN)/python -m fs6d_edge.profiling.bench

# BUNDLE is trained on renders alone, and TUNED is it after fine-tuning.
paper: $(VENV)/.train
	test -n "$(BUNDLE)" -o -f build/bundles/cat-600.fs6d || $(MAKE) bundles
	$(BIN)/python -m fs6d_edge.profiling.paper "$(if $(wildcard $(DATA)/lm),$(DATA)/lm,$(DATA))" \
		"$(or $(BUNDLE),build/bundles/cat-0.fs6d)" "$(or $(TUNED),$(BUNDLE),build/bundles/cat-600.fs6d)" \
		build/paper --minutes $(MINUTES)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.train: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[train]"
	touch $@ $(VENV)/.base

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ $(VENV)/.train $(VENV)/.base
