.PHONY: export-sweep
export-sweep: all $(filter $(BUILD)/tests/cases/%,$(TEST_PROGRAMS))
	@BUILD=$(BUILD) $(PYTHON) -B -u tests/export_sweep.py $(OPTIONS)
