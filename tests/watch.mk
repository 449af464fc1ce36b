$(BUILD)/tests/unit/watch: $(addprefix $(BUILD)/shim/,watch.o bulk.o tracker.o dirty_pages.o range_set.o)
