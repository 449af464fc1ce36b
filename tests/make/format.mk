TEST_PROGRAMS += $(BUILD)/tests/programs/listing

$(BUILD)/tests/programs/listing: %: %.o $(BUILD)/libcore.a
	$(LINK) -o $@ $(filter %.o %.a,$^) $(COMMAND_LIBS)
