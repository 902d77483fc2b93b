# The usual goals are all, setup, demo, test, lint, bench, fuzz, install, deb and static;
# README.md says what each does. VARIANT=sanitize or fuzz builds under .build/ instead of bin/.
VERSION := 0.1.0

ifneq ($(filter setup,$(MAKECMDGOALS)),)
# The rest of this file asks which libraries exist, so it is read only after they are installed.
LATER := $(filter-out setup,$(MAKECMDGOALS))
.PHONY: setup $(LATER)
setup:
	@.ci/setup $(LATER)
	@$(if $(LATER),$(MAKE) --no-print-directory $(LATER))
$(LATER): setup
	@:
else

PREFIX ?= /usr/local
COMMAND_PREFIX ?=
VARIANT ?= release
FUZZ_SECONDS ?= 600
BENCH_DIR ?= .build/bench
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

BUILD := .build/$(VARIANT)
BIN := $(if $(filter release,$(VARIANT)),bin,$(BUILD)/bin)
CORES := $(shell nproc)
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(CORES))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 $(WERROR)
FLAGS_sanitize := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FLAGS_fuzz := $(FLAGS_sanitize) -fsanitize=fuzzer-no-link
ifeq ($(VARIANT),fuzz)
CC := clang
FUZZ_LINK := -fsanitize=fuzzer
else
FUZZ_DRIVER := $(BUILD)/tests/lib/replay.o
endif

# libdeflate is optional: it inflates debug sections three times as fast as zlib.
LIBDEFLATE := $(shell $(PKG_CONFIG) --exists libdeflate && echo libdeflate)
PACKAGES := libzstd zlib libdw libelf libtraceevent $(LIBDEFLATE)
system_includes = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null))
INCLUDES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPERFPIPE_VERSION='"$(VERSION)"' -Ilib -I. \
	$(if $(LIBDEFLATE),-DHAVE_LIBDEFLATE) \
	$(call system_includes,$(PACKAGES)) $(call system_includes,python3-embed)
COMPILE = $(CC) -std=gnu11 -pthread $(INCLUDES) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(FLAGS_$(VARIANT))
LINK = $(CC) -pthread $(CFLAGS) $(FLAGS_$(VARIANT)) $(LDFLAGS) -Wl,--as-needed
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -liberty -lm
STATIC_LIBS = $(shell $(PKG_CONFIG) --static --libs $(PACKAGES)) -lbz2 -liberty -lm
PYTHON_LIBS := $(shell $(PKG_CONFIG) --libs python3-embed 2>/dev/null)

EVERY_COMMAND := $(basename $(notdir $(wildcard filters/*.c)))
COMMANDS := $(filter-out $(if $(PYTHON_LIBS),,pscript),$(EVERY_COMMAND))
SCRIPTS := pprofile pfleet
STATIC_COMMANDS := pcap-record pz psort pinject pcheck
LIB_SOURCES := $(filter-out $(if $(PYTHON_LIBS),,lib/script/%), \
	$(wildcard lib/*/*.c lib/*/*/*.c formats/*.c formats/*/*.c))
ARCHIVE := $(BUILD)/libperfpipe.a
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))

.PHONY: all static test-programs test test-guest lint fuzz bench demo install uninstall deb clean \
	print-includes
.DELETE_ON_ERROR:

# Building

all: $(COMMANDS:%=$(BIN)/%) $(SCRIPTS:%=$(BIN)/%)
ifeq ($(PYTHON_LIBS),)
	@echo "pscript is left out: Python's headers (python3-dev) are missing"
endif

static: $(STATIC_COMMANDS:%=$(BIN)/static/%)

# `make V=1` shows the commands.
show = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo "  $(1) $(2)";))

# The sed line makes an object depend on the files that it embeds.
$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(call show,CC,$<) $(COMPILE) -MMD -MP -c $< -o $@
	@sed -n 's|^EMBED_FILE([^"]*"\(.*\)");|$@: \1\n\1:|p' $< >>$(@:.o=.d)

$(ARCHIVE): $(LIB_SOURCES:%.c=$(BUILD)/%.o)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BIN)/pscript: LIBS += $(PYTHON_LIBS)
$(COMMANDS:%=$(BIN)/%): $(BIN)/%: $(BUILD)/filters/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(call show,LD,$@) $(LINK) $^ $(LIBS) -o $@

# The scripts run the commands that lie beside them.
$(SCRIPTS:%=$(BUILD)/bin/%): $(BUILD)/bin/%: bin/%
	@install -D $< $@

$(STATIC_COMMANDS:%=$(BIN)/static/%): $(BIN)/static/%: $(BUILD)/filters/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(call show,LD,$@) $(LINK) -static -s $^ $(STATIC_LIBS) -o $@

$(UNIT_TESTS): %: %.o $(ARCHIVE)
	$(call show,LD,$@) $(LINK) $^ $(LIBS) -lcmocka -o $@

$(FUZZERS): %: %.o $(FUZZ_DRIVER) $(ARCHIVE)
	$(call show,LD,$@) $(LINK) $(FUZZ_LINK) $^ $(LIBS) -o $@

clean:
	rm -rf .build bin/static $(EVERY_COMMAND:%=bin/%)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)

# Checking

test-programs: all $(UNIT_TESTS) $(FUZZERS) $(if $(filter release,$(VARIANT)),static)

test:
	@$(MAKE) $(IN_PARALLEL) test-programs
	PERFPIPE_BIN=$(abspath $(BIN)) PERFPIPE_BUILD=$(abspath $(BUILD)) \
		PERFPIPE_SANITIZED=$(filter sanitize,$(VARIANT)) tests/run tests/cli

test-guest:
	@$(MAKE) $(IN_PARALLEL) all
	tests/run tests/guest

lint:
	tests/lint

print-includes:
	@echo $(INCLUDES)

fuzz:
	@$(MAKE) $(IN_PARALLEL) VARIANT=fuzz $(FUZZERS:$(BUILD)/%=.build/fuzz/%)
	tests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS:$(BUILD)/%=.build/fuzz/%)

bench:
	@$(MAKE) $(IN_PARALLEL) all
	tests/isolate tests/bench/make-inputs $(BENCH_DIR)
	PATH="$(abspath $(BIN)):$$PATH" tests/isolate tests/bench/run $(BENCH_DIR)

demo:
	@$(MAKE) $(IN_PARALLEL) all
	@PATH="$(abspath $(BIN)):$$PATH" tests/demo

# Shipping

ROOT = $(DESTDIR)$(PREFIX)
COMPLETIONS = $(ROOT)/share/bash-completion/completions
# A command's page takes the command's name; the suite's own pages keep theirs.
installed_page = $(ROOT)/share/man/man$(subst .,,$(suffix $(1)))/$(if $(filter %.1,$(1)),$(COMMAND_PREFIX))$(notdir $(1))
PAGES := $(wildcard man/*.[157])

define newline


endef

install: all
	$(foreach command,$(COMMANDS) $(SCRIPTS), \
		install -D -m 755 bin/$(command) "$(ROOT)/bin/$(COMMAND_PREFIX)$(command)"$(newline) \
		install -D -m 644 lib/cli/completion.bash "$(COMPLETIONS)/$(COMMAND_PREFIX)$(command)"$(newline))
	$(foreach page,$(PAGES),install -D -m 644 $(page) "$(call installed_page,$(page))"$(newline))

uninstall:
	$(foreach command,$(EVERY_COMMAND) $(SCRIPTS), \
		rm -f "$(ROOT)/bin/$(COMMAND_PREFIX)$(command)" "$(COMPLETIONS)/$(COMMAND_PREFIX)$(command)"$(newline))
	$(foreach page,$(PAGES),rm -f "$(call installed_page,$(page))"$(newline))

deb:
	@$(MAKE) $(IN_PARALLEL) all
	rm -rf .build/deb
	@$(MAKE) -s install DESTDIR=.build/deb/root PREFIX=/usr
	.ci/package .build/deb $(VERSION) "$(COMMAND_PREFIX)"

endif
