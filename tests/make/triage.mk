FAULTY_DRIVERS := $(addsuffix .so,$(call built_from,tests/faulty/*.c))
TEST_PROGRAMS += $(FAULTY_DRIVERS)
test-gpu: $(FAULTY_DRIVERS)

$(FAULTY_DRIVERS): $(BUILD)/%.so: %.c tests/faulty/fault.h | $(FOUND)/compile
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -shared -fPIC -ldl

.PHONY: test-triage test-verdicts test-explanations test-tickets test-cuts
test-triage: all $(GL_PROGRAMS) $(CL_PROGRAMS) $(FAULTY_DRIVERS)
	$(PYTEST) -rfP tests/sweeps/triage_sweep.py tests/sweeps/false_clear_sweep.py \
		tests/sweeps/wrong_blame_sweep.py $(OPTIONS)

test-verdicts: all $(call built_from,tests/cases/*/reports/*.c) $(FAULTY_DRIVERS)
	$(TEST_PYTHON) tests/sweeps/verdict_sweep.py $(OPTIONS)

test-explanations: all $(FAULTY_DRIVERS)
	$(TEST_PYTHON) -m pytest -rfP tests/sweeps/explain_sweep.py $(OPTIONS)

test-tickets: all $(call built_from,tests/cases/*/reports/*.c) $(FAULTY_DRIVERS)
	$(PYTEST) --durations=0 --durations-min=1 tests/sweeps/ticket_sweep.py $(OPTIONS)

test-cuts: all $(GL_PROGRAMS) $(CL_PROGRAMS)
	$(PYTEST) tests/sweeps/cut_sweep.py $(OPTIONS)
