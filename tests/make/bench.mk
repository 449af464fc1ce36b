.PHONY: bench bench-record bench-commands bench-interpreter
BENCH_RUN = $(TEST_PYTHON) tests/bench
bench bench-record bench-commands: all $(filter $(BUILD)/tests/workloads/%,$(TEST_PROGRAMS))
bench bench-commands: $(foreach api,gl cl,$(BUILD)/tests/programs/$(api)/haystack \
	$(BUILD)/tests/faulty/$(api).so)

bench bench-record: $(BUILD)/tests/bench/limits
$(BUILD)/tests/bench/limits: %: %.o \
	$(patsubst %,$(BUILD)/shim/memory/%.o,dirty_pages address_space descriptor) $(CORE_ARCHIVES)
	$(LINK) -o $@ $(call linked,$^) -lm

# One after the other, so that neither disturbs the other's timing.
bench:
	$(BENCH_RUN)/record.py $(BENCH)
	$(BENCH_RUN)/commands.py $(BENCH)
	$(BENCH_RUN)/interpreter.py

bench-interpreter: all
	$(BENCH_RUN)/interpreter.py $(BENCH)

bench-record:
	$(BENCH_RUN)/record.py $(BENCH)

bench-commands:
	$(BENCH_RUN)/commands.py $(BENCH)
