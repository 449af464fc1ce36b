# The fuzz targets are in two programs: one for libFuzzer, and a seeded one that needs no clang.

FUZZ := $(BUILD)/tests/fuzz
FUZZ_MAINS := $(FUZZ)/libfuzzer.o $(FUZZ)/seeded.o
FUZZ_OBJECTS := $(filter-out $(FUZZ_MAINS),$(call objects_in,tests/fuzz))
FUZZ_WRAPPED := exit dlopen dlsym trace_open trace_close analysis_facts child_work \
	analysis_compile analysis_overlap code_cache_compile_ahead bytecode_create launch_run
TEST_PROGRAMS += $(FUZZ)/seeded

$(GENERATED)/script.pb-c.c $(GENERATED)/script.pb-c.h &: tests/fuzz/script.proto
	@mkdir -p $(@D)
	$(call brief,PROTOC) $(PROTOC) --proto_path=tests/fuzz --proto_path=proto/schema --c_out=$(@D) $<
$(FUZZ_OBJECTS) $(FUZZ_MAINS): | $(GENERATED)/script.pb-c.h
$(patsubst %,$(BUILD)/lint/%.tidy,$(wildcard tests/fuzz/*.c tests/fuzz/*/*.c)): | $(GENERATED)/script.pb-c.h
-include $(FUZZ_OBJECTS:.o=.d)

# What the harness itself does is no reason to keep an input.
$(FUZZ_OBJECTS) $(FUZZ_MAINS): FILE_CFLAGS := $(FUZZ_HARNESS_CFLAGS)

$(FUZZ)/libfuzzer: FUZZ_LDFLAGS := -fsanitize=fuzzer
$(FUZZ_MAINS:.o=): %: %.o $(FUZZ_OBJECTS) $(GENERATED)/script.pb-c.o $(BUILD)/shim/cl/includes.o \
		$(COMMAND_ARCHIVES)
	$(LINK) $(FUZZ_LDFLAGS) $(FUZZ_WRAPPED:%=-Wl,--wrap=%) -o $@ $(call linked,$^) $(COMMAND_LIBS)

FUZZ_CC ?= clang
# Tracing comparisons would take a third of the time, and the mutators know the constants. With the
# last flag, clang lets zero be added to a null pointer, as gcc does.
FUZZ_CFLAGS := -O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link \
	-fno-sanitize-recover=all -fno-sanitize-coverage=trace-cmp -fno-delete-null-pointer-checks

.PHONY: fuzzer fuzz fuzz-short
fuzzer:
	$(MAKE) --no-print-directory BUILD=$(BUILD)-fuzz CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_CFLAGS)' \
		FUZZ_HARNESS_CFLAGS=-fno-sanitize=fuzzer-no-link $(BUILD)-fuzz/tests/fuzz/libfuzzer

fuzz: all fuzzer $(GL_PROGRAMS) $(CL_PROGRAMS) $(FUZZ)/seeded
	$(TEST_PYTHON) -m fuzz $(OPTIONS)

fuzz-short:
	$(MAKE) --no-print-directory sanitize TESTS='--numprocesses=0 tests/sweeps/fuzz_sweep.py'
