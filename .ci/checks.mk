# The checks that .ci/run adds to `make test`.

C_FILES = $(wildcard include/*.h ext/*.[ch] ext/*/*.[ch] test/*.h test/*/*.[ch] test/install/hosts/c/*.c)
PYTHON_SOURCES = $(shell git ls-files '*.py' ':!*/test_*.py')
TOOLS := $(BUILD)/lint-tools

check-deps:
	.ci/install git clang libclang-rt-dev clang-format clang-tidy python3-venv qemu-user \
		$(if $(filter x86_64,$(shell uname -m)),gcc-aarch64-linux-gnu libc6-dev-arm64-cross)

lint: lint-format lint-python lint-warnings lint-tidy

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

lint-warnings:
	for cc in gcc clang; do \
		$(MAKE) BUILD=$(BUILD)/$$cc CC=$$cc CFLAGS='-O2 -Werror' all $(BUILD)/$$cc/kit.so || exit; \
	done

# One file at a time: make tidy/ext/knnjoin.c
lint-tidy: $(addprefix tidy/,$(filter %.c,$(C_FILES)))
tidy/%:
	clang-tidy --quiet $* -- $(KNN_CFLAGS) -fno-caret-diagnostics

lint-python: $(TOOLS)/installed
	$(TOOLS)/bin/ruff check
	$(TOOLS)/bin/ruff format --check
	$(if $(PYTHON_SOURCES),$(TOOLS)/bin/mypy $(PYTHON_SOURCES))

$(TOOLS)/installed: .ci/requirements.txt
	python3 -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

# `make test` skips this file, which needs the real sqlite-vec.
test-vec0: $(TOOLS)/installed
	KNNJOIN_SQLITE_VEC=$$(realpath $(TOOLS)/lib/python3*/site-packages/sqlite_vec/vec0.so) \
		$(MAKE) test TESTS=vec0

# tclsh is not instrumented, so the sanitizer's runtime has to be loaded ahead of it.
sanitize: GOAL = test
sanitize-faults: GOAL = test-faults
sanitize sanitize-faults:
	KNNJOIN_INSTRUMENTED=1 \
	KNNJOIN_TCLSH="env LD_PRELOAD=$$(gcc -print-file-name=libasan.so) tclsh" \
	ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
	$(MAKE) $(GOAL) BUILD=$(BUILD)/sanitize CC=gcc CPPFLAGS=-DKNN_PLAIN_MALLOC \
		CFLAGS='-O2 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all'

WRAPPED := calloc free mmap mremap munmap pthread_create pthread_join knn_now
$(BUILD)/sweep: $(OBJECTS) $(addprefix $(BUILD)/test/faults/,sweep.o inject.o sites.o)
	$(CC) -pthread $(CFLAGS) $(WRAPPED:%=-Wl,--wrap=%) -o $@ $^ -lsqlite3 -lm

test-faults: $(LIBRARY) $(BUILD)/kit.so $(BUILD)/sweep
	KNNJOIN_BUILD=$(BUILD) tclsh test/run.tcl $(addprefix faults/,$(or $(TESTS),memory disk interrupt cycles))

$(BUILD)/crowd: $(BUILD)/test/faults/crowd.o
	$(CC) -pthread $(CFLAGS) -o $@ $^ -lsqlite3

test-races: $(LIBRARY) $(BUILD)/kit.so
	$(MAKE) BUILD=$(BUILD)/threads CC=gcc CPPFLAGS=-DKNN_PLAIN_MALLOC \
		CFLAGS='-O1 -g1 -fsanitize=thread' all $(BUILD)/threads/crowd
	$(MAKE) test TESTS=faults/races

FUZZERS := $(addprefix $(BUILD)/,options sources files graphs)
$(FUZZERS): $(BUILD)/%: $(BUILD)/test/fuzz/%.o $(BUILD)/test/fuzz/target.o $(OBJECTS)
	$(CC) -pthread $(CFLAGS) -fsanitize=fuzzer -o $@ $^ -lsqlite3 -lm

fuzzers: $(FUZZERS)

# Instrumenting the kernels takes minutes, and no parser is in them.
$(BUILD)/ext/kernel/%.o: override CFLAGS += $(KERNEL_CFLAGS)

fuzz: $(LIBRARY) $(BUILD)/kit.so
	$(MAKE) fuzzers BUILD=$(BUILD)/fuzz CC=clang CPPFLAGS='-DSQLITE_CORE -DKNN_PLAIN_MALLOC' \
		CFLAGS='-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' \
		KERNEL_CFLAGS=-fno-sanitize=all
	$(MAKE) test TESTS=fuzz/fuzz

test-mutants: $(LIBRARY) $(BUILD)/kit.so
	KNNJOIN_OBJECTS='$(abspath $(OBJECTS))' \
	KNNJOIN_COMPILE='$(CC) $(subst -I,-I$(CURDIR)/,$(KNN_CFLAGS)) $(CFLAGS)' \
		$(MAKE) test TESTS=mutants/mutants

# The counters are not atomic: a race loses counts, but leaves no line that ran at zero. A full disk
# would stop them from being written, so that test is left out.
COVERED = KNNJOIN_INSTRUMENTED=1 $(MAKE) BUILD=$(BUILD)/coverage CC=gcc \
	CFLAGS='-O2 --coverage -fprofile-update=single'
coverage: $(TOOLS)/installed
	rm -f $(BUILD)/coverage/ext/*.gcda $(BUILD)/coverage/ext/*/*.gcda
	$(COVERED) test
	$(COVERED) test-faults TESTS='memory interrupt'
	$(TOOLS)/bin/gcovr $(BUILD)/coverage/ext --filter ext/ --fail-under-line 95 --merge-lines \
		--gcov-ignore-parse-errors=all --merge-mode-functions=merge-use-line-min

emulate: $(LIBRARY) $(BUILD)/kit.so
	+.ci/emulate $(BUILD) $(TESTS)

# The AMX kernel on a model of its instructions. Without AVX-512 VNNI the other kernels run alone.
test-amx-model: $(OBJECTS) $(BUILD)/kit.so
	mkdir -p $(BUILD)/amx && cp $(BUILD)/kit.so $(BUILD)/amx
	$(CC) -shared $(KNN_CFLAGS) $(CFLAGS) -include test/amx_model.h -o $(BUILD)/amx/knnjoin.so \
		ext/kernel/amx.c $(filter-out %/amx.o,$(OBJECTS)) -lm
	KNNJOIN_BUILD=$(BUILD)/amx tclsh test/run.tcl exact_shapes exact_large

-include $(wildcard $(BUILD)/test/*/*.d)

.PHONY: test-faults sanitize-faults test-races fuzzers fuzz test-mutants coverage
.PHONY: test-amx-model check-deps lint lint-format lint-warnings lint-tidy lint-python test-vec0 sanitize emulate
