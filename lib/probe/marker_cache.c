#include "probe/marker_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/text.h"
#include "elf/debug_file.h"
#include "probe/fetch.h"
#include "sys/fs.h"

/* The file has no quoting, and the names come from a binary. */
static bool is_one_word(const char *text)
{
	for (; *text; text++) {
		if ((unsigned char)*text <= ' ')
			return false;
	}
	return true;
}

static void put_site(struct buffer *out, struct probed_file *file, const struct sdt_note *note,
		     const char *path)
{
	struct arena arena = {0};
	fetch_list fetches = {0};
	uint64_t offset, semaphore;

	if (!probed_file_offset(file, note->address, PF_X, &offset))
		return;
	text_format(out, "p:sdt_%s/%s %s:%#" PRIx64, note->provider, note->name, path, offset);
	if (note->semaphore && probed_file_offset(file, note->semaphore, PF_W, &semaphore))
		text_format(out, "(%#" PRIx64 ")", semaphore);
	fetch_from_sdt_note(&arena, file, note, offset, &fetches);
	vector_for_each(fetch, &fetches) {
		if (fetch->source && !fetch_is_constant(fetch))
			text_format(out, " %s=%s:%s", fetch->name, fetch->source, fetch->type);
	}
	buffer_put_byte(out, '\n');
	vector_free(&fetches);
	arena_free(&arena);
}

bool marker_cache_store(const struct cache_entry *entry)
{
	char *binary = build_id_path(entry->cache, &entry->id, "/elf");
	char *probes = build_id_path(entry->cache, &entry->id, "/probes");
	struct probed_file file = {0};
	struct buffer text = {0};

	if (is_one_word(entry->path) && access(probes, F_OK) != 0)
		(void)probed_file_load(&file, binary);
	vector_for_each(first, &file.sdt_notes) {
		if (!sdt_is_first_site(&file, first) || !is_one_word(first->provider) ||
		    !is_one_word(first->name))
			continue;
		text_format(&text, "%%sdt_%s:%s=%s\n", first->provider, first->name, first->name);
		vector_for_each(note, &file.sdt_notes) {
			if (sdt_same_event(note, first))
				put_site(&text, &file, note, entry->path);
		}
	}

	bool stored = !text.size || cache_entry_store(entry, "probes", buffer_span(&text),
						      0600 | (file.main->status.st_mode & 0044));

	probed_file_close(&file);
	buffer_free(&text);
	free(probes);
	free(binary);
	return stored;
}

/* An entry's link is "../../PATH/ID". */
static char *original_of(const char *link)
{
	char target[PATH_MAX] = "", digits[BUILD_ID_TEXT_SIZE];
	char *path = target + strlen("../..");
	char *id = readlink(link, target, sizeof(target) - 1) > 0 ? strrchr(path, '/') : NULL;

	if (!id)
		return NULL;
	*id++ = '\0';

	struct elf_file *file = elf_file_open(path, NULL);
	bool is_same = file && file->id.size &&
		       !strncmp(id, build_id_text(&file->id, digits), 2 * (size_t)file->id.size);

	elf_file_close(file);
	return is_same ? string_copy(path) : NULL;
}

strlist marker_cache_files(void)
{
	char *top = string_format("%s/.debug/.build-id", getenv("HOME") ?: "");
	strlist files = {0}, folders = fs_list(AT_FDCWD, top, "??");

	vector_for_each(name, &folders) {
		char *folder = string_format("%s/%s", top, *name);
		strlist entries = fs_list(AT_FDCWD, folder, "*");

		vector_for_each(entry, &entries) {
			char *link = string_format("%s/%s", folder, *entry);
			char *probes = fs_text(AT_FDCWD, "%s/probes", link);
			char *path = probes && *probes ? original_of(link) : NULL;

			if (path)
				vector_push(&files, path);
			free(probes);
			free(link);
		}
		strlist_free(&entries);
		free(folder);
	}
	strlist_free(&folders);
	free(top);
	return files;
}
