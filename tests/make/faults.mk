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

.PHONY: test-races races
test-races:
	SANITIZER_RUNTIME=$$($(CC) -print-file-name=libtsan.so) $(MAKE) --no-print-directory \
		BUILD=$(BUILD)-tsan CFLAGS='-O1 -g -fsanitize=thread' races
races: all $(GL_PROGRAMS) $(CL_PROGRAMS) $(BUILD)/tests/unit/trace
	$(PYTEST) tests/sweeps/race_sweep.py $(OPTIONS)
