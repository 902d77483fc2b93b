#include "aggregate/locations.h"

#include "base/text.h"
#include "elf/demangle.h"

void locations_init(struct locations *locations, struct location_options options)
{
	*locations = (struct locations){.options = options};
	locations_add_string(locations, "[unknown]");
}

void locations_free(struct locations *locations)
{
	intern_free(&locations->strings);
	intern_free(&locations->dsos);
	intern_free(&locations->functions);
	intern_free(&locations->table);
	intern_free(&locations->label_sets);
	intern_free(&locations->aliases);
	vector_free(&locations->aliased);
	buffer_free(&locations->scratch);
}

uint32_t locations_add_string(struct locations *locations, const char *text)
{
	return text ? intern_add(&locations->strings, span_of_string(text)) : STRING_UNKNOWN;
}

uint32_t locations_find_name(const struct locations *locations, const char *name)
{
	struct span text = span_of_string(name);
	uint32_t string = intern_find(&locations->strings, text);

	for (uint32_t i = 0; i < locations->functions.keys.count; i++) {
		if (function_at(locations, i)->name == string)
			return string;
	}

	uint32_t alias = intern_find(&locations->aliases, without_version(text));

	return alias == INTERN_ABSENT ? intern_find(&locations->strings, without_version(text))
				      : locations->aliased.items[alias];
}

uint32_t label_value(const struct locations *locations, uint32_t set, const char *key)
{
	size_t count;
	const struct profile_label *labels = label_set_at(locations, set, &count);

	for (size_t i = 0; i < count; i++) {
		if (!strcmp(string_at(locations, labels[i].key), key))
			return labels[i].value;
	}
	return STRING_UNKNOWN;
}

static void add_alias(struct locations *locations, struct span alias, uint32_t shown)
{
	if (intern_add(&locations->aliases, without_version(alias)) == locations->aliased.count)
		vector_push(&locations->aliased, shown);
}

static void add_aliases(struct locations *locations, const struct place *place, uint32_t shown)
{
	const char *rest = place->aliases;

	if (place->symbol && strchr(place->symbol, '@'))
		add_alias(locations, span_of_string(place->symbol), shown);
	for (struct span alias; next_alias(&rest, &alias);)
		add_alias(locations, alias, shown);
}

static uint32_t add_dso(struct locations *locations, const struct dso *mapped)
{
	struct profile_dso dso;
	char digits[BUILD_ID_TEXT_SIZE];

	memset(&dso, 0, sizeof(dso)); /* the padding is part of the key */
	dso.path = locations_add_string(locations, mapped->path);
	dso.name = locations_add_string(locations, mapped->short_name);
	dso.build_id = mapped->build_id;
	if (mapped->build_id.size)
		dso.build_id_text =
			locations_add_string(locations, build_id_text(&mapped->build_id, digits));
	dso.in_kernel = mapped->in_kernel;
	return intern_add(&locations->dsos, span_of(&dso, sizeof(dso)));
}

/* A suffix needs its number, except for a final .cold. Go's main.part is not a clone. */
static size_t length_before_clone_suffix(const char *name)
{
	static const char *const numbered[] = {".constprop.", ".isra.",       ".part.",
					       ".lto_priv.",  ".cold.",       ".llvm.",
					       ".__uniq.",    ".specialized."};

	for (const char *at = name; *at && (at = strpbrk(at + 1, ". "));) {
		if (!strcmp(at, ".cold") || !strncmp(at, " [clone .", 9))
			return (size_t)(at - name);
		for (size_t i = 0; i < ARRAY_SIZE(numbered); i++) {
			size_t length = strlen(numbered[i]);

			if (!strncmp(at, numbered[i], length) && strspn(at + length, "0123456789"))
				return (size_t)(at - name);
		}
	}
	return strlen(name);
}

static uint32_t add_function_name(struct locations *locations, const char *name)
{
	if (name && locations->options.join_clones)
		return intern_add(&locations->strings,
				  span_of(name, length_before_clone_suffix(name)));
	return locations_add_string(locations, name);
}

static void put_frame(struct locations *locations, struct function function,
		      struct source_line source, uint32_t address)
{
	struct profile_frame frame = {
		.function = intern_add(&locations->functions, span_of(&function, sizeof(function))),
		.address = address,
	};

	if (locations->options.lines && source.file) {
		const char *slash = strrchr(source.file, '/');

		frame.file = locations_add_string(locations, source.file);
		frame.file_name = slash ? locations_add_string(locations, slash + 1) : frame.file;
		frame.line = source.line;
		frame.start_line = locations->options.start_lines ? source.start_line : 0;
	}
	buffer_put(&locations->scratch, &frame, sizeof(frame));
}

static uint32_t add_location(struct locations *locations, const struct place *place,
			     uint64_t address, bool expand_inlines)
{
	uint32_t dso = add_dso(locations, place->dso);
	uint32_t inline_count = expand_inlines ? place->inline_count : 0;
	struct location head = {.address = locations->options.addresses ? address : 0,
				.dso = dso,
				.frame_count = inline_count + 1};
	uint32_t address_text = STRING_UNKNOWN;

	if (locations->options.instructions) {
		head.symbol_offset = place->symbol_offset;
		locations->scratch.size = 0;
		buffer_put_string(&locations->scratch, "0x");
		text_hex(&locations->scratch, address, 0);
		address_text = intern_add(&locations->strings, buffer_span(&locations->scratch));
	}
	locations->scratch.size = 0;
	buffer_put(&locations->scratch, &head, sizeof(head));
	for (uint32_t i = 0; i < inline_count; i++) {
		uint32_t name = add_function_name(locations, place->inlines[i].function);

		put_frame(locations, (struct function){name, dso, true, false},
			  place->inlines[i].source, address_text);
	}

	uint32_t name = add_function_name(locations, place->symbol);

	add_aliases(locations, place, name);
	put_frame(locations, (struct function){name, dso, false, place->is_unnamed},
		  expand_inlines ? place->source : place_innermost_line(place), address_text);
	return intern_add(&locations->table, buffer_span(&locations->scratch));
}

uint32_t locations_add_pseudo_frame(struct locations *locations, const char *name)
{
	static const struct dso no_dso;

	return add_location(locations, &(struct place){.dso = &no_dso, .symbol = name}, 0, false);
}

/* If a function is just one location, its names need to be interned for only one of its places. */
static uint32_t add_place(struct location_cache *cache, const struct frame *frame, bool expand)
{
	struct locations *locations = cache->locations;
	const struct place *place = frame->place;

	if (locations->options.lines || locations->options.addresses ||
	    (expand && place->inline_count))
		return add_location(locations, place, frame->address, expand);

	uint64_t known = map_get_number(&cache->by_symbol, (uintptr_t)place->symbol);

	/* Two dsos can share a symbol's string, so check which one the entry is for. */
	if (!known || known >> 32 != place->dso->id) {
		known = (uint64_t)place->dso->id << 32 |
			(add_location(locations, place, 0, false) + 1);
		map_put_number(&cache->by_symbol, (uintptr_t)place->symbol, known);
	}
	return (uint32_t)known - 1;
}

uint32_t location_cache_add(struct location_cache *cache, const struct frame *frame,
			    bool expand_inlines)
{
	vector_extend(&cache->by_place[expand_inlines], (size_t)frame->place->id + 1);

	uint32_t *known = &cache->by_place[expand_inlines].items[frame->place->id];

	if (!*known)
		*known = add_place(cache, frame, expand_inlines) + 1;

	uint64_t address = location_at(cache->locations, *known - 1)->address;

	/* A dso's unknown addresses share one place. Once a second is seen, drop the address. */
	if (address != frame->address && cache->locations->options.instructions)
		*known = add_location(cache->locations, frame->place, frame->address,
				      expand_inlines) +
			 1;
	else if (address && address != frame->address)
		*known = add_location(cache->locations, frame->place, 0, expand_inlines) + 1;
	return *known - 1;
}

void location_cache_free(struct location_cache *cache)
{
	vector_free(&cache->by_place[0]);
	vector_free(&cache->by_place[1]);
	map_free(&cache->by_symbol);
}
