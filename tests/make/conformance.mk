DIGEST := $(BUILD)/tests/sweeps/conformance/digest
TEST_PROGRAMS += $(DIGEST)

$(DIGEST): $(DIGEST).o $(BUILD)/libcore.a
	$(LINK) -o $@ $^ $(COMMAND_LIBS)

.PHONY: conformance
conformance: all $(DIGEST)
	@$(TEST_PYTHON) -m conformance $(OPTIONS)
