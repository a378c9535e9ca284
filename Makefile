# Every target sets up what it needs in .venv, with the newest Python (3.10 or later) it finds.
# Choose another with: make test PYTHON=/path/to/python
CANDIDATES = python3 python $(addprefix python3.,10 11 12 13 14 15) \
	$(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/3.1*/bin/python)
PROBE = import sys, ensurepip; v = sys.version_info; \
	v >= (3, 10) and v.releaselevel == "final" and print(v.minor * 1000 + v.micro, sys.executable)
PYTHON ?= $(shell for p in $(CANDIDATES); do "$$p" -c '$(PROBE)' 2>/dev/null; done \
	| sort -n | tail -n 1 | cut -d' ' -f2-)
VENV ?= .venv
RUN = $(VENV)/bin/python

.PHONY: play aggregate test lint bench-speed bench-scout reproduce

play: $(VENV)/.base
	$(RUN) arcprio.py play practice-walk

aggregate: $(VENV)/.base
	$(RUN) arcprio.py aggregate docs/example

test: $(VENV)/.dev
	$(RUN) -m pytest -n auto --dist worksteal

lint: $(VENV)/.dev
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy

bench-speed: $(VENV)/.dev
	@status=0; for script in tests/benchmarks/speed_*.py; do $(RUN) $$script || status=1; done; exit $$status

bench-scout: $(VENV)/.dev
	$(RUN) tests/benchmarks/measure_scout.py $(MEASURES)

reproduce: $(VENV)/.dev
	$(RUN) tests/benchmarks/reproduce.py

$(RUN):
	@python="$(PYTHON)"; test -n "$$python" \
		|| { echo "arcprio needs Python 3.10 or later, with its venv module." >&2; exit 1; }; \
		"$$python" -m venv $(VENV)

$(VENV)/.base: requirements.txt | $(RUN)
	$(RUN) -m pip install --quiet -r requirements.txt
	@touch $@

$(VENV)/.dev: pyproject.toml | $(RUN)
	$(RUN) -m pip install --quiet --editable ".[dev]"
	@touch $@
