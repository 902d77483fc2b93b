# `make` builds the commands into bin/. VARIANT=sanitize or fuzz builds under .build/ instead.
VERSION := 0.1.0
VARIANT ?= release
BUILD := .build/$(VARIANT)
BIN := $(if $(filter release,$(VARIANT)),bin,$(BUILD)/bin)
PKG_CONFIG ?= pkg-config

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 $(WERROR)
FLAGS_sanitize := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FLAGS_fuzz := $(FLAGS_sanitize) -fsanitize=fuzzer-no-link
ifeq ($(VARIANT),fuzz)
CC := clang
FUZZ_LINK := -fsanitize=fuzzer
else
FUZZ_DRIVER := $(BUILD)/tests/lib/replay.o
endif

PACKAGES := libzstd zlib libdw libelf libtraceevent
system_includes = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null))
INCLUDES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPERFPIPE_VERSION='"$(VERSION)"' -Ilib -I. \
	$(call system_includes,$(PACKAGES) python3-embed)
COMPILE = $(CC) -std=gnu11 -pthread $(INCLUDES) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(FLAGS_$(VARIANT))
LINK = $(CC) -pthread $(CFLAGS) $(FLAGS_$(VARIANT)) $(LDFLAGS) -Wl,--as-needed
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -liberty -lm
PYTHON_LIBS := $(shell $(PKG_CONFIG) --libs python3-embed 2>/dev/null)

COMMANDS := $(basename $(notdir $(wildcard filters/*.c)))
LIB_SOURCES := $(wildcard lib/*/*.c lib/*/*/*.c formats/*.c formats/*/*.c)
ifeq ($(PYTHON_LIBS),)
COMMANDS := $(filter-out pscript,$(COMMANDS))
LIB_SOURCES := $(filter-out lib/script/%,$(LIB_SOURCES))
endif
ARCHIVE := $(BUILD)/libperfpipe.a
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))

.PHONY: all unit-tests fuzzers print-includes clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(COMMANDS:%=$(BIN)/%)
ifeq ($(PYTHON_LIBS),)
	@echo "pscript is left out: Python's headers (python3-dev) are missing"
endif

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@
	@sed -n 's|^EMBED_FILE([^"]*"\(.*\)");|$@: \1\n\1:|p' $< >>$(@:.o=.d)

$(ARCHIVE): $(LIB_SOURCES:%.c=$(BUILD)/%.o)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BIN)/pscript: LIBS += $(PYTHON_LIBS)
$(COMMANDS:%=$(BIN)/%): $(BIN)/%: $(BUILD)/filters/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

unit-tests: $(UNIT_TESTS)
$(UNIT_TESTS): %: %.o $(ARCHIVE)
	$(LINK) $^ $(LIBS) -lcmocka -o $@

$(FUZZERS): %: %.o $(FUZZ_DRIVER) $(ARCHIVE)
	$(LINK) $(FUZZ_LINK) $^ $(LIBS) -o $@

print-includes:
	@echo $(INCLUDES)

clean:
	rm -rf .build $(COMMANDS:%=bin/%)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
