$(BUILD)/tests/programs/gl/glfw_window: PROGRAM_LIBS += -lglfw
$(BUILD)/tests/programs/gl/sdl_window: PROGRAM_LIBS += -lSDL2

TEST_PROGRAMS += $(BUILD)/tests/layers/foreign_gl.so
$(BUILD)/tests/layers/foreign_gl.so: tests/layers/foreign_gl.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(WARNINGS) $(PROGRAM_CFLAGS) -shared -fPIC -o $@ $< -ldl
