# make            build/cordon, build/cordon-broker, build/cordon-unpack, and the static build/cordon-probe
# make test       install what is missing, then run every test
# make demo       a real task, offline, in a scratch repository
# make bench      start-up beside bubblewrap; the network beside tinyproxy and squid; many tasks
# make lint       formatters, linters and analyzers
# make install    honours PREFIX and DESTDIR
# make dist, deb  an archive of the source, and a Debian package

VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
PKG_CONFIG ?= pkg-config
# For the program that compiles the system call filters, which runs on the building machine.
BUILD_CC ?= cc
BUILD_PKG_CONFIG ?= pkg-config
ARCH ?= $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
JOBS := -j$(shell nproc)

CFLAGS ?= -O2 -g
LIBRARIES := libseccomp libcap libmnl libnl-3.0 jansson inih libmd
LANGUAGE := -std=gnu17 -D_GNU_SOURCE -I. -I$(BUILD)
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
FORTIFY ?= -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3
HARDENING = $(FORTIFY) -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(if $(filter x86_64,$(ARCH)),-fcf-protection,-mbranch-protection=standard)
INCLUDES = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) libarchive openssl $(HAS_LIBLLHTTP))) \
	$(LLHTTP_INCLUDES)
COMPILE = $(CC) $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections $(LDFLAGS)
# Each shared library slows every launch, so those that come as archives are linked in.
# STATIC_LIBS=0 links them all dynamically, as distributions prefer.
STATIC_LIBS ?= 1
archive = $(and $(filter 1,$(STATIC_LIBS)),$(filter /%,$(shell $(CC) -print-file-name=$(1:-l%=lib%.a))))
LIBS = $(foreach flag,$(shell $(PKG_CONFIG) --libs $(LIBRARIES)),$(or $(call archive,$(flag)),$(flag))) -pthread

# V=1 shows whole commands.
step = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo '  $1 $2'; ))

MODULES := commands core docker images launcher limits mounts netns probes proxy reaper registries seccomp secrets store worktree
FILTER_SOURCES := seccomp/compile.c seccomp/rules.c
PROBE_SOURCES := $(addprefix probes/,standalone.c foreign.c walls.c verdict.c targets.c files.c \
		processes.c privileges.c network.c egress.c broker.c) \
	$(addprefix core/,caller.c channel.c clock.c error.c files.c host.c json.c options.c pair.c path.c \
		pool.c process.c rule.c say.c state.c table.c text.c url.c) \
	mounts/credentials.c mounts/plan.c mounts/table.c proxy/decision.c seccomp/become.c \
	worktree/in_place.c
SOURCES := $(filter-out $(FILTER_SOURCES) probes/standalone.c,$(wildcard $(MODULES:=/*.c)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/broker/protocol.o

# Before Debian 13 there is no libllhttp, but a package with its sources.
LLHTTP_SOURCES ?= /usr/share/llhttp
HAS_LIBLLHTTP := $(shell $(PKG_CONFIG) --exists libllhttp && echo libllhttp)
LLHTTP_INCLUDES = $(if $(HAS_LIBLLHTTP),,-isystem $(dir $(LLHTTP_SOURCES))include/llhttp)
LLHTTP_OBJECTS = $(if $(HAS_LIBLLHTTP),,$(patsubst %,$(BUILD)/llhttp/%.o,api http llhttp))
BROKER_SOURCES := $(wildcard broker/*.c)
BROKER_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(BROKER_SOURCES) proxy/reader.c seccomp/filter.c seccomp/privileges.c \
	$(addprefix core/,channel.c clock.c error.c files.c host.c json.c path.c permit.c pool.c process.c \
		rule.c say.c text.c)) $(LLHTTP_OBJECTS)
# OpenSSL is never linked in, so that its security updates count at once.
BROKER_LIBS = $(LIBS) $(shell $(PKG_CONFIG) --libs openssl $(HAS_LIBLLHTTP))
UNPACKER_SOURCES := $(wildcard images/unpack/*.c)
UNPACKER_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(UNPACKER_SOURCES) images/platform.c images/registry_name.c \
	seccomp/filter.c seccomp/privileges.c \
	$(addprefix core/,clock.c error.c files.c json.c path.c pool.c process.c say.c text.c))
PARTS := $(filter-out $(BUILD)/commands/main.o,$(OBJECTS))
GENERATED := $(BUILD)/filters.inc $(BUILD)/version.inc

.PHONY: all clean demo bench compatibility scorecard size FORCE
.DELETE_ON_ERROR:

PROGRAMS := cordon cordon-broker cordon-probe cordon-unpack

all: $(PROGRAMS:%=$(BUILD)/%)

$(BUILD)/cordon-unpack: $(UNPACKER_OBJECTS)
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs libarchive libcrypto)

$(BUILD)/cordon-broker: $(BROKER_OBJECTS)
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(BROKER_LIBS)

$(BUILD)/llhttp/%.o: Makefile | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(call step,CC,$@)$(CC) $(LLHTTP_INCLUDES) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -c -o $@ $(LLHTTP_SOURCES)/$*.c

# Static, to run in any image. It has objects of its own, as no sanitizer can be linked that way.
$(BUILD)/cordon-probe: $(PROBE_SOURCES:%.c=$(BUILD)/static/%.o)
	$(call step,LINK,$@)$(CC) -static-pie -s -Wl,--gc-sections,-z,relro,-z,now $(LDFLAGS) -o $@ $^ \
		$(shell $(PKG_CONFIG) --static --libs jansson)

$(BUILD)/static/%.o: %.c Makefile | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(call step,CC,$<)$(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) -Os -ffunction-sections -fdata-sections \
		-MMD -MP -c -o $@ $<

$(BUILD)/cordon: $(OBJECTS)
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/%.o: %.c Makefile | $(GENERATED)
	@mkdir -p $(@D)
	$(call step,CC,$<)$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/libraries-found:
	@$(PKG_CONFIG) --exists $(LIBRARIES) libarchive openssl && $(BUILD_PKG_CONFIG) --exists libseccomp && \
		$(if $(HAS_LIBLLHTTP),true,test -e $(LLHTTP_SOURCES)/llhttp.c) || \
		{ echo "Libraries are missing; 'packaging/install-packages build' installs them." >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

$(BUILD)/compile-filters: $(FILTER_SOURCES) $(addprefix core/,error.c files.c path.c pool.c say.c text.c) \
		seccomp/rules.h seccomp/filter.h | $(BUILD)/libraries-found
	$(call step,CC,$@)$(BUILD_CC) $(LANGUAGE) $(WARNINGS) -o $@ $(filter %.c,$^) \
		$(shell $(BUILD_PKG_CONFIG) --cflags --libs libseccomp)

$(BUILD)/filters.inc: $(BUILD)/compile-filters
	$(call step,FILTER,$@)$< $(ARCH) >$@

# Rewritten only when it changes, so that a new commit rebuilds only what names it.
# In an archive, git has written the commit into packaging/commit.
$(BUILD)/version.inc: FORCE | $(BUILD)/libraries-found
	@commit=$$(test -e .git && git describe --always --dirty --exclude='*' 2>/dev/null || \
		grep -x '[0-9a-f]*' packaging/commit); \
	printf '#define VERSION "%s"\n#define COMMIT "%s"\n' $(VERSION) "$${commit:-unknown}" >$@.new; \
	cmp -s $@.new $@ || cp $@.new $@; rm $@.new

clean:
	rm -rf $(BUILD)

demo:
	@packaging/install-packages build demo
	@$(MAKE) -s $(JOBS) all
	@docs/demo $(BUILD)/cordon

bench:
	@packaging/install-packages build bench
	@$(MAKE) -s $(JOBS) all $(BUILD)/load
	$(PYTHON) -B bench/launch.py $(BUILD)/cordon
	$(PYTHON) -B bench/covers.py $(BUILD)/cordon
	$(PYTHON) -B bench/image.py $(BUILD)/cordon
	$(PYTHON) -B bench/work.py $(BUILD)/cordon
	$(PYTHON) -B bench/objects.py $(BUILD)/cordon
	$(PYTHON) -B bench/memory.py $(BUILD)/cordon
	$(PYTHON) bench/egress.py $(BUILD)/cordon $(BUILD)/load
	$(PYTHON) -B bench/broker.py $(BUILD)/cordon
	$(PYTHON) -B bench/costs.py $(BUILD)/cordon
	$(PYTHON) -B bench/scale.py $(BUILD)/cordon

$(BUILD)/load: $(BUILD)/bench/load.o
	$(call step,LINK,$@)$(LINK) -o $@ $^ -pthread

compatibility:
	@packaging/install-packages build compatibility
	@$(MAKE) -s $(JOBS) all
	$(PYTHON) bench/compatibility.py $(BUILD)/cordon

scorecard: all
	$(PYTHON) bench/scorecard.py $(BUILD)/cordon

size: all
	@$(PYTHON) -B bench/size.py $(BUILD) '$(OBJECTS)' '$(BROKER_OBJECTS)' '$(UNPACKER_OBJECTS)' \
		$(filter-out tests/% bench/%,$(C_FILES))

include packaging/packaging.mk
-include tests/tests.mk
-include $(UNPACKER_SOURCES:%.c=$(BUILD)/%.d)
-include $(OBJECTS:.o=.d) $(BROKER_SOURCES:%.c=$(BUILD)/%.d) $(PROBE_SOURCES:%.c=$(BUILD)/static/%.d)
