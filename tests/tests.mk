# Builds the test programs and runs the tests. Each tests/PATH.c becomes $(BUILD)/tests/PATH.
# A tests/NAME.mk may give one program more flags, libraries or objects, or add to TEST_PROGRAMS:
#   $(BUILD)/tests/programs/gl/window: PROGRAM_LIBS += -lglfw

built_from = $(patsubst %.c,$(BUILD)/%,$(wildcard $(1)))

GL_PROGRAMS := $(call built_from,tests/cases/gl/*.c tests/programs/gl/*.c tests/workloads/gl_*.c)
CL_PROGRAMS := $(call built_from,tests/cases/cl/*.c tests/programs/cl/*.c tests/workloads/cl_*.c)
UNIT_TESTS := $(call built_from,tests/unit/*.c)
TEST_PROGRAMS := $(GL_PROGRAMS) $(CL_PROGRAMS) $(UNIT_TESTS)

# These stand for users' programs, so they take neither CFLAGS nor a sanitizer.
PROGRAM_CFLAGS := -O1 -g
$(BUILD)/tests/workloads/%: PROGRAM_CFLAGS += -O3
$(GL_PROGRAMS): PROGRAM_LIBS += -lepoxy
$(CL_PROGRAMS): PROGRAM_LIBS += -lOpenCL

$(GL_PROGRAMS) $(CL_PROGRAMS): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) -std=gnu11 -pthread $(WARNINGS) $(PROGRAM_CFLAGS) \
		-MMD -MP -o $@ $< -Wl,--as-needed $(PROGRAM_LIBS) -ldl -lm

$(UNIT_TESTS): %: %.o $(BUILD)/libtools.a $(BUILD)/libcore.a
	$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(PROGRAM_LIBS) -lcmocka $(COMMAND_LIBS)

include $(filter-out tests/tests.mk,$(sort $(wildcard tests/*.mk)))
-include $(TEST_PROGRAMS:=.d)

# One more worker than cores, since the tests of hangs mostly wait.
PYTEST = BUILD=$(BUILD) $(PYTHON) -B -m pytest --numprocesses=$$(($$(nproc) + 1)) --maxprocesses=8

.PHONY: test test-programs test-gpu
test-programs: $(TEST_PROGRAMS)

test: all test-programs
	$(PYTEST) $(TESTS)

test-gpu: all $(GL_PROGRAMS) $(CL_PROGRAMS)
	BUILD=$(BUILD) $(PYTHON) -B tests/gpu.py $(OPTIONS)
