DIGEST := $(BUILD)/tests/conformance/digest
TEST_PROGRAMS += $(DIGEST)

$(DIGEST): $(DIGEST).o $(BUILD)/libcore.a
	$(LINK) -o $@ $^ $(COMMAND_LIBS)

.PHONY: conformance
conformance: all $(DIGEST)
	@BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -B -m conformance $(OPTIONS)
