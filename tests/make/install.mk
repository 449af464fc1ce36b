.PHONY: test-install
test-install: all $(BUILD)/tests/cases/gl/image_loop $(BUILD)/tests/cases/cl/async_copy_no_barrier
	$(PYTEST) --numprocesses=0 -rfP tests/sweeps/install_sweep.py $(OPTIONS)
