#include "machine/address_space.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "base/hash.h"

struct mapping_node {
	struct mapping_node *below, *above;
	struct mapping mapping;
	uint32_t priority; /* random, and no lower than its children's */
	uint32_t references;
};

/* What the spaces that have one `code_version` keep in common. */
struct version_use {
	uint32_t spaces;
	bool watches_data; /* they have the same data too, and a change of it ends the sharing */
	bool data_differs; /* one has mapped data since they began to share; never with the above */
};

uint64_t unique_version(void)
{
	static _Atomic uint64_t last;

	return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

static struct mapping_node *create_node(struct mapping mapping)
{
	struct mapping_node *node = memory_new(struct mapping_node);
	uint64_t seed = unique_version();

	node->mapping = mapping;
	node->priority = (uint32_t)hash_bytes(span_of(&seed, sizeof(seed)));
	node->references = 1;
	return node;
}

static struct mapping_node *share(struct mapping_node *tree)
{
	if (tree)
		tree->references++;
	return tree;
}

static void release(struct mapping_node *tree)
{
	if (!tree || --tree->references)
		return;
	release(tree->below);
	release(tree->above);
	free(tree);
}

/* Trades a reference for a node that may be changed. */
static struct mapping_node *make_private(struct mapping_node *node)
{
	if (node->references == 1)
		return node;

	struct mapping_node *copy = memory_new(struct mapping_node);

	*copy = (struct mapping_node){share(node->below), share(node->above), node->mapping,
				      node->priority, 1};
	node->references--;
	return copy;
}

/* Takes over both trees. All of `low` lies below `high`. */
static struct mapping_node *join(struct mapping_node *low, struct mapping_node *high)
{
	if (!low || !high)
		return low ? low : high;
	if (low->priority > high->priority) {
		low = make_private(low);
		low->above = join(low->above, high);
		return low;
	}
	high = make_private(high);
	high->below = join(low, high->below);
	return high;
}

/* Leaves in `*tree` what is below `address`, and returns the rest. A mapping may be cut in two. */
static struct mapping_node *split(struct mapping_node **tree, uint64_t address)
{
	struct mapping_node *high = NULL, **high_link = &high, *node = *tree, *tail = NULL;

	while (node) {
		node = make_private(node);
		if (node->mapping.start >= address) {
			*high_link = node;
			high_link = &node->below;
			node = node->below;
			continue;
		}
		if (node->mapping.end > address) {
			tail = create_node(node->mapping);
			tail->mapping.offset += address - node->mapping.start;
			tail->mapping.start = node->mapping.end = address;
		}
		*tree = node;
		tree = &node->above;
		node = node->above;
	}
	*tree = *high_link = NULL;
	return join(tail, high);
}

const struct mapping *address_space_next(const struct address_space *space, uint64_t address)
{
	const struct mapping *next = NULL;

	for (const struct mapping_node *node = space->root; node;) {
		if (node->mapping.end <= address) {
			node = node->above;
		} else {
			next = &node->mapping;
			node = next->start > address ? node->below : NULL;
		}
	}
	return next;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	const struct mapping *next = address_space_next(space, address);

	return next && next->start <= address ? next : NULL;
}

void address_space_renew(struct address_space *space)
{
	space->version = space->code_version = unique_version();
	if (space->use && !--space->use->spaces)
		free(space->use);
	space->use = NULL;
}

static struct version_use *use_of(struct address_space *space)
{
	if (!space->use) {
		space->use = memory_new(struct version_use);
		space->use->spaces = 1;
	}
	return space->use;
}

bool address_space_watch_data(const struct address_space *constant)
{
	struct address_space *space = (struct address_space *)constant;

	if (use_of(space)->data_differs) {
		address_space_renew(space);
		return false;
	}
	return space->use->watches_data = true;
}

static bool has_code(const struct mapping_node *tree)
{
	return tree && ((tree->mapping.protection & PROT_EXEC) || has_code(tree->below) ||
			has_code(tree->above));
}

void address_space_map(struct address_space *space, struct mapping mapping)
{
	if (mapping.end <= mapping.start)
		return;

	struct mapping_node *above = split(&space->root, mapping.end);
	struct mapping_node *replaced = split(&space->root, mapping.start);

	if ((space->use && space->use->watches_data) || (mapping.protection & PROT_EXEC) ||
	    has_code(replaced))
		address_space_renew(space);
	else
		space->version = unique_version();
	if (space->use && space->use->spaces > 1)
		space->use->data_differs = true;
	release(replaced);
	space->root = join(join(space->root, mapping.binary ? create_node(mapping) : NULL), above);
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
	struct mapping_node *root = share(from->root);

	address_space_clear(to);
	to->root = root;
}

void address_space_share_version(struct address_space *copy, struct address_space *original)
{
	copy->code_version = original->code_version;
	copy->use = use_of(original);
	copy->use->spaces++;
}

void address_space_clear(struct address_space *space)
{
	release(space->root);
	space->root = NULL;
	address_space_renew(space);
}
