# Installs Debian packages: all of packages.txt, or the sections that the goals need.

SETUP_GOALS := setup setup-build setup-deb
.PHONY: $(SETUP_GOALS)
$(SETUP_GOALS):
	@:

# Make updates its included files before it starts on any goal. So in `make setup test` the packages
# come first, and the rest is still parallel.
ifneq ($(filter $(SETUP_GOALS),$(MAKECMDGOALS)),)
include $(BUILD)/setup.done
ifeq ($(MAKE_RESTARTS)$(findstring n,$(firstword -$(MAKEFLAGS))),)
.PHONY: packages
$(BUILD)/setup.done: packages
packages:
ifeq ($(filter setup,$(MAKECMDGOALS)),)
	@packaging/install-packages build $(if $(filter setup-deb,$(MAKECMDGOALS)),deb)
else ifeq ($(sort $(filter-out all,$(MAKECMDGOALS))),demo setup)
	@packaging/install-packages build opengl
else
	@packaging/install-packages
	@tests/unpack-sshd $(BUILD)/sshd
endif
endif
$(BUILD)/setup.done:
	@mkdir -p $(@D)
	@touch $@
endif
