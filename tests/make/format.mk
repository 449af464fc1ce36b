TEST_PROGRAMS += $(BUILD)/tests/programs/listing

$(BUILD)/tests/programs/listing: %: %.o $(CORE_ARCHIVES)
	$(LINK) -o $@ $(call linked,$^) $(COMMAND_LIBS)
