TEST_PROGRAMS += $(BUILD)/tests/listing

$(BUILD)/tests/listing: %: %.o $(BUILD)/libcore.a
	$(LINK) -o $@ $(filter %.o %.a,$^) $(COMMAND_LIBS)
