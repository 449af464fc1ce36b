$(BUILD)/tests/unit/watch: $(patsubst %,$(BUILD)/shim/memory/%.o,watch address_space bulk cost \
	descriptor digests direct_io dirty_pages readable stale tracker \
	watch/changes watch/copy watch/pages watch/withheld)

TEST_PROGRAMS += $(BUILD)/tests/layers/idle_cl.so
$(BUILD)/tests/layers/idle_cl.so: tests/layers/idle_cl.c | $(FOUND)/compile
	@mkdir -p $(@D)
	$(BUILD_PROGRAM) -shared -fPIC

.PHONY: test-memory
test-memory: all $(addprefix $(BUILD)/tests/programs/,cl/memory/random_memory gl/mapping/random_mappings)
	$(PYTEST) tests/sweeps/memory_sweep.py $(OPTIONS)
