FAULTY_DRIVERS := $(BUILD)/tests/faulty/gl.so $(BUILD)/tests/faulty/cl.so
TEST_PROGRAMS += $(FAULTY_DRIVERS)
test-gpu: $(FAULTY_DRIVERS)

$(FAULTY_DRIVERS): $(BUILD)/%.so: %.c tests/faulty/fault.h
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(WARNINGS) $(PROGRAM_CFLAGS) -shared -fPIC -o $@ $< -ldl
