# docs/installing.md describes these targets.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/gpusync
COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions
INSTALL ?= install
LDCONFIG ?= /sbin/ldconfig

# A directory as the shell should see it. Only some shells expand the tilde in PREFIX=~/.local.
staged = "$(DESTDIR)$(if $(filter ~/%,$(firstword $(1))),$(HOME)$(patsubst ~%,%,$(1)),$(1))"
PRIVATE_DIRECTORY = $(call staged,$(LIBDIR)/gpusync)
DOCUMENTS := README.md CHANGELOG.md LICENSE NOTICES packaging/Apache-2.0
UPDATE_LOADER = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || $(LDCONFIG))

.PHONY: install uninstall deb

# `install -d` would change the mode of a directory that exists.
install: all
	umask 022 && mkdir -p $(call staged,$(BINDIR))
	$(INSTALL) -D -m 755 -t $(PRIVATE_DIRECTORY) $(filter-out %.so,$(PRODUCTS))
	$(INSTALL) -D -m 644 -t $(PRIVATE_DIRECTORY) $(filter %.so,$(PRODUCTS))
	ln -sfrn $(PRIVATE_DIRECTORY)/gpusync $(call staged,$(BINDIR)/gpusync)
	ln -sfn gpusync/libgpusync.so $(call staged,$(LIBDIR)/libgpusync.so)
	$(INSTALL) -D -m 644 -t $(call staged,$(COMPLETIONDIR)) packaging/completion/gpusync
	$(INSTALL) -D -m 644 -t $(call staged,$(DOCDIR)) $(DOCUMENTS)
	$(INSTALL) -D -m 644 -t $(call staged,$(DOCDIR)/docs) docs/*.*
	$(INSTALL) -D -m 644 -t $(call staged,$(DOCDIR)/docs/images) docs/images/*
	$(PYTHON) -B packaging/manual.py $(BUILD)/gpusync $(call staged,$(MANDIR))
	$(UPDATE_LOADER)
	@$(if $(DESTDIR),,packaging/check-loader $(call staged,$(LIBDIR)))

uninstall:
	rm -f $(call staged,$(BINDIR)/gpusync) $(call staged,$(LIBDIR)/libgpusync.so)
	rm -f $(addprefix $(PRIVATE_DIRECTORY)/,$(notdir $(PRODUCTS)))
	rm -f $(call staged,$(COMPLETIONDIR)/gpusync) $(call staged,$(MANDIR))/man1/gpusync.1
	rm -f $(call staged,$(MANDIR))/man[17]/gpusync-*.[17]
	rm -f $(addprefix $(call staged,$(DOCDIR))/,$(notdir $(DOCUMENTS)) $(wildcard docs/*.* docs/images/*))
	for directory in $(PRIVATE_DIRECTORY) $(call staged,$(DOCDIR)/docs/images) \
		$(call staged,$(DOCDIR)/docs) $(call staged,$(DOCDIR)); do \
		[ ! -d "$$directory" ] || rmdir --ignore-fail-on-non-empty "$$directory"; done
	$(UPDATE_LOADER)

deb:
	packaging/build-deb $(BUILD)/deb
