# Installation and packages. The command finds its libraries relative to itself, so any prefix works, and can be moved.
ROOT = $(DESTDIR)$(PREFIX)
MAN_PAGES := $(notdir $(wildcard docs/man/*.1))
GPU_CHECK := $(wildcard packaging/gpu-check/*.py)
INSTALLED := bin/stalltrace $(addprefix lib/stalltrace/,$(notdir $(LIBRARIES))) include/stalltrace.h \
	$(addprefix share/man/man1/,$(MAN_PAGES)) share/bash-completion/completions/stalltrace share/doc/stalltrace/LICENSE \
	$(patsubst packaging/%,share/stalltrace/%,$(GPU_CHECK))

.PHONY: install uninstall deb dist gpu-check

install: all
	install -D -m 755 -t "$(ROOT)/bin" $(BUILD)/stalltrace
	install -D -m 644 -t "$(ROOT)/lib/stalltrace" $(LIBRARIES)
	install -D -m 644 -t "$(ROOT)/include" include/stalltrace.h
	install -D -m 644 -t "$(ROOT)/share/man/man1" $(addprefix docs/man/,$(MAN_PAGES))
	install -D -m 644 -t "$(ROOT)/share/doc/stalltrace" LICENSE
	install -D -m 644 -t "$(ROOT)/share/stalltrace/gpu-check" $(GPU_CHECK)
	install -D -m 644 packaging/completion.bash "$(ROOT)/share/bash-completion/completions/stalltrace"

uninstall:
	rm -f $(foreach file,$(INSTALLED),"$(ROOT)/$(file)")
	for folder in "$(ROOT)/lib/stalltrace" "$(ROOT)/share/doc/stalltrace" "$(ROOT)/share/stalltrace/gpu-check" \
		"$(ROOT)/share/stalltrace"; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; done

PACKAGES ?= $(BUILD)

deb: all
	rm -rf $(PACKAGES)/deb
	$(MAKE) --silent install DESTDIR=$(PACKAGES)/deb PREFIX=/usr
	packaging/make-deb $(PACKAGES)/deb $(VERSION)
	rm -rf $(PACKAGES)/deb

DIST = $(PACKAGES)/stalltrace-$(VERSION)-$(shell uname -m)

dist: all
	rm -rf $(DIST)
	$(MAKE) --silent install DESTDIR= PREFIX=$(DIST)
	packaging/make-dist $(DIST)
	rm -rf $(DIST)

# Real CUDA jobs, traced by the archive's own command. On a machine that cannot build, unpack it and run that script.
gpu-check: dist
	rm -rf $(PACKAGES)/gpu-check
	mkdir $(PACKAGES)/gpu-check
	tar -xf $(DIST).tar.gz -C $(PACKAGES)/gpu-check --strip-components=1
	$(PYTHON) -B $(PACKAGES)/gpu-check/share/stalltrace/gpu-check/check.py $(GPU_CHECK_FLAGS)
