.PHONY: newer-drivers test-install test-debian12 test-debian13
newer-drivers:
	@tests/install-newer-drivers

test-install: all $(BUILD)/tests/cases/gl/image_loop $(BUILD)/tests/cases/cl/async_copy_no_barrier
	$(PYTEST) --numprocesses=0 -rfEsP tests/sweeps/install_sweep.py $(OPTIONS)

test-debian12 test-debian13: test-debian%:
	@$(TEST_PYTHON) tests/sweeps/systems.py $* setup test CPPFLAGS=-Werror TESTS=$(call quoted,$(TESTS))
