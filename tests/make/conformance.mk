DIGEST := $(BUILD)/tests/sweeps/conformance/digest
TEST_PROGRAMS += $(DIGEST)

$(DIGEST): $(DIGEST).o $(CORE_ARCHIVES)
	$(LINK) -o $@ $(call linked,$^) $(COMMAND_LIBS)

.PHONY: conformance
conformance: all $(DIGEST)
	@$(TEST_PYTHON) -m conformance $(OPTIONS)
