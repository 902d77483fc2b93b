#include "sym/kernel/kallsyms_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "sym/user_cache.h"

#define CACHE_NAME "perfpipe-kallsyms"
#define SAMPLE_SIZE 2048
#define LAYOUT 1 /* to be raised when the header or a symbol changes */

/* The symbols follow it, and then their text. */
struct cache_header {
	uint64_t layout, key;
	uint64_t line_count, symbol_count, text_size;
	uint64_t symbols_hash, text_hash;
};

/*
 * A hash of the boot id and the start of /proc/kallsyms. That start differs for a reader who may
 * not see addresses, even on kernels that list per-CPU offsets first.
 */
static uint64_t current_key(void)
{
	struct buffer text = {0};
	int fd = open(RUNNING_KALLSYMS, O_RDONLY | O_CLOEXEC);
	uint64_t key = 0;

	if (fd >= 0 && read_all_at(fd, buffer_extend(&text, SAMPLE_SIZE), SAMPLE_SIZE, 0) &&
	    read_file("/proc/sys/kernel/random/boot_id", &text))
		key = hash_bytes(buffer_span(&text));
	if (fd >= 0)
		(void)close(fd);
	buffer_free(&text);
	return key;
}

static struct span bytes_of_symbols(const struct kallsyms *table)
{
	return span_of(table->core.items, table->core.count * sizeof(struct kernel_symbol));
}

static struct cache_header header_of(const struct kallsyms *table, uint64_t key)
{
	return (struct cache_header){LAYOUT,
				     key,
				     table->line_count,
				     table->core.count,
				     table->text.size,
				     hash_bytes(bytes_of_symbols(table)) ^ table->line_count,
				     hash_bytes(buffer_span(&table->text))};
}

static bool names_are_inside(const struct kallsyms *table)
{
	vector_for_each(symbol, &table->core) {
		if (symbol->name >= table->text.size)
			return false;
	}
	return !table->text.size || !table->text.data[table->text.size - 1];
}

static bool read_cache(struct kallsyms *table, int fd, uint64_t file_size, uint64_t key)
{
	struct cache_header header;

	if (!read_all_at(fd, &header, sizeof(header), 0) || header.layout != LAYOUT ||
	    header.key != key || header.symbol_count > file_size || header.text_size > file_size)
		return false;

	uint64_t symbols_size = header.symbol_count * sizeof(struct kernel_symbol);

	if (sizeof(header) + symbols_size + header.text_size != file_size)
		return false;

	uint8_t *file = mmap(NULL, file_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);

	if (file == MAP_FAILED)
		return false;
	sigbus_guard_add(&table->stored, span_of(file, file_size));
	table->core = (kernel_symbols){(struct kernel_symbol *)(file + sizeof(header)),
				       header.symbol_count, 0};
	table->text = (struct buffer){file + sizeof(header) + symbols_size, header.text_size, 0};
	table->line_count = header.line_count;
	table->has_addresses = header.symbol_count;

	struct cache_header expected = header_of(table, key);

	return memcmp(&header, &expected, sizeof(header)) == 0 && names_are_inside(table);
}

static void write_cache(const struct kallsyms *table, int directory, uint64_t key)
{
	struct cache_header header = header_of(table, key);
	const struct span parts[] = {span_of(&header, sizeof(header)), bytes_of_symbols(table),
				     buffer_span(&table->text)};

	user_cache_write(directory, CACHE_NAME, parts, ARRAY_SIZE(parts));
}

/* Closes `fd`, and empties the table unless it was `filled`. */
static bool finish_reading(struct kallsyms *table, int fd, bool filled)
{
	if (fd >= 0)
		(void)close(fd);
	if (!filled) {
		kallsyms_free(table);
		*table = (struct kallsyms){0};
	}
	return filled;
}

bool kallsyms_cache_read(struct kallsyms *table)
{
	uint64_t key = current_key();
	int directory = key ? user_cache_directory(true) : -1;
	struct stat status;

	if (directory < 0)
		return false;

	int fd = user_cache_open(directory, CACHE_NAME, &status);
	bool filled = finish_reading(
		table, fd, fd >= 0 && read_cache(table, fd, (uint64_t)status.st_size, key));

	if (!filled) {
		table->core_only = true;
		fd = open(RUNNING_KALLSYMS, O_RDONLY | O_CLOEXEC);
		filled = finish_reading(table, fd, fd >= 0 && kallsyms_read(table, fd));
		if (filled && !table->malformed_lines)
			write_cache(table, directory, key);
	}
	(void)close(directory);
	return filled;
}
