PLAIN_PROGRAMS := $(BUILD)/tests/programs/plain/lookups $(BUILD)/tests/programs/plain/next_layer \
	$(BUILD)/tests/programs/plain/deep_plugin $(BUILD)/tests/programs/plain/own_pointers
TEST_PROGRAMS += $(PLAIN_PROGRAMS)

$(BUILD)/tests/programs/plain/next_layer: PROGRAM_CFLAGS += -shared -fPIC
$(BUILD)/tests/programs/plain/deep_plugin: PROGRAM_CFLAGS += -shared -fPIC -Wl,-z,now
$(BUILD)/tests/programs/plain/deep_plugin: PROGRAM_LIBS += -lOpenCL
$(BUILD)/tests/programs/plain/own_pointers: PROGRAM_CFLAGS += -shared -fPIC
$(PLAIN_PROGRAMS): $(BUILD)/%: %.c | $(FOUND)/compile
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) $(PROGRAM_LIBS) -ldl
