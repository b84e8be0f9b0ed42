# Benchmarks. SETS selects workloads, KERNEL forces a kernel, ARGS goes to the script.

KNNJOIN_BENCH_CACHE ?= $(HOME)/.cache/knnjoin
export KNNJOIN_BENCH_CACHE

BENCH_VENV := $(KNNJOIN_BENCH_CACHE)/venv
BENCH_PYTHON := $(BENCH_VENV)/bin/python
BENCH_MKL := $(KNNJOIN_BENCH_CACHE)/mkl_any_cpu.so
BENCH_ARGS = $(SETS) $(if $(KERNEL),--kernel=$(KERNEL)) $(ARGS)

.PHONY: bench bench-graph bench-search bench-approx bench-projection bench-metrics bench-deps

bench: all bench-deps $(BENCH_MKL)
	$(BENCH_PYTHON) test/bench/exact.py $(BENCH_ARGS)

bench-approx: all bench-deps $(BENCH_VENV)/requirements-approx.txt
	$(BENCH_PYTHON) test/bench/approx.py $(BENCH_ARGS)

bench-search: all bench-deps
	$(BENCH_PYTHON) test/bench/search.py $(SETS)

.PHONY: bench-npsim
bench-npsim: all bench-deps $(BENCH_MKL)
	$(BENCH_PYTHON) test/bench/npsim.py $(ARGS)

bench-projection: all bench-deps
	$(BENCH_PYTHON) test/bench/projection.py $(BENCH_ARGS)

bench-graph: all bench-deps
	$(BENCH_PYTHON) test/bench/graph.py $(ARGS)

bench-metrics: all bench-deps $(BENCH_MKL)
	$(BENCH_PYTHON) test/bench/metrics.py $(ARGS)

.PHONY: bench-interrupt
bench-interrupt: all $(BUILD)/kit.$(SO)
	KNNJOIN_BUILD=$(BUILD) tclsh test/bench/interrupt.tcl $(SETS:%='%')

bench-deps: $(BENCH_VENV)/requirements.txt

$(BENCH_PYTHON):
	python3 -m venv $(BENCH_VENV)

$(BENCH_VENV)/requirements.txt: test/bench/requirements.txt | $(BENCH_PYTHON)
	$(BENCH_PYTHON) -m pip install -q -r $<
	cp $< $@

# One at a time, since not every platform has them all.
$(BENCH_VENV)/requirements-approx.txt: test/bench/requirements-approx.txt | $(BENCH_PYTHON)
	for peer in $$(cat $<); do $(BENCH_PYTHON) -m pip install -q $$peer || echo "skipped $$peer"; done
	cp $< $@

# MKL 2024 is the last that can be made to run its best code on AMD.
$(BENCH_MKL): test/bench/peers/mkl_any_cpu.c
	test -d $(@D)/mkl || micromamba create -q -y -p $(@D)/mkl -c conda-forge \
	    python=3.11 faiss-cpu 'libblas=*=*mkl' 'mkl<2025' || echo "skipped FAISS with MKL"
	$(CC) -shared -fPIC -o $@ $<

.PHONY: bench-sweep bench-scale

bench-sweep: all bench-deps $(BENCH_MKL)
	$(BENCH_PYTHON) test/bench/sweep.py $(ARGS)

bench-scale: all bench-deps
	.ci/install time util-linux
	$(BENCH_PYTHON) test/bench/scale.py $(ARGS)

# The peers' Python makes the data, and one that can load extensions runs the joins.
.PHONY: bench-distributed
bench-distributed: bench-deps $(INSTALL_VENV)/installed
	$(BENCH_PYTHON) test/bench/prepare.py $(or $(SETS),fashion glove)
	$(INSTALL_VENV)/bin/python test/bench/sharded.py $(BENCH_ARGS)
