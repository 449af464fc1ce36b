FAILING_LAYER := $(BUILD)/tests/layers/failing.so
TEST_PROGRAMS += $(FAILING_LAYER)
FAULT_PROGRAMS := $(FAILING_LAYER) $(addprefix $(BUILD)/tests/programs/,gl/load cl/load) \
	$(addprefix $(BUILD)/tests/cases/,gl/image_loop cl/two_queues_no_event)

$(FAILING_LAYER): tests/layers/failing.c | $(FOUND)/compile
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -shared -fPIC

.PHONY: test-kills test-faults test-huge
test-kills test-faults test-huge: test-%: all $(FAULT_PROGRAMS)
	$(PYTEST) -rfEsP tests/sweeps/fault_sweep.py -k test_$* $(OPTIONS)

.PHONY: test-kills-short test-faults-short
test-kills-short test-faults-short: test-%-short: all $(FAULT_PROGRAMS)
	SHORT=1 $(PYTEST) tests/sweeps/fault_sweep.py -k 'test_$* and not someone_else' $(OPTIONS)

TSAN_BUILD := $(BUILD)-tsan
TSAN_RUNTIME = $(shell $(CC) -print-file-name=libtsan.so)
TSAN_MAKE = $(MAKE) --no-print-directory BUILD=$(TSAN_BUILD) CFLAGS='-O1 -g -fsanitize=thread'

.PHONY: test-races test-races-short races
test-races:
	+SANITIZER_RUNTIME=$(TSAN_RUNTIME) $(TSAN_MAKE) races
races: all $(GL_PROGRAMS) $(CL_PROGRAMS) $(BUILD)/tests/unit/trace
	$(PYTEST) tests/sweeps/race_sweep.py $(OPTIONS)

# Only the shim is instrumented, less shader/: that is slow to build, and the shim uses little of it.
TSAN_ARCHIVES := $(foreach layer,$(CORE_LAYERS),\
	$(if $(filter shader,$(layer)),$(BUILD),$(TSAN_BUILD))/lib$(layer).a)
test-races-short: all $(GL_PROGRAMS) $(CL_PROGRAMS)
	+$(if $(wildcard $(TSAN_RUNTIME)),$(TSAN_MAKE) CORE_ARCHIVES='$(TSAN_ARCHIVES)' \
		$(TSAN_BUILD)/libgpusync.so && cp -p $(BUILD)/gpusync-analyse $(TSAN_BUILD))
	SHORT=1 SHIM_BUILD=$(TSAN_BUILD) SANITIZER_RUNTIME=$(TSAN_RUNTIME) \
		$(PYTEST) tests/sweeps/race_sweep.py -k test_recording $(OPTIONS)
