.PHONY: bench-reduce
bench-reduce: all $(BUILD)/tests/programs/gl/haystack $(BUILD)/tests/programs/cl/haystack \
		$(BUILD)/tests/faulty/gl.so $(BUILD)/tests/faulty/cl.so
	$(PYTEST) --numprocesses=0 --capture=no tests/bench/reduce.py
