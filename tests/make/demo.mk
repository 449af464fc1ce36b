.PHONY: demo
demo: all $(BUILD)/tests/cases/gl/image_loop
	@tests/demo $(BUILD)
