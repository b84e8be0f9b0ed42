BUILD ?= build
CFLAGS ?= -O3 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla

include ext/package/platform.mk

# Exact answers are bit-identical on every CPU only if no multiply and add are fused.
KNN_CFLAGS := -std=c11 -D_GNU_SOURCE -Iinclude -Iext -fPIC -fvisibility=hidden -pthread \
	-ffp-contract=off -fno-math-errno $(WARNINGS) $(PLATFORM_CFLAGS)

SOURCES := $(wildcard ext/*.c ext/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY := $(BUILD)/knnjoin.$(SO)

all: $(LIBRARY)

$(LIBRARY): $(OBJECTS)
	$(CC) -shared -pthread $(SO_LDFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lm

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(KNN_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The tests' own extension: a brute force and data generators.
$(BUILD)/kit.$(SO): $(wildcard test/kit/*)
	@mkdir -p $(@D)
	$(CC) -shared $(filter-out -fvisibility=%,$(KNN_CFLAGS)) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		$(SO_LDFLAGS) -o $@ $(filter %.c,$^) -lm

test: $(LIBRARY) $(BUILD)/kit.$(SO)
	KNNJOIN_BUILD=$(BUILD) tclsh test/run.tcl $(TESTS)

demo: $(LIBRARY)
	sqlite3 -bail -init /dev/null -cmd '.load $(LIBRARY)' < sql/demo.sql

deps:
	.ci/install gcc libc6-dev libsqlite3-dev sqlite3 tcl libsqlite3-tcl

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
include ext/package/package.mk
-include .ci/checks.mk
-include test/install/install.mk
-include test/bench/bench.mk

.PHONY: all test demo deps clean
