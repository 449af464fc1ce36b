.PHONY: bench
bench: all $(filter $(BUILD)/tests/workloads/%,$(TEST_PROGRAMS))
	BUILD=$(BUILD) $(PYTHON) -B tests/bench/record.py $(BENCH)
