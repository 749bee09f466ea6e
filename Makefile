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
LIBRARIES := libseccomp libcap libmnl libnl-3.0 jansson libmd
# Those of the unpacker and the broker alone.
HELPER_LIBRARIES := libarchive openssl
LANGUAGE := -std=gnu17 -D_GNU_SOURCE -I. -I$(BUILD)
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
FORTIFY ?= -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3
HARDENING = $(FORTIFY) -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(if $(filter x86_64,$(ARCH)),-fcf-protection,-mbranch-protection=standard)
INCLUDES = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) $(HELPER_LIBRARIES) $(HAS_LIBLLHTTP))) \
	$(LLHTTP_INCLUDES)
COMPILE = $(CC) $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(HARDENING) $(SECTIONS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections $(LDFLAGS)
# Each shared library slows every launch, so those that come as archives are linked in.
# STATIC_LIBS=0 links them all dynamically, as distributions prefer.
STATIC_LIBS ?= 1
archive = $(and $(filter 1,$(STATIC_LIBS)),$(filter /%,$(shell $(CC) -print-file-name=$(1:-l%=lib%.a))))
libs = $(foreach flag,$(shell $(PKG_CONFIG) --libs $1),$(or $(call archive,$(flag)),$(flag))) -pthread
LIBS = $(call libs,$(LIBRARIES))

# V=1 shows whole commands.
step = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo '  $1 $2'; ))

# Every program takes what it needs of these from one archive.
MODULES := base common launcher mounts netns probes seccomp \
	$(shell find cli policy reaper store task worktree -type d) helpers helpers/git_job helpers/proxy helpers/resolver
FILTER_SOURCES := seccomp/compile.c seccomp/rules.c helpers/filters.c
PROBE_SOURCES := $(addprefix cli/probe/,standalone.c foreign.c lenient.c lenient_network.c) \
	$(wildcard probes/*.c) task/probing/findings.c \
	$(addprefix base/,channel.c clock.c error.c files.c host.c path.c pool.c process.c rule.c say.c text.c \
		url.c wire.c) \
	$(addprefix common/,caller.c json.c json_fields.c options.c pair.c spelling.c state.c table.c units.c) \
	policy/plan/credentials.c mounts/plan.c mounts/table.c \
	worktree/in_place/in_place.c
SOURCES := $(filter-out $(FILTER_SOURCES) cli/probe/standalone.c,$(wildcard $(MODULES:=/*.c)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/helpers/broker/protocol.o
PARTS := $(BUILD)/parts.a
WALL_FOLDERS := launcher mounts netns probes seccomp
WALL_OBJECTS := $(filter $(addprefix $(BUILD)/,$(addsuffix /%,$(WALL_FOLDERS))),$(OBJECTS))

# Before Debian 13 there is no libllhttp, but a package with its sources.
LLHTTP_SOURCES ?= /usr/share/llhttp
HAS_LIBLLHTTP := $(shell $(PKG_CONFIG) --exists libllhttp && echo libllhttp)
LLHTTP_INCLUDES = $(if $(HAS_LIBLLHTTP),,-isystem $(dir $(LLHTTP_SOURCES))include/llhttp)
LLHTTP_OBJECTS = $(if $(HAS_LIBLLHTTP),,$(patsubst %,$(BUILD)/llhttp/%.o,api http llhttp))
BROKER_SOURCES := $(wildcard helpers/broker/*.c)
BROKER_OBJECTS = $(BROKER_SOURCES:%.c=$(BUILD)/%.o) $(LLHTTP_OBJECTS)
# OpenSSL is never linked in, so that its security updates count at once.
BROKER_LIBS = $(LIBS) $(shell $(PKG_CONFIG) --libs openssl $(HAS_LIBLLHTTP))
UNPACKER_SOURCES := $(wildcard helpers/unpack/*.c)
UNPACKER_OBJECTS := $(UNPACKER_SOURCES:%.c=$(BUILD)/%.o)
GENERATED := $(BUILD)/filters.inc $(BUILD)/version.inc

.PHONY: all clean demo bench compatibility scorecard size FORCE
.DELETE_ON_ERROR:

PROGRAMS := cordon cordon-broker cordon-git-job cordon-probe cordon-proxy cordon-resolver cordon-unpack cordon-walls

all: $(PROGRAMS:%=$(BUILD)/%)

# The walls' folders whole, and what they need of base/. An include or a symbol from anywhere else fails.
$(BUILD)/cordon-walls: $(WALL_OBJECTS) $(BUILD)/base.a
	@packaging/check-includes $(wildcard $(WALL_FOLDERS:=/*.[ch]) base/*.[ch])
	$(call step,LINK,$@)$(LINK) -Wl,--no-gc-sections -o $@ $^ $(call libs,libcap libmnl libnl-3.0)

$(BUILD)/cordon-unpack: $(UNPACKER_OBJECTS) $(PARTS)
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs libarchive libcrypto)

$(BUILD)/cordon-broker: $(BROKER_OBJECTS) $(PARTS)
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(BROKER_LIBS)

$(BUILD)/llhttp/%.o: Makefile | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(call step,CC,$@)$(CC) $(LLHTTP_INCLUDES) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -c -o $@ $(LLHTTP_SOURCES)/$*.c

# Static, to run in any image. It has objects of its own, as no sanitizer can be linked that way.
$(BUILD)/cordon-probe: $(PROBE_SOURCES:%.c=$(BUILD)/static/%.o)
	$(call step,LINK,$@)$(CC) -static-pie -s -Wl,--gc-sections,-z,relro,-z,now $(LDFLAGS) -o $@ $^ \
		$(shell $(PKG_CONFIG) --static --libs jansson)

$(BUILD)/static/%.o: %.c Makefile | $(GENERATED)
	@mkdir -p $(@D)
	$(call step,CC,$<)$(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) -Os -ffunction-sections -fdata-sections \
		-MMD -MP -c -o $@ $<

$(BUILD)/base.a: $(filter $(BUILD)/base/%,$(OBJECTS))
$(PARTS): $(filter-out %/main.o,$(OBJECTS))
$(BUILD)/base.a $(PARTS):
	$(call step,AR,$@)rm -f $@ && $(AR) qcsT $@ $^

# The job uses a few functions of the host's modules, and the linker is to drop the rest.
$(BUILD)/worktree/%.o: SECTIONS := -ffunction-sections -fdata-sections
$(BUILD)/cordon-git-job: $(BUILD)/helpers/git_job/main.o $(PARTS)
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/cordon-proxy $(BUILD)/cordon-resolver: $(BUILD)/cordon-%: $(BUILD)/helpers/%/main.o $(PARTS)
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/cordon: $(BUILD)/cli/main.o $(PARTS)
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/%.o: %.c Makefile | $(GENERATED)
	@mkdir -p $(@D)
	$(call step,CC,$<)$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/libraries-found:
	@$(PKG_CONFIG) --exists $(LIBRARIES) $(HELPER_LIBRARIES) && $(BUILD_PKG_CONFIG) --exists libseccomp && \
		$(if $(HELPER_LIBRARIES),$(if $(HAS_LIBLLHTTP),true,test -e $(LLHTTP_SOURCES)/llhttp.c),true) || \
		{ echo "Libraries are missing; 'packaging/install-packages build' installs them." >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

$(BUILD)/compile-filters: $(FILTER_SOURCES) $(addprefix base/,error.c files.c path.c pool.c say.c text.c) \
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
	$(PYTHON) -B tests/bench/launch.py $(BUILD)/cordon
	$(PYTHON) -B tests/bench/covers.py $(BUILD)/cordon
	$(PYTHON) -B tests/bench/image.py $(BUILD)/cordon
	$(PYTHON) -B tests/bench/work.py $(BUILD)/cordon
	$(PYTHON) -B tests/bench/snapshots.py $(BUILD)/cordon
	$(PYTHON) -B tests/bench/objects.py $(BUILD)/cordon
	$(PYTHON) -B tests/bench/memory.py $(BUILD)/cordon
	$(PYTHON) -B tests/bench/egress.py $(BUILD)/cordon $(BUILD)/load
	$(PYTHON) -B tests/bench/broker.py $(BUILD)/cordon
	$(PYTHON) -B tests/bench/costs.py $(BUILD)/cordon
	$(PYTHON) -B tests/bench/scale.py $(BUILD)/cordon

$(BUILD)/load: $(BUILD)/tests/bench/load.o
	$(call step,LINK,$@)$(LINK) -o $@ $^ -pthread

compatibility:
	@packaging/install-packages build compatibility
	@$(MAKE) -s $(JOBS) all
	$(PYTHON) -B tests/bench/compatibility.py $(BUILD)/cordon

scorecard: all
	$(PYTHON) tests/bench/scorecard.py $(BUILD)/cordon

size: all
	@$(PYTHON) -B tests/bench/size.py $(BUILD) $(SOURCE_FILES)

include packaging/packaging.mk
-include tests/tests.mk
-include $(UNPACKER_SOURCES:%.c=$(BUILD)/%.d)
-include $(OBJECTS:.o=.d) $(BROKER_SOURCES:%.c=$(BUILD)/%.d) $(PROBE_SOURCES:%.c=$(BUILD)/static/%.d)
