PAGE_PROGRAMS := $(addprefix $(BUILD)/tests/,cases/gl/image_loop cases/cl/two_queues_no_event \
	programs/cl/blame/experiment programs/cl/one_kernel workloads/gl_workloads faulty/cl.so) \
	$(filter %/frames,$(GL_PROGRAMS))

.PHONY: test-page screenshots
# In one process, so that the tests share one browser of each kind.
test-page: all $(PAGE_PROGRAMS)
	$(TEST_PYTHON) -m pytest tests/sweeps/page_sweep.py $(OPTIONS)

screenshots: all $(PAGE_PROGRAMS)
	$(TEST_PYTHON) tests/lib/screenshots.py $(BUILD)/screenshots $(PAGES)
