.PHONY: export-sweep
export-sweep: all $(GL_PROGRAMS) $(CL_PROGRAMS)
	@$(TEST_PYTHON) -u tests/sweeps/export_sweep.py $(OPTIONS)
