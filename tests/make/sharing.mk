SHARING_LAYER := $(BUILD)/tests/layers/gl_sharing.so
SHARING_PROGRAMS := $(call built_from,tests/programs/sharing/*.c)
TEST_PROGRAMS += $(SHARING_LAYER) $(SHARING_PROGRAMS)
test-gpu: $(SHARING_PROGRAMS)
fuzz: $(SHARING_LAYER) $(SHARING_PROGRAMS)

$(SHARING_LAYER): tests/layers/gl_sharing.c | $(FOUND)/compile
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -shared -fPIC -lEGL -lOpenCL -ldl

$(SHARING_PROGRAMS): $(BUILD)/%: %.c | $(FOUND)/compile
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -pthread -MMD -MP -lepoxy -lOpenCL -ldl

.PHONY: test-sharing
test-sharing: all $(SHARING_LAYER) $(SHARING_PROGRAMS) $(BUILD)/tests/faulty/cl.so
	$(PYTEST) tests/sweeps/sharing_sweep.py $(OPTIONS)
