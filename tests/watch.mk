$(BUILD)/tests/unit/watch: $(addprefix $(BUILD)/shim/,watch.o dirty_pages.o range_set.o)
