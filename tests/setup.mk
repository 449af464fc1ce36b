.PHONY: setup demo

# Make updates its included files before it starts on any goal. So in `make setup test` the packages
# come first, and the rest is still parallel.
ifneq ($(filter setup,$(MAKECMDGOALS)),)
include $(BUILD)/setup.done
ifeq ($(MAKE_RESTARTS)$(findstring n,$(firstword -$(MAKEFLAGS))),)
.PHONY: packages
$(BUILD)/setup.done: packages
packages:
	@tests/install-packages packages.txt
	@tests/unpack-sshd $(BUILD)/sshd
endif
$(BUILD)/setup.done:
	@mkdir -p $(@D)
	@touch $@
endif

setup:
	@:

demo: all $(BUILD)/tests/cases/gl/image_loop
	@tests/demo $(BUILD)
