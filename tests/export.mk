.PHONY: export-sweep
export-sweep: all $(GL_PROGRAMS) $(CL_PROGRAMS)
	@BUILD=$(BUILD) $(PYTHON) -B -u tests/export_sweep.py $(OPTIONS)
