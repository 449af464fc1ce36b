DIGEST := $(BUILD)/tests/sweeps/conformance/digest
TEST_PROGRAMS += $(DIGEST)

$(DIGEST): $(DIGEST).o $(CORE_ARCHIVES)
	$(LINK) -o $@ $(call linked,$^) $(COMMAND_LIBS)

RAW_PROGRAMS := $(addprefix $(BUILD)/tests/programs/,gl/launches/raw_shaders \
	gl/launches/raw_textures cl/raw_kernels)

.PHONY: conformance
conformance: all $(DIGEST) $(RAW_PROGRAMS)
	@$(TEST_PYTHON) -m conformance $(OPTIONS)
