# Every target creates its own environment. uv finds or downloads the interpreter that .python-version names.
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
UV := $(or $(shell command -v uv),$(abspath .uv/bin/uv))
# TORCH=cpu installs PyTorch without the CUDA runtime, from PyTorch's own index.
INSTALL := $(UV) pip install --quiet $(if $(TORCH),--torch-backend $(TORCH))
export PATH := $(BIN):$(PATH)

.PHONY: demo lab test test-full bench docs export format lock

demo: $(VENV)/.installed
	$(BIN)/prostate-wb demo --out demo

lab: $(VENV)/.installed
	$(BIN)/prostate-wb lab workbench $(LAB_OPTIONS)

# The notebooks, tests/, ruff, mypy, the import rule and the export check are all pytest cases,
# so one closing line counts them.
test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto -m "not slow"

test-full: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto

# The peers have an environment of their own, and both sides stay on the CPU. DATA holds promise12/ and prostatex/.
MINUTES ?= 1,5,15
FOLDS ?= 0,1,2,3,4
BENCH := $(abspath runs/bench-$(shell date +%Y%m%d-%H%M%S))
bench: $(VENV)/.installed .peers/venv/.installed
	@test -d "$(DATA)" || { echo "Give DATA=DIRECTORY, which holds promise12/ and prostatex/."; exit 1; }
	mkdir -p $(BENCH)
	CUDA_VISIBLE_DEVICES= $(BIN)/papermill nbs/benchmarks/peers.ipynb $(BENCH)/peers.ipynb --cwd nbs/benchmarks --log-output \
		-r data $(abspath $(DATA)) -r out $(BENCH) -r python $(abspath .peers/venv)/bin/python \
		-r minutes $(MINUTES) -r folds $(FOLDS)

.peers/venv/.installed: nbs/benchmarks/peers/requirements.txt | $(UV)
	$(UV) venv --quiet --clear .peers/venv
	$(INSTALL) --python .peers/venv --requirement $<
	# Its own requirements would bring a GPU runtime.
	$(INSTALL) --python .peers/venv --no-deps lavlab-taps==1.1.2
	touch $@

# Without Quarto on PATH, nbdev would try to install it with sudo.
docs: $(VENV)/.installed-dev
	@command -v quarto >/dev/null || { echo "Install Quarto first: conda-forge has it."; exit 1; }
	$(BIN)/nbdev_docs

export: format
	$(BIN)/nbdev_clean
	$(BIN)/nbdev_export
	$(BIN)/prostate-wb settings > docs/settings.md

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --select I --fix --quiet .
	$(BIN)/ruff format --quiet .

# Rewrites requirements.lock with the latest releases that settings.ini allows.
lock: | $(UV)
	$(UV) pip compile --quiet --upgrade --universal --python-version $$(cat .python-version) --extra dev --no-annotate \
		--custom-compile-command "make lock" pyproject.toml --output-file requirements.lock

$(abspath .uv/bin/uv):
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv

$(VENV)/.installed: .python-version settings.ini setup.py requirements.lock | $(UV)
	$(UV) venv --quiet --clear $(VENV)
	$(INSTALL) --python $(VENV) --constraint requirements.lock --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(INSTALL) --python $(VENV) --constraint requirements.lock --editable ".[dev]"
	touch $@
