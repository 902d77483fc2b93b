/*
 * Paths of calls added up from one root, for --tree, --callers and --callees.
 *
 * A node is a name in a dso under one parent, and its weight is that of all samples whose path
 * reaches it. Nodes are numbered from the root, which is 0 and has no row. The rows come out depth
 * first, hottest sibling first.
 */
#pragma once

#include "aggregate/profile.h"

struct call_node {
	const char *name, *dso;
	uint32_t depth, parent;
	struct weight total;
	uint64_t self_period; /* for the view to add to */
};

struct call_tree {
	const struct locations *locations;
	VECTOR(struct call_node) nodes;
	struct intern labels;             /* a name, a NUL and a dso's name */
	VECTOR(uint32_t) function_labels; /* plus one, by function; 0 until it is needed */
	struct map children;              /* from a parent and a label to the node */
};

void call_tree_init(struct call_tree *tree, const struct locations *locations);
void call_tree_free(struct call_tree *tree);
/* For a node that is no function, such as a thread or [cut]. The texts are copied. */
uint32_t call_tree_label(struct call_tree *tree, const char *name, const char *dso);
uint32_t call_tree_frame_label(struct call_tree *tree, const struct profile_frame *frame);
/* Adds the weight to the parent's child with that label, and returns the child. */
uint32_t call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t label,
		       struct weight weight);

/* A node to show. */
struct call_row {
	struct call_node node;
	uint32_t branches; /* how many nodes on its path, itself included, have a sibling's row */
	bool has_sibling;
	uint32_t folded; /* the number of small siblings that this row stands for, or 0 */
};

typedef VECTOR(struct call_row) call_rows;

/*
 * The nodes that have at least `percent_limit` of the root's weight. With `fold`, smaller siblings
 * share one row without a name if they reach the limit together.
 */
call_rows call_tree_rows(const struct call_tree *tree, double percent_limit, bool fold);
