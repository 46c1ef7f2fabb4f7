/* The grammar, by recursive descent. Each function leaves its result as the tree's last item. */
#include <math.h>

#include "nodes/expr/parser.h"

typedef struct Operator {
    const char *symbol;
    int rank; /* higher ones bind more tightly */
    SgOperation operation;
    bool swapped;
} Operator;

/* A symbol comes before any that it starts with. */
static const Operator operators[] = {
    { "or", 1, SG_OP_OR, false },
    { "and", 2, SG_OP_AND, false },
    { "==", 3, SG_OP_EQUAL, false },
    { "!=", 3, SG_OP_NOT_EQUAL, false },
    { "<=", 4, SG_OP_LESS_OR_EQUAL, false },
    { ">=", 4, SG_OP_LESS_OR_EQUAL, true },
    { "<", 4, SG_OP_LESS, false },
    { ">", 4, SG_OP_LESS, true },
    { "+", 5, SG_OP_ADD, false },
    { "-", 5, SG_OP_SUBTRACT, false },
    { "*", 6, SG_OP_MULTIPLY, false },
    { "/", 6, SG_OP_DIVIDE, false },
    { "%", 6, SG_OP_REMAINDER, false },
};

enum {
    LAST_RANK_OF_TRUTHS = 4,
    ANY_NUMBER = SG_MAX_EXPRESSION_ITEMS,
};

typedef struct Function {
    const char *name, *usage;
    int least, most; /* arguments */
    SgOperation operation;
} Function;

/* clamp(a, low, high) is min(max(a, low), high). */
static const Function functions[] = {
    { "abs", "abs(a)", 1, 1, SG_OP_ABS },
    { "min", "min(a, b) or min(table.column)", 2, ANY_NUMBER, SG_OP_MIN },
    { "max", "max(a, b) or max(table.column)", 2, ANY_NUMBER, SG_OP_MAX },
    { "clamp", "clamp(a, low, high)", 3, 3, SG_OP_MAX },
    { "floor", "floor(a)", 1, 1, SG_OP_FLOOR },
    { "round", "round(a)", 1, 1, SG_OP_ROUND },
    { "sqrt", "sqrt(a)", 1, 1, SG_OP_SQRT },
    { "pow", "pow(a, b)", 2, 2, SG_OP_POW },
    { "exp", "exp(a)", 1, 1, SG_OP_EXP },
    { "log", "log(a)", 1, 1, SG_OP_LOG },
    { "sin", "sin(a)", 1, 1, SG_OP_SIN },
    { "cos", "cos(a)", 1, 1, SG_OP_COS },
    { "atan2", "atan2(y, x)", 2, 2, SG_OP_ATAN2 },
};

static SgStatus parse_choice(SgParser *parser);

static int last_item(const SgParser *parser)
{
    return parser->tree->count - 1;
}

static SgItem operation_at(const char *at, SgOperation operation, int n_operands, int a, int b)
{
    return (SgItem){ .kind = SG_ITEM_OPERATION,
                     .operation = operation,
                     .n_operands = n_operands,
                     .of = { a, b },
                     .at = at };
}

static SgStatus parse_arguments(SgParser *parser, const Function *function, const char *at)
{
    int count = 0;
    for (bool more = *parser->next != ')'; more; more = sg_parser_take(parser, ",")) {
        const int so_far = last_item(parser);
        SG_TRY(parse_choice(parser));
        const bool is_upper_bound = function->most == 3 && count == 2;
        if (++count > 1 || function->most == 1)
            SG_TRY(sg_parser_add(
                parser,
                operation_at(at, is_upper_bound ? SG_OP_MIN : function->operation, sg_min(count, 2),
                             count > 1 ? so_far : last_item(parser), last_item(parser))));
    }
    if (!sg_parser_take(parser, ")"))
        return sg_parser_expected(parser, "an operator, \",\" or \")\"");
    if (count < function->least || count > function->most)
        return sg_parser_fail(parser, at, "%s cannot take %d argument%s; write %s", function->name,
                              count, count == 1 ? "" : "s", function->usage);
    return SG_OK;
}

static SgStatus parse_call(SgParser *parser, SgWord name)
{
    const SgStatus status = sg_parse_call_on_input(parser, name);
    if (status != SG_AGAIN)
        return status;
    for (int i = 0; i < SG_COUNT(functions); i++)
        if (sg_word_is(name, functions[i].name))
            return parse_arguments(parser, &functions[i], name.text);
    return sg_parser_fail(
        parser, name.text,
        "unknown function \"%.*s\"; there are abs, min, max, clamp, floor, round, "
        "sqrt, pow, exp, log, sin, cos, atan2, at, class_of, count, sum and mean",
        sg_min(name.length, 100), name.text);
}

/* There are no escapes, so text that holds one kind of quote goes between the other kind. */
static SgStatus parse_quotation(SgParser *parser)
{
    const char *at = parser->next, *end = strchr(at + 1, *at);
    if (!end)
        return sg_parser_fail(parser, at, "this text has no closing %c", *at);
    const SgCell quotation = { .text = parser->quotations, .length = (size_t)(end - at - 1) };
    parser->quotations = mempcpy(parser->quotations, at + 1, quotation.length);
    sg_parser_skip(parser, quotation.length + 2);
    return sg_parser_add(
        parser,
        (SgItem){ .kind = SG_ITEM_QUOTATION, .is_text = true, .at = at, .quotation = quotation });
}

static SgStatus parse_value(SgParser *parser)
{
    if (*parser->next == '\'' || *parser->next == '"')
        return parse_quotation(parser);
    SgItem number = { .kind = SG_ITEM_NUMBER, .at = parser->next };
    if (sg_parser_take_number(parser, &number.number))
        return isfinite(number.number)
                   ? sg_parser_add(parser, number)
                   : sg_parser_fail(parser, number.at, "the number is too large");
    if (sg_parser_take(parser, "(")) {
        SG_TRY(parse_choice(parser));
        return sg_parser_take(parser, ")") ? SG_OK
                                           : sg_parser_expected(parser, "an operator or \")\"");
    }
    const SgWord word = sg_parser_take_word(parser);
    if (!word.length)
        return sg_parser_expected(parser, "a number, a name or \"(\"");
    return sg_parser_take(parser, "(") ? parse_call(parser, word) : sg_parse_name(parser, word);
}

static SgStatus descend(SgParser *parser, SgStatus (*parse)(SgParser *parser))
{
    if (parser->depth > SG_MAX_EXPRESSION_DEPTH)
        return sg_parser_fail(parser, parser->next,
                              "the expression is nested more deeply than the limit of %d",
                              SG_MAX_EXPRESSION_DEPTH);
    parser->depth++;
    const SgStatus status = parse(parser);
    parser->depth--;
    return status;
}

static SgStatus parse_signed(SgParser *parser)
{
    const char *at = parser->next;
    if (sg_parser_take(parser, "+")) {
        SG_TRY(descend(parser, parse_signed));
        return sg_parser_refuse_text(parser, &parser->tree->items[last_item(parser)]);
    }
    const bool is_not = sg_parser_take(parser, "not");
    if (!is_not && !sg_parser_take(parser, "-"))
        return parse_value(parser);
    SG_TRY(descend(parser, parse_signed));
    SgItem *operand = &parser->tree->items[last_item(parser)];
    /* The sign is part of the number, so that it can change as freely. */
    if (!is_not && operand->kind == SG_ITEM_NUMBER) {
        operand->number = -operand->number;
        return SG_OK;
    }
    SgItem item = operation_at(at, is_not ? SG_OP_NOT : SG_OP_NEGATE, 1, last_item(parser), 0);
    item.is_truth = is_not;
    return sg_parser_add(parser, item);
}

static const Operator *take_operator(SgParser *parser, int least_rank)
{
    for (int i = 0; i < SG_COUNT(operators); i++)
        if (operators[i].rank >= least_rank && sg_parser_take(parser, operators[i].symbol))
            return &operators[i];
    return NULL;
}

static SgStatus parse_operators(SgParser *parser, int least_rank)
{
    SG_TRY(parse_signed(parser));
    for (;;) {
        const char *at = parser->next;
        const int left = last_item(parser);
        if (!strncmp(at, "**", 2))
            return sg_parser_fail(parser, at, "there is no \"**\" in expressions; write pow(a, b)");
        const Operator *found = take_operator(parser, least_rank);
        if (!found)
            return SG_OK;
        SG_TRY(parse_operators(parser, found->rank + 1));
        const int right = last_item(parser);
        SgItem item = operation_at(at, found->operation, 2, found->swapped ? right : left,
                                   found->swapped ? left : right);
        item.is_truth = found->rank <= LAST_RANK_OF_TRUTHS;
        SG_TRY(sg_parser_add(parser, item));
    }
}

static SgStatus parse_alternatives(SgParser *parser)
{
    SG_TRY(parse_operators(parser, 0));
    SgItem item = operation_at(parser->next, SG_OP_SELECT, 3, last_item(parser), 0);
    if (!sg_parser_take(parser, "?"))
        return SG_OK;
    SG_TRY(parse_choice(parser));
    item.of[1] = last_item(parser);
    if (!sg_parser_take(parser, ":"))
        return sg_parser_expected(parser, "an operator or \":\"");
    SG_TRY(parse_choice(parser));
    item.of[2] = last_item(parser);
    const SgItem *items = parser->tree->items;
    item.is_truth = items[item.of[1]].is_truth && items[item.of[2]].is_truth;
    return sg_parser_add(parser, item);
}

static SgStatus parse_choice(SgParser *parser)
{
    return descend(parser, parse_alternatives);
}

SgStatus sg_tree_parse(SgTree **tree, const char *text, const SgScope *scope, const char **error_at,
                       SgError *error)
{
    const size_t length = strnlen(text, SG_MAX_EXPRESSION_BYTES + 1);
    /* Every item takes a character or more. */
    SgParser parser = { .next = text,
                        .scope = scope,
                        .capacity = sg_min((int)length, SG_MAX_EXPRESSION_ITEMS),
                        .error_at = error_at,
                        .error = error };
    *tree = parser.tree =
        calloc(1, sizeof(SgTree) + (size_t)parser.capacity * sizeof(SgItem) + length);
    if (!*tree)
        return sg_no_memory(error);
    if (length > SG_MAX_EXPRESSION_BYTES)
        return sg_parser_fail(&parser, text,
                              "the expression is longer than the limit of %d bytes; split it among "
                              "several nodes",
                              SG_MAX_EXPRESSION_BYTES);
    parser.quotations = (char *)(parser.tree->items + parser.capacity);
    sg_parser_skip(&parser, 0);
    SG_TRY(parse_choice(&parser));
    return *parser.next ? sg_parser_expected(&parser, "an operator or the end")
                        : sg_parser_refuse_text(&parser, &parser.tree->items[last_item(&parser)]);
}

SgStatus sg_tree_prepare(SgPreparation *preparation, const char *text, const SgScope *scope)
{
    SgTree *tree;
    const char *unused;
    const SgStatus status = sg_tree_parse(&tree, text, scope, &unused, preparation->error);
    if (status)
        free(tree);
    else
        preparation->prepared = tree;
    return status;
}
