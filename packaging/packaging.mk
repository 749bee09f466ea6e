# Installing, and making archives and packages. The Makefile includes this.

.PHONY: install uninstall dist deb

# describe has to run on the building machine, so a cross build makes a second one.
all: $(BUILD)/describe
ifeq ($(ARCH),$(firstword $(subst -, ,$(shell $(BUILD_CC) -dumpmachine 2>/dev/null))))
DESCRIBE := $(BUILD)/describe
else
DESCRIBE := $(BUILD)/native/describe
$(DESCRIBE): FORCE
	@$(MAKE) $@ BUILD=$(@D) CC='$(BUILD_CC)' PKG_CONFIG='$(BUILD_PKG_CONFIG)' \
		CFLAGS= CPPFLAGS= LDFLAGS= FORTIFY= HELPER_LIBRARIES=
endif

$(BUILD)/describe: $(BUILD)/packaging/describe.o $(PARTS)
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(LIBS)

# Each is written from the file of its name in packaging/templates.
DESCRIBED := share/man/man1/cordon.1 share/man/man5/cordon.ini.5 \
	share/cordon/complete share/cordon/complete.tsv share/bash-completion/completions/cordon.bash \
	share/zsh/site-functions/_cordon share/fish/vendor_completions.d/cordon.fish \
	share/cordon/apparmor-profile \
	$(foreach manager,user system,$(addprefix lib/systemd/$(manager)/cordon-reap.,service timer))
MANUAL_LINKS := $(patsubst %,share/man/man1/%.1,$(filter-out cordon,$(PROGRAMS)))
SHARED = $(shell find ci packaging/recipes -type f ! -name "*.pyc")
TOP = '$(DESTDIR)$(PREFIX)'

# The shared files name the default prefix, so that they can be read where they lie.
install: all $(DESCRIBE)
	@$(DESCRIBE) '$(PREFIX)' </dev/null
	install -D -m 755 -t $(TOP)/bin $(PROGRAMS:%=$(BUILD)/%)
	install -D -m 644 -t $(TOP)/share/doc/cordon README.md CHANGELOG.md
	install -D -m 644 -t $(TOP)/share/doc/cordon/docs docs/*.md docs/*.json
	for file in $(DESCRIBED); do install -D -m 644 /dev/null $(TOP)/$$file && \
		$(DESCRIBE) '$(PREFIX)' <packaging/templates/$${file##*/} >$(TOP)/$$file || exit; done
	chmod 755 $(TOP)/share/cordon/complete
	for link in $(MANUAL_LINKS); do ln -sf cordon.1 $(TOP)/$$link || exit; done
	for file in $(SHARED); do place=share/cordon/$${file#packaging/}; \
		install -D -m $$(test -x $$file && echo 755 || echo 644) /dev/null $(TOP)/$$place && \
		sed 's,/usr/local/share/cordon,@PREFIX@/share/cordon,g' $$file | \
		$(DESCRIBE) '$(PREFIX)' >$(TOP)/$$place || exit; done

uninstall:
	for file in $(PROGRAMS:%=bin/%) $(DESCRIBED) $(MANUAL_LINKS); do rm -f $(TOP)/$$file || exit; done
	rm -rf $(TOP)/share/doc/cordon $(TOP)/share/cordon

RELEASE := cordon-$(VERSION)

dist:
	@git diff --quiet HEAD || echo 'The archive holds the last commit, without your changes.' >&2
	@mkdir -p $(BUILD)
	git -c tar.umask=022 archive --prefix=$(RELEASE)/ -o $(BUILD)/$(RELEASE).tar.gz HEAD

# From that archive. DEB_FLAGS go to dpkg-buildpackage, and this make's own variables do not.
deb: dist
	@packaging/install-packages build deb
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb && tar -xf $(BUILD)/$(RELEASE).tar.gz -C $(BUILD)/deb
	cd $(BUILD)/deb/$(RELEASE) && env -u MAKEFLAGS -u BUILD -u PREFIX dpkg-buildpackage --no-sign $(DEB_FLAGS)
	rm -rf $(BUILD)/deb/$(RELEASE)

-include $(BUILD)/packaging/describe.d
