# Builds the test programs and runs the tests. Each tests/PATH.c becomes $(BUILD)/tests/PATH.
# A tests/make/NAME.mk may give a program more flags, libraries or objects, or add to TEST_PROGRAMS:
#   $(BUILD)/tests/programs/gl/windows/glfw_window: PROGRAM_LIBS += -lglfw

built_from = $(patsubst %.c,$(BUILD)/%,$(wildcard $(1)))

programs_of = $(call built_from,tests/workloads/$(1)_*.c \
	$(foreach kind,cases programs,tests/$(kind)/$(1)/*.c tests/$(kind)/$(1)/*/*.c))

GL_PROGRAMS := $(call programs_of,gl)
CL_PROGRAMS := $(call programs_of,cl)
UNIT_TESTS := $(call built_from,tests/unit/*.c)
TEST_PROGRAMS := $(GL_PROGRAMS) $(CL_PROGRAMS) $(UNIT_TESTS)

# These stand for users' programs, so they take neither CFLAGS nor a sanitizer.
PROGRAM_CFLAGS = -O1 -g
BUILD_PROGRAM = $(call brief,CC) $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) -std=gnu11 $(WARNINGS) \
	$(PROGRAM_CFLAGS) -o $@ $<
# gcc 14 would copy the start of a loop, and a call there would be two sites with a finding each.
$(BUILD)/tests/cases/% $(BUILD)/tests/programs/%: PROGRAM_CFLAGS += \
	$(shell $(CC) -Werror -fno-tree-ch -fsyntax-only -x c /dev/null 2>/dev/null && echo -fno-tree-ch)
$(BUILD)/tests/workloads/%: PROGRAM_CFLAGS += -O3
$(GL_PROGRAMS): PROGRAM_LIBS += -lepoxy
$(CL_PROGRAMS): PROGRAM_LIBS += -lOpenCL

$(GL_PROGRAMS) $(CL_PROGRAMS): $(BUILD)/%: %.c | $(FOUND)/compile
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -pthread -MMD -MP -Wl,--as-needed $(PROGRAM_LIBS) -ldl -lm

$(UNIT_TESTS): %: %.o $(COMMAND_ARCHIVES)
	$(LINK) -o $@ $(call linked,$^) $(PROGRAM_LIBS) -lcmocka $(COMMAND_LIBS)

include $(sort $(wildcard tests/make/*.mk))
-include $(TEST_PROGRAMS:=.d)

TEST_PYTHON = BUILD=$(BUILD) PYTHONPATH=tests:tests/lib:tests/sweeps $(PYTHON) -B
# One more worker than cores, since the tests of hangs mostly wait.
PYTEST = $(TEST_PYTHON) -m pytest --numprocesses=$$(($$(nproc) + 1)) --maxprocesses=8

.PHONY: test test-programs test-gpu
test-programs: $(TEST_PROGRAMS)

test: all test-programs
	$(PYTEST) $(TESTS)

test-gpu: all $(GL_PROGRAMS) $(CL_PROGRAMS)
	$(TEST_PYTHON) tests/sweeps/gpu.py $(OPTIONS)
