.PHONY: test-kernels
test-kernels: all
	$(PYTEST) -rfP tests/sweeps/kernel_sweep.py $(OPTIONS)
