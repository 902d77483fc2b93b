#include <event-parse.h>

#include "base/text.h"
#include "tracepoint/program.h"

struct compiler {
	struct event_format *format;
	struct arena *arena;
	const struct trace_field *last_field; /* the field that a list of labels describes */
	const struct trace_labels **next_labels;
	bool failed;
};

static const struct expression *compile(struct compiler *compiler,
					const struct tep_print_arg *tree);

static const struct expression *keep(struct compiler *compiler, struct expression expression)
{
	return arena_copy(compiler->arena, span_of(&expression, sizeof(expression)));
}

static const struct expression *constant(struct compiler *compiler, uint64_t number)
{
	return keep(compiler, (struct expression){.kind = EXPRESSION_CONSTANT, .number = number});
}

static const struct expression *fail(struct compiler *compiler)
{
	compiler->failed = true;
	return constant(compiler, 0);
}

static const struct expression *binary(struct compiler *compiler, enum binary_operator op,
				       const struct expression *a, const struct expression *b)
{
	if (a->kind == EXPRESSION_CONSTANT && b->kind == EXPRESSION_CONSTANT)
		return constant(compiler, operator_apply(op, a->number, b->number));
	return keep(compiler, (struct expression){EXPRESSION_BINARY, op, .a = a, .b = b});
}

static const struct expression *of_field(struct compiler *compiler, enum expression_kind kind,
					 const char *name)
{
	const struct trace_field *field =
		name ? tracepoint_field(&compiler->format->tracepoint, name) : NULL;

	if (!field)
		return fail(compiler);
	compiler->last_field = field;
	return keep(compiler, (struct expression){kind, .field = field});
}

/* Stores `expression`, with its `field` set to the one that `tree` names. */
static const struct expression *with_field(struct compiler *compiler,
					   const struct tep_print_arg *tree,
					   struct expression expression)
{
	while (tree && tree->type == TEP_PRINT_TYPE)
		tree = tree->typecast.item;

	const struct expression *subject = compile(compiler, tree);

	if (subject->kind != EXPRESSION_FIELD)
		return fail(compiler);
	expression.field = subject->field;
	return keep(compiler, expression);
}

/* perf truncates only in casts to these types, and never sign-extends. */
static const struct expression *compile_cast(struct compiler *compiler,
					     const struct tep_print_arg_typecast *cast)
{
	static const char *const narrow[] = {"u8",    "s8",  "char", "u16", "s16",
					     "short", "u32", "s32",  "int"};
	const struct expression *value = compile(compiler, cast->item);
	const char *type = cast->type ? cast->type : "";

	if (strncmp(type, "unsigned ", strlen("unsigned ")) == 0)
		type += strlen("unsigned ");
	for (size_t i = 0; i < ARRAY_SIZE(narrow); i++) {
		if (strcmp(type, narrow[i]) == 0)
			return binary(compiler, OPERATOR_AND, value,
				      constant(compiler, (1ULL << 8 * type_size(type, 8)) - 1));
	}
	return value;
}

/* The size of what a cast to a pointer points at, or 0. */
static unsigned pointee_size(const struct compiler *compiler, const struct tep_print_arg *tree)
{
	if (tree->type != TEP_PRINT_TYPE || !tree->typecast.type)
		return 0;

	char *type = string_copy(tree->typecast.type), *star = strrchr(type, '*');
	unsigned size = 0;

	if (star) {
		star[star > type && star[-1] == ' ' ? -1 : 0] = '\0';
		size = type_size(type, compiler->format->catalog->tracing.long_size);
	}
	free(type);
	return size;
}

static const struct expression *compile_element(struct compiler *compiler,
						const struct tep_print_arg_op *op)
{
	const struct expression *index = compile(compiler, op->right);
	const struct expression *array = with_field(compiler, op->left, (struct expression){0});

	if (!array->field)
		return array;

	unsigned size = pointee_size(compiler, op->left);

	return keep(compiler,
		    (struct expression){EXPRESSION_ELEMENT, .field = array->field, .a = index,
					.number = size ? size : array->field->element_size});
}

static const struct expression *compile_conditional(struct compiler *compiler,
						    const struct tep_print_arg_op *op)
{
	struct expression conditional = {.kind = EXPRESSION_CONDITIONAL};

	if (!op->right || op->right->type != TEP_PRINT_OP)
		return fail(compiler);
	conditional.a = compile(compiler, op->left);
	conditional.b = compile(compiler, op->right->op.left);
	conditional.c = compile(compiler, op->right->op.right);
	if (conditional.a->kind == EXPRESSION_CONSTANT)
		return conditional.a->number ? conditional.b : conditional.c;
	return keep(compiler, conditional);
}

/* A prefix operator comes with an empty left operand, which counts as 0. */
static const struct expression *compile_operator(struct compiler *compiler,
						 const struct tep_print_arg_op *op)
{
	static const char *const signs[] = {
		[OPERATOR_ADD] = "+",          [OPERATOR_SUBTRACT] = "-",
		[OPERATOR_MULTIPLY] = "*",     [OPERATOR_DIVIDE] = "/",
		[OPERATOR_REMAINDER] = "%",    [OPERATOR_SHIFT_LEFT] = "<<",
		[OPERATOR_SHIFT_RIGHT] = ">>", [OPERATOR_AND] = "&",
		[OPERATOR_OR] = "|",           [OPERATOR_XOR] = "^",
		[OPERATOR_LOGICAL_AND] = "&&", [OPERATOR_LOGICAL_OR] = "||",
		[OPERATOR_EQUAL] = "==",       [OPERATOR_NOT_EQUAL] = "!=",
		[OPERATOR_LESS] = "<",         [OPERATOR_LESS_EQUAL] = "<=",
		[OPERATOR_GREATER] = ">",      [OPERATOR_GREATER_EQUAL] = ">=",
	};

	if (!op->op)
		return fail(compiler);
	if (strcmp(op->op, "[") == 0)
		return compile_element(compiler, op);
	if (strcmp(op->op, "?") == 0)
		return compile_conditional(compiler, op);

	const struct expression *a = compile(compiler, op->left);
	const struct expression *b = compile(compiler, op->right);

	if (strcmp(op->op, "!") == 0)
		return binary(compiler, OPERATOR_EQUAL, b, constant(compiler, 0));
	if (strcmp(op->op, "~") == 0)
		return binary(compiler, OPERATOR_XOR, b, constant(compiler, UINT64_MAX));
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (strcmp(op->op, signs[i]) == 0)
			return binary(compiler, (enum binary_operator)i, a, b);
	}
	return fail(compiler);
}

/* Kernels before 4.1 left enumerator names in their formats. perf knows the values of these. */
static bool label_value(const char *text, uint64_t *value)
{
	static const char *const softirqs[] = {
		"HI_SOFTIRQ",      "TIMER_SOFTIRQ",        "NET_TX_SOFTIRQ",  "NET_RX_SOFTIRQ",
		"BLOCK_SOFTIRQ",   "BLOCK_IOPOLL_SOFTIRQ", "TASKLET_SOFTIRQ", "SCHED_SOFTIRQ",
		"HRTIMER_SOFTIRQ", "RCU_SOFTIRQ"};
	char *end;

	*value = strtoull(text, &end, 0);
	if (end > text)
		return true;
	for (*value = 0; *value < ARRAY_SIZE(softirqs); ++*value) {
		if (strcmp(text, softirqs[*value]) == 0)
			return true;
	}
	*value = strcmp(text, "HRTIMER_RESTART") == 0;
	return *value || strcmp(text, "HRTIMER_NORESTART") == 0;
}

static const struct expression *compile_labels(struct compiler *compiler,
					       const struct tep_print_arg *subject,
					       const struct tep_print_flag_sym *list,
					       const char *delimiter)
{
	struct trace_catalog *catalog = compiler->format->catalog;
	struct trace_labels *labels = arena_new(compiler->arena, struct trace_labels);
	struct expression expression = {delimiter ? EXPRESSION_FLAGS : EXPRESSION_SYMBOL,
					.a = compile(compiler, subject), .labels = labels};
	VECTOR(struct trace_label) items = {0};

	for (; list && list->value && list->str; list = list->next) {
		struct trace_label label = {
			.name = literal_create(catalog, span_of_string(list->str))};

		if (label_value(list->value, &label.value))
			vector_push(&items, label);
	}
	labels->field = compiler->last_field;
	labels->items = arena_copy(compiler->arena,
				   span_of(items.items, items.count * sizeof(*items.items)));
	labels->count = items.count;
	vector_free(&items);
	if (delimiter) {
		expression.text = literal_create(catalog, span_of_string(delimiter));
		labels->delimiter = (const char *)expression.text.data;
	}
	if (labels->field) {
		*compiler->next_labels = labels;
		compiler->next_labels = &labels->next;
	}
	return keep(compiler, expression);
}

static const struct expression *compile_atom(struct compiler *compiler, const char *atom)
{
	if (!atom)
		return fail(compiler);
	return keep(compiler,
		    (struct expression){EXPRESSION_CONSTANT, .number = strtoull(atom, NULL, 0),
					.text = literal_create(compiler->format->catalog,
							       span_of_string(atom))});
}

static const struct expression *compile(struct compiler *compiler, const struct tep_print_arg *tree)
{
	if (!tree)
		return fail(compiler);
	switch (tree->type) {
	case TEP_PRINT_NULL:
		return constant(compiler, 0);
	case TEP_PRINT_ATOM:
		return compile_atom(compiler, tree->atom.atom);
	case TEP_PRINT_FIELD:
		return of_field(compiler, EXPRESSION_FIELD, tree->field.name);
	case TEP_PRINT_STRING:
		return of_field(compiler, EXPRESSION_FIELD, tree->string.string);
	case TEP_PRINT_DYNAMIC_ARRAY:
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return of_field(compiler,
				tree->type == TEP_PRINT_DYNAMIC_ARRAY ? EXPRESSION_FIELD
								      : EXPRESSION_LENGTH,
				tree->dynarray.field ? tree->dynarray.field->name : NULL);
	case TEP_PRINT_BITMASK:
		return of_field(compiler, EXPRESSION_BITMASK, tree->bitmask.bitmask);
	case TEP_PRINT_CPUMASK:
		return of_field(compiler, EXPRESSION_CPU_LIST, tree->bitmask.bitmask);
	case TEP_PRINT_TYPE:
		return compile_cast(compiler, &tree->typecast);
	case TEP_PRINT_OP:
		return compile_operator(compiler, &tree->op);
	case TEP_PRINT_FLAGS:
		return compile_labels(compiler, tree->flags.field, tree->flags.flags,
				      tree->flags.delim ? tree->flags.delim : "");
	case TEP_PRINT_SYMBOL:
		return compile_labels(compiler, tree->symbol.field, tree->symbol.symbols, NULL);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return with_field(
			compiler, tree->hex.field,
			(struct expression){EXPRESSION_HEX, .b = compile(compiler, tree->hex.size),
					    .text = span_of(" ", tree->type == TEP_PRINT_HEX)});
	case TEP_PRINT_INT_ARRAY:
		return with_field(
			compiler, tree->int_array.field,
			(struct expression){EXPRESSION_ARRAY,
					    .b = compile(compiler, tree->int_array.count),
					    .c = compile(compiler, tree->int_array.el_size)});
	default:
		return fail(compiler);
	}
}

static void compile_event(struct event_format *format, const struct tep_print_fmt *parsed)
{
	struct compiler compiler = {format, &format->catalog->arena,
				    .next_labels = &format->labels};
	VECTOR(const struct expression *) arguments = {0};

	for (const struct tep_print_arg *tree = parsed->args; tree; tree = tree->next)
		vector_push(&arguments, compile(&compiler, tree));
	if (!compiler.failed)
		format->conversions = conversions_parse(format->catalog, parsed->format,
							arguments.items, arguments.count);
	vector_free(&arguments);
}

/* To parse the print format, libtraceevent needs only the field names. The rest is made up. */
static void describe_fields(const struct tracepoint *tracepoint, struct buffer *out)
{
	buffer_put_string(out, "name: event\nID: 1\nformat:\n"
			       "\tfield:short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n");
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		const char *name = tracepoint->fields[i].name;

		if (!strchr(name, '.'))
			text_format(out, "\tfield:int %s;\toffset:0;\tsize:4;\tsigned:0;\n", name);
	}
	buffer_put_string(out, "\nprint fmt:");
}

void compile_print_format(struct event_format *format, struct span print_format)
{
	struct buffer text = {0};

	describe_fields(&format->tracepoint, &text);
	if (syntax_normalize(format, print_format, &text)) {
		struct tep_handle *library = tep_alloc();
		struct tep_event *event = NULL;

		if (!library)
			memory_exhausted();
		buffer_put_byte(&text, '\n');
		tep_set_loglevel(TEP_LOG_NONE);
		if (tep_parse_format(library, &event, buffer_string(&text), text.size, "system") ==
			    0 &&
		    event && !(event->flags & TEP_EVENT_FL_FAILED) && event->print_fmt.format)
			compile_event(format, &event->print_fmt);
		tep_free(library);
	}
	buffer_free(&text);
}
