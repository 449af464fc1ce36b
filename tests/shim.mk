PLAIN_PROGRAMS := $(BUILD)/tests/programs/plain/lookups $(BUILD)/tests/programs/plain/next_layer
TEST_PROGRAMS += $(PLAIN_PROGRAMS)

$(BUILD)/tests/programs/plain/next_layer: PROGRAM_CFLAGS += -shared -fPIC
$(PLAIN_PROGRAMS): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(WARNINGS) $(PROGRAM_CFLAGS) -o $@ $< -ldl
