$(addprefix $(BUILD)/tests/programs/gl/windows/,frames glfw_window): PROGRAM_LIBS += -lglfw
$(BUILD)/tests/programs/gl/windows/sdl_window: PROGRAM_LIBS += -lSDL2

TEST_PROGRAMS += $(BUILD)/tests/layers/foreign_gl.so
$(BUILD)/tests/layers/foreign_gl.so: tests/layers/foreign_gl.c | $(FOUND)/compile
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -shared -fPIC -ldl

THROWING := $(BUILD)/tests/programs/gl/throwing.o
$(BUILD)/tests/programs/gl/threads: PROGRAM_LIBS += $(THROWING) -lstdc++
$(BUILD)/tests/programs/gl/threads: $(THROWING)
$(THROWING): tests/programs/gl/throwing.cpp
	@mkdir -p $(@D)
	$(call brief,CXX) $(CXX) -Wall -Wextra $(PROGRAM_CFLAGS) -c -o $@ $<
