# Every target makes the environment that it needs in .venv, from the versions in constraints.txt.
# TensorFlow, which the tests need, has no build for a later Python than the one in .python-version.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
PINS := pyproject.toml constraints.txt
INSTALL := -m pip install --quiet --disable-pip-version-check --constraint $(CURDIR)/constraints.txt
TEST_EXTRAS := deep,aeon-deep,pycatch22,cluster,qubo,chronos

.PHONY: demo test test-fast coverage api lint wheel-check bench archive study study-full study-subset study-replication browser

demo: .venv/demo-ready
	$(BIN)/tscbench run --grid quick --out runs/quick
	$(BIN)/tscbench report runs/quick

test: .venv/test-ready browser
	$(BIN)/pytest -n 2 --dist worksteal

# Leaves out the tests that start workers or need TensorFlow, PyTorch or a browser.
test-fast: .venv/fast-ready
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow" --ignore tests/clusterers/deep

coverage: .venv/test-ready browser
	PYTHONPATH=$(CURDIR)/tests/coverage_hook $(BIN)/pytest -n 2 --dist worksteal \
		--cov --cov-report term --cov-report html:build/coverage

api: .venv/fast-ready
	$(BIN)/python docs/generate_api.py

lint: .venv/test-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The three commands, from a built wheel without extras, in an empty directory.
wheel-check:
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(PYTHON) -m venv "$$scratch/env"; \
	"$$scratch/env/bin/python" -m pip wheel --quiet --no-deps --wheel-dir "$$scratch" .; \
	"$$scratch/env/bin/python" $(INSTALL) "$$scratch"/tscbench-*.whl; \
	mkdir "$$scratch/empty"; cd "$$scratch/empty"; PATH="$$scratch/env/bin:$$PATH"; \
	tscbench generate; tscbench run --grid grid.yaml; tscbench report; \
	test -s results/starter/report/index.html

# `make bench SECTIONS="distances wide"` runs only those.
# tsdistances pins an old scikit-learn that it does not need.
bench: .venv/bench-ready
	$(BIN)/python $(INSTALL) --no-deps tsdistances kshape
	$(BIN)/python -m experiments.bench $(SECTIONS)

# The leaderboard of docs/archive.md: `make archive UCR=DIRECTORY`. `PUBLISHED=FILE` also ranks it beside other
# people's results. The runs resume in runs/archive/, and share their feature tables.
archive: $(addprefix archive-,pooled train-test pooled-costly train-test-costly noise)
	$(BIN)/python -m experiments.archive leaderboard $(if $(PUBLISHED),--published "$(PUBLISHED)")
	$(BIN)/tscbench report runs/archive/noise
	cp $(addprefix runs/archive/noise/report/,by_noise.csv figures/ari_by_noise.png) results/archive/noise

# Exit status 1 means that some cells failed, as by a timeout. The leaderboard lists those.
archive-%: .venv/archive-ready
	@test -d "$(UCR)" || { echo "name the archive's directory: make archive UCR=DIRECTORY"; exit 2; }
	mkdir -p runs && ln -sfn "$$(cd "$(UCR)" && pwd)" runs/ucr
	$(BIN)/tscbench run --grid experiments/archive/$*.yaml --out runs/archive/$* \
		--cache-directory runs/archive/cache || [ $$? = 1 ]

# The three runs behind docs/findings.md. They resume in runs/, and their small outputs go to results/study/.
# `make study-replication PUBLISHED=FILE` also compares with the authors' results.
study: study-full study-subset study-replication

study-full: .venv/demo-ready
	$(call run_and_publish,full,mean)
	$(BIN)/python -m experiments.study.high_noise runs/full results/study/full

study-subset: .venv/subset-ready
	$(call run_and_publish,subset,mean)

study-replication: .venv/demo-ready
	$(call run_and_publish,replication,per-fold)
	$(BIN)/python -m experiments.study.high_noise runs/replication results/study/replication
	$(if $(PUBLISHED),$(BIN)/python -m experiments.study.compare "$(PUBLISHED)")

define run_and_publish
$(BIN)/tscbench run --grid experiments/study/$(1).yaml --out runs/$(1)
$(BIN)/python -m experiments.study.publish runs/$(1) results/study/$(1) --select $(2)
endef

# The report's page is tested in Chromium. Outside CI that test is skipped where there is none.
browser:
	@if [ -n "$$CI" ] && ! command -v chromium >/dev/null; then \
		apt-get update -qq && apt-get install -y -qq chromium; fi

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo-ready: PACKAGES := '.[deep]'
.venv/fast-ready: PACKAGES := . --group dev
.venv/test-ready: PACKAGES := '.[$(TEST_EXTRAS)]' --group dev
.venv/subset-ready: PACKAGES := '.[deep,aeon-deep]'
.venv/archive-ready: PACKAGES := '.[chronos]'
.venv/bench-ready: PACKAGES := '.[deep,aeon-deep,chronos]' --group bench
.venv/%-ready: $(PINS) | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable $(PACKAGES)
	touch $@
