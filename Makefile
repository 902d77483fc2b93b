# The usual goals are all, setup, demo, test, lint, bench, fuzz, install, deb and static;
# README.md says what each does. VARIANT=sanitize, thread or fuzz builds under .build/ instead of bin/.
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
FLAGS_thread := -fsanitize=thread -Wno-tsan
FLAGS_fuzz := $(FLAGS_sanitize) -fsanitize=fuzzer-no-link
ifeq ($(VARIANT),fuzz)
CC := clang
FUZZ_LINK := -fsanitize=fuzzer
else
FUZZ_DRIVER := $(BUILD)/tests/lib/replay.o
endif

PACKAGES := libzstd zlib libdw libelf libtraceevent

# Optional libraries. Each is used if it is found, unless it is named in WITHOUT, and then every
# source is compiled with HAVE_NAME. A library has two lines: optional.NAME, made of the words below,
# and without.NAME, which says what a build without it loses.
#   pkg=PACKAGE     find it with pkg-config, or
#   header=FILE     by this header; then give its flags too, as in `header=intel-pt.h -lipt`
#   used_by=PATH    sources that get its compiler flags, and test HAVE_NAME; % is a wildcard
#   needed_by=PATH  sources that get its compiler flags, and are left out without it;
#                   filters/NAME.c leaves out that command
#   link=COMMAND    a command that links it; link=% is each command that calls it
# A word may be repeated.

optional.libdeflate := pkg=libdeflate used_by=lib/% link=%
without.libdeflate := compressed debug sections are read with zlib, at a third of the speed

optional.inih := pkg=inih needed_by=lib/daemon/% needed_by=filters/pdaemon.c \
	needed_by=tests/fuzz/daemon_config.c link=pdaemon
without.inih := pdaemon is left out

optional.libseccomp := pkg=libseccomp used_by=lib/tracepoint/syscall_names.c link=preport
without.libseccomp := preport --syscalls shows the calls of raw_syscalls by number

optional.libcurl := pkg=libcurl needed_by=lib/store/% needed_by=lib/cli/store.c \
	needed_by=filters/pexport.c needed_by=filters/pquery.c needed_by=tests/fuzz/store_answer.c \
	link=pexport link=pquery
without.libcurl := pexport and pquery are left out

optional.python := pkg=python3-embed needed_by=lib/script/python/% link=pscript
without.python := pscript cannot run Python, and without perl too it is left out

# libperl has no pkg-config file.
optional.perl := header=EXTERN.h -lperl needed_by=lib/script/perl/% link=pscript $(shell perl -MConfig -e \
	'$$core = "$$Config{archlibexp}/CORE"; print "-I$$core -L$$core $$Config{ccflags}"' 2>/dev/null)
without.perl := pscript cannot run Perl

optional.libipt := header=intel-pt.h -lipt needed_by=lib/decode/pt% link=pdecode
without.libipt := pdecode cannot decode Intel PT

optional.opencsd := header=opencsd/c_api/opencsd_c_api.h -lopencsd_c_api -lopencsd \
	needed_by=lib/decode/coresight% link=pdecode
without.opencsd := pdecode cannot decode CoreSight

# These three are loaded on first use (lib/base/library.h), so no command links them.
optional.zydis := header=Zydis/Zydis.h used_by=lib/disasm/%
without.zydis := x86 code cannot be disassembled

optional.capstone := pkg=capstone used_by=lib/disasm/%
without.capstone := arm64 code cannot be disassembled

optional.libpfm := header=perfmon/pfmlib.h used_by=lib/evsel/%
without.libpfm := vendor event names such as inst_retired.any are unknown

optional.libbpf := pkg=libbpf used_by=lib/record/bpf_programs.c link=pcap-record
without.libbpf := BPF programs that no recorded task loads keep only 15 bytes of their names

OPTIONAL := $(sort $(patsubst optional.%,%,$(filter optional.%,$(.VARIABLES))))
$(foreach name,$(filter-out $(OPTIONAL),$(WITHOUT)),$(error WITHOUT=$(name): not one of $(OPTIONAL)))

# $(call values,NAMES,KEY): what follows KEY= in those libraries' lines.
values = $(patsubst $(2)=%,%,$(filter $(2)=%,$(foreach name,$(1),$(optional.$(name)))))
# $(call pkg_config,OPTIONS,PACKAGES)
pkg_config = $(if $(strip $(2)),$(shell $(PKG_CONFIG) $(1) $(2) 2>/dev/null))
# Warnings in other projects' headers are not ours to fix, hence -isystem.
as_system = $(patsubst -I%,-isystem %,$(1))
LINKER_WORDS := -l% -L% -Wl%
cflags_of = $(call as_system,$(call pkg_config,--cflags,$(call values,$(1),pkg)) \
	$(filter-out $(LINKER_WORDS),$(filter -%,$(optional.$(1)))))
libs_of = $(call pkg_config,$(2) --libs,$(call values,$(1),pkg)) $(filter $(LINKER_WORDS),$(optional.$(1)))
is_found = $(shell $(foreach package,$(call values,$(1),pkg),$(PKG_CONFIG) --exists $(package) &&) \
	$(foreach header,$(call values,$(1),header),printf '\043if !__has_include(<$(header)>)\n\043error\n\043endif\nint main;' | \
		$(CC) $(CPPFLAGS) $(call cflags_of,$(1)) -x c - $(LDFLAGS) $(call libs_of,$(1)) -o /dev/null >/dev/null 2>&1 &&) echo yes)

FOUND := $(strip $(foreach name,$(filter-out $(WITHOUT),$(OPTIONAL)),$(if $(call is_found,$(name)),$(name))))
ABSENT := $(filter-out $(FOUND),$(OPTIONAL))
$(foreach name,$(FOUND),$(eval cflags.$(name) := $(call cflags_of,$(name))))
$(foreach name,$(FOUND),$(eval libs.$(name) := $(call libs_of,$(name))))
# $(call matching,KEYS,TEXT): the libraries that were found and whose lines match TEXT by those keys.
matching = $(foreach name,$(FOUND),$(if $(filter $(foreach key,$(1),$(call values,$(name),$(key))),$(2)),$(name)))
each = $(foreach name,$(2),$($(1).$(name)))

# Not -I, with which a header such as lib/sys/procfs.h would hide the system's <sys/procfs.h>.
INCLUDES := -iquote lib -iquote . -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPERFPIPE_VERSION='"$(VERSION)"' \
	$(addprefix -DHAVE_,$(shell echo $(FOUND) | tr a-z- A-Z_)) \
	$(call as_system,$(call pkg_config,--cflags,$(PACKAGES)))
COMPILE = $(CC) -std=gnu11 -pthread $(INCLUDES) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(FLAGS_$(VARIANT))
# musl takes its threads' stack size from the program, and its own 128 KiB is too little for libdw.
LINK = $(CC) -pthread $(CFLAGS) $(FLAGS_$(VARIANT)) $(LDFLAGS) -Wl,--as-needed,-z,stack-size=8388608
LIBS := $(call pkg_config,--libs,$(PACKAGES)) -liberty -lm
STATIC_LIBS = $(call pkg_config,--static --libs,$(PACKAGES)) -lbz2 -liberty -lm
TEST_LIBS := $(call each,libs,$(FOUND)) $(LIBS)

EVERY_SOURCE := $(sort $(shell find lib formats filters -name '*.c'))
SOURCES := $(filter-out $(call values,$(ABSENT),needed_by) \
	$(if $(filter python perl,$(FOUND)),,filters/pscript.c),$(EVERY_SOURCE))
LIB_SOURCES := $(filter-out filters/%,$(SOURCES))
EVERY_COMMAND := $(patsubst filters/%.c,%,$(filter filters/%,$(EVERY_SOURCE)))
COMMANDS := $(patsubst filters/%.c,%,$(filter filters/%,$(SOURCES)))
SCRIPTS := pprofile pfleet
STATIC_COMMANDS := pcap-record pz psort pinject pcheck
ARCHIVE := $(BUILD)/libperfpipe.a
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(filter-out $(call values,$(ABSENT),needed_by),$(wildcard tests/fuzz/*.c)))

.PHONY: all static test-programs test test-threads test-guest test-chdb lint fuzz bench demo demo-fleet install uninstall deb clean \
	objects print-includes FORCE
.DELETE_ON_ERROR:

# Building

all: $(COMMANDS:%=$(BIN)/%) $(SCRIPTS:%=$(BUILD)/bin/%)
	@rm -f $(addprefix $(BIN)/,$(filter-out $(COMMANDS),$(EVERY_COMMAND)))
	@$(foreach name,$(ABSENT),echo $(call quote,Built without $(name): $(without.$(name)));)

static: $(STATIC_COMMANDS:%=$(BIN)/static/%)

# `make V=1` shows the commands.
show = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo "  $(1) $(2)";))

quote = '$(subst ','\'',$(1))'

# Each of these files changes only when its text does, so that what depends on it is then rebuilt.
remember = @mkdir -p $(@D); text=$(call quote,$(strip $(1))); \
	printf '%s\n' "$$text" | cmp -s - $@ || printf '%s\n' "$$text" >$@
$(BUILD)/compile-command: FORCE
	$(call remember,$(COMPILE) $(foreach name,$(FOUND),$(optional.$(name)) $(cflags.$(name))))
$(BUILD)/link-command: FORCE
	$(call remember,$(LINK) $(TEST_LIBS) $(LIB_SOURCES))

# The sed line makes an object depend on the files that it embeds.
$(BUILD)/%.o: %.c $(BUILD)/compile-command
	@mkdir -p $(@D)
	$(call show,CC,$<) $(COMPILE) $(call each,cflags,$(call matching,used_by needed_by,$<)) \
		-MMD -MP -c $< -o $@
	@sed -n 's|^EMBED_FILE([^"]*"\(.*\)");|$@: \1\n\1:|p' $< >>$(@:.o=.d)

$(ARCHIVE): $(LIB_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/link-command
	@rm -f $@
	@$(AR) qcs $@ $(filter %.o,$^)

$(COMMANDS:%=$(BIN)/%): $(BIN)/%: $(BUILD)/filters/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(call show,LD,$@) $(LINK) $^ $(call each,libs,$(call matching,link,$*)) $(LIBS) -o $@

# A script as it is installed: one file, with the shared functions in place of its `source` line.
$(SCRIPTS:%=$(BUILD)/bin/%): $(BUILD)/bin/%: bin/% bin/pipeline.bash
	@mkdir -p $(@D)
	@sed -e '/^source .*pipeline\.bash/ { r bin/pipeline.bash' -e 'd; }' $< >$@
	@chmod +x $@

$(STATIC_COMMANDS:%=$(BIN)/static/%): $(BIN)/static/%: $(BUILD)/filters/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(call show,LD,$@) $(LINK) -static -s $^ \
		$(foreach name,$(call matching,link,$*),$(call libs_of,$(name),--static)) $(STATIC_LIBS) -o $@

$(UNIT_TESTS): %: %.o $(ARCHIVE)
	$(call show,LD,$@) $(LINK) $^ $(TEST_LIBS) -lcmocka -o $@

$(FUZZERS): %: %.o $(FUZZ_DRIVER) $(ARCHIVE)
	$(call show,LD,$@) $(LINK) $(FUZZ_LINK) $^ $(TEST_LIBS) -o $@

clean:
	rm -rf .build bin/static $(EVERY_COMMAND:%=bin/%)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)

# Checking

test-programs: all $(UNIT_TESTS) $(FUZZERS) $(if $(filter release,$(VARIANT)),static)

test:
	@$(MAKE) $(IN_PARALLEL) test-programs
	PERFPIPE_BIN=$(abspath $(BIN)) PERFPIPE_BUILD=$(abspath $(BUILD)) \
		PERFPIPE_SANITIZED=$(filter sanitize,$(VARIANT)) tests/run tests/cli

test-threads:
	@$(MAKE) $(IN_PARALLEL) VARIANT=thread $(addprefix .build/thread/bin/,pcap-record pinject preport pz)
	PERFPIPE_BIN=$(abspath .build/thread/bin) PERFPIPE_SANITIZED=thread tests/run tests/cli/threads.bats

test-guest:
	@$(MAKE) $(IN_PARALLEL) all
	tests/run tests/guest

# The store's tests on a current ClickHouse, which its makers publish for npm (550 MB).
test-chdb:
	@$(MAKE) $(IN_PARALLEL) all
	npm install --prefix .build/chdb --ignore-scripts --no-audit --no-fund chdb@3.4.0
	NODE_PATH=.build/chdb/node_modules tests/lib/run-chdb tests/run tests/cli/store.bats

lint:
	tests/lint

# For tests/portability.
objects: $(SOURCES:%.c=$(BUILD)/%.o)

print-includes:
	@echo $(INCLUDES) $(call each,cflags,$(FOUND))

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

demo-fleet:
	@$(MAKE) $(IN_PARALLEL) all
	@PATH="$(abspath $(BIN)):$$PATH" tests/demo-fleet

# Shipping

ROOT = $(DESTDIR)$(PREFIX)
COMPLETIONS = $(ROOT)/share/bash-completion/completions
# A command's page takes the command's name; the suite's own pages keep theirs.
installed_page = $(ROOT)/share/man/man$(subst .,,$(suffix $(1)))/$(if $(filter %.1,$(1)),$(COMMAND_PREFIX))$(notdir $(1))
# For pfleet --copy, if they have been built.
STATIC_DIR = $(ROOT)/lib/perfpipe/static
SYSTEMD_UNIT = $(ROOT)/lib/systemd/system/$(COMMAND_PREFIX)pdaemon.service
EXAMPLE_CONFIG = $(ROOT)/share/doc/perfpipe/perfconfig.example
PAGES := $(wildcard man/*.[157])

define newline


endef

install: all
	$(foreach file,$(COMMANDS:%=$(BIN)/%) $(SCRIPTS:%=$(BUILD)/bin/%), \
		install -D -m 755 $(file) "$(ROOT)/bin/$(COMMAND_PREFIX)$(notdir $(file))"$(newline) \
		install -D -m 644 lib/cli/completion.bash "$(COMPLETIONS)/$(COMMAND_PREFIX)$(notdir $(file))"$(newline))
	$(foreach file,$(wildcard $(BIN)/static/*),install -D -m 755 -t "$(STATIC_DIR)" $(file)$(newline))
ifneq ($(filter pdaemon,$(COMMANDS)),)
	install -D -m 644 lib/daemon/perfconfig.example "$(EXAMPLE_CONFIG)"
	sed 's|/usr/local/bin/|$(PREFIX)/bin/$(COMMAND_PREFIX)|' lib/daemon/pdaemon.service | \
		install -D -m 644 /dev/stdin "$(SYSTEMD_UNIT)"
endif
	$(foreach page,$(PAGES),install -D -m 644 $(page) "$(call installed_page,$(page))"$(newline))

uninstall:
	$(foreach command,$(EVERY_COMMAND) $(SCRIPTS), \
		rm -f "$(ROOT)/bin/$(COMMAND_PREFIX)$(command)" "$(COMPLETIONS)/$(COMMAND_PREFIX)$(command)"$(newline))
	rm -f $(STATIC_COMMANDS:%="$(STATIC_DIR)/%") "$(EXAMPLE_CONFIG)" "$(SYSTEMD_UNIT)"
	$(foreach page,$(PAGES),rm -f "$(call installed_page,$(page))"$(newline))

deb: all
	rm -rf .build/deb
	@$(MAKE) -s --assume-old=all install DESTDIR=.build/deb/root PREFIX=/usr
	.ci/package .build/deb $(VERSION) "$(COMMAND_PREFIX)"

endif
