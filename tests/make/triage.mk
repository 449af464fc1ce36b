FAULTY_DRIVERS := $(BUILD)/tests/faulty/gl.so $(BUILD)/tests/faulty/cl.so
TEST_PROGRAMS += $(FAULTY_DRIVERS)
test-gpu: $(FAULTY_DRIVERS)

$(FAULTY_DRIVERS): $(BUILD)/%.so: %.c tests/faulty/fault.h
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(WARNINGS) $(PROGRAM_CFLAGS) -shared -fPIC -o $@ $< -ldl

.PHONY: test-triage
test-triage: all $(GL_PROGRAMS) $(CL_PROGRAMS) $(FAULTY_DRIVERS)
	$(PYTEST) -rfP tests/sweeps/triage_sweep.py $(OPTIONS)
