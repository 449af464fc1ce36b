# Installs Debian packages: all of packages.txt, or those under some of its headings.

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
ifneq ($(filter setup,$(MAKECMDGOALS)),)
	@packaging/install-packages
	@tests/unpack-sshd $(BUILD)/sshd
else
	@packaging/install-packages Building $(if $(filter setup-deb,$(MAKECMDGOALS)),Packaging)
endif
endif
$(BUILD)/setup.done:
	@mkdir -p $(@D)
	@touch $@
endif
