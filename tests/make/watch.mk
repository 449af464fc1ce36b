$(BUILD)/tests/unit/watch: $(addprefix $(BUILD)/shim/memory/,watch.o bulk.o tracker.o dirty_pages.o)
