/* What each name in an expression stands for, and what may follow it. */
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "nodes/expr/parser.h"
#include "nodes/support/pixels.h"

#define SPELLING(word) sg_min((word).length, 100), (word).text

typedef struct List {
    char text[600];
} List;

static void list_add(List *list, const char *name)
{
    const size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof(list->text) - used, "%s%s", used ? ", " : "", name);
}

static void list_columns(List *list, const SgShape *shape)
{
    for (uint32_t i = 0; i < shape->row->n_columns; i++)
        list_add(list, shape->row->columns[i].name);
    if (shape->row->labels.count && !sg_column_find(shape->row, "label"))
        list_add(list, "label");
}

/* Points the item at the column, or returns false. */
static bool find_column(SgItem *item, const SgShape *shape, SgWord word)
{
    char name[SG_MAX_EXPRESSION_BYTES + 1];
    snprintf(name, sizeof(name), "%.*s", word.length, word.text);
    const SgColumn *column = sg_column_find(shape->row, name);
    if (!column && !(shape->row->labels.count && sg_word_is(word, "label")))
        return false;
    item->channel = column ? (int)(column - shape->row->columns) : SG_LABEL_OF_CLASS;
    item->is_text = !column || column->type == SG_COLUMN_TEXT;
    return true;
}

static int find_input(const SgScope *scope, SgWord word)
{
    for (int i = 0; i < scope->n_inputs; i++)
        if (sg_word_is(word, scope->inputs[i].name))
            return i;
    return -1;
}

static bool is_image(const SgShape *shape)
{
    return SG_FORMAT_BIT(shape->format) & SG_ANY_IMAGE;
}

/* A letter for each channel, perhaps twice over. */
static const char *letters_of(const SgShape *shape)
{
    const SgFormatInfo *format = sg_format_info(shape->format);
    return format->model == SG_COLOR_GRAY              ? ""
           : format->model == SG_COLOR_LAB             ? "lab"
           : format->model == SG_COLOR_HSV             ? "hsv"
           : format->n_channels == 4                   ? "rgba"
           : format->sample_type == SG_SAMPLE_TYPE_F32 ? "xyzrgb"
                                                       : "rgb";
}

/* `shape` is NULL for a previous result whose format is not known yet. */
static SgStatus parse_channel(SgParser *parser, SgItem *item, SgWord name, const SgShape *shape)
{
    if (item->channel != SG_EACH_CHANNEL || !sg_parser_take(parser, "."))
        return SG_OK;
    const SgWord word = sg_parser_take_word(parser);
    item->channel = 0;
    if (!shape)
        return SG_OK;
    const char *letters = letters_of(shape), *format = sg_format_name(shape->format);
    const char *found = word.length == 1 ? strchr(letters, *word.text) : NULL;
    if (found) {
        item->channel = (int)(found - letters) % sg_format_info(shape->format)->n_channels;
        return SG_OK;
    }
    if (!*letters)
        return sg_parser_fail(parser, word.text,
                              "%.*s is %s, which has one channel, so write just %.*s",
                              SPELLING(name), format, SPELLING(name));
    List valid = { "" };
    for (; *letters; letters++)
        list_add(&valid, (char[]){ '.', *letters, '\0' });
    return sg_parser_fail(
        parser, word.text,
        "%.*s is %s, which has %s and no .%.*s; a convert node gives other channels",
        SPELLING(name), format, valid.text, SPELLING(word));
}

static SgStatus parse_column(SgParser *parser, SgItem *item, SgWord name)
{
    const SgShape *shape = parser->scope->shapes[item->input];
    const bool named = sg_parser_take(parser, ".");
    const SgWord word = named ? sg_parser_take_word(parser) : (SgWord){ "value", 5 };
    if (find_column(item, shape, word))
        return SG_OK;
    List valid = { "" };
    list_columns(&valid, shape);
    if (!named)
        return sg_parser_fail(parser, name.text, "%.*s needs a point and one of its columns: %s",
                              SPELLING(name), valid.text);
    return sg_parser_fail(parser, word.text, "%.*s has no column \"%.*s\"; it has %s",
                          SPELLING(name), SPELLING(word), valid.text);
}

static SgStatus parse_whole_number(SgParser *parser, int least, int most, int *value)
{
    const char *at = parser->next;
    const bool negative = !sg_parser_take(parser, "+") && sg_parser_take(parser, "-");
    double number = NAN;
    sg_parser_take_number(parser, &number);
    number = negative ? -number : number;
    if (!(number >= least && number <= most && number == floor(number)) ||
        !strchr(",)]", *parser->next))
        return sg_parser_fail(parser, at, "expected a constant whole number from %d to %d", least,
                              most);
    *value = (int)number;
    return SG_OK;
}

static SgStatus parse_input(SgParser *parser, SgWord name, int input)
{
    const SgShape *shape = parser->scope->shapes[input];
    SgItem item = { .kind = SG_ITEM_READING, .input = input, .at = name.text };
    if (is_image(shape)) {
        item.kind = SG_ITEM_SAMPLE;
        item.channel = SG_EACH_CHANNEL;
        SG_TRY(parse_channel(parser, &item, name, shape));
    } else if (shape->format == SG_FORMAT_TABLE && sg_parser_take(parser, "[")) {
        SG_TRY(parse_whole_number(parser, 0, INT32_MAX, &item.row));
        SG_TRY(sg_parser_expect(parser, "]"));
        SG_TRY(parse_column(parser, &item, name));
    } else if (shape->format == SG_FORMAT_TABLE) {
        const char *column = shape->row->n_columns ? shape->row->columns[0].name : "column";
        return sg_parser_fail(parser, name.text,
                              "%.*s is a table, so write count(%.*s), a row as in %.*s[0].%s, or "
                              "sum, mean, min or max as in sum(%.*s.%s)",
                              SPELLING(name), SPELLING(name), SPELLING(name), column,
                              SPELLING(name), column);
    } else if (shape->format == SG_FORMAT_RECORD) {
        SG_TRY(parse_column(parser, &item, name));
    }
    return sg_parser_add(parser, item);
}

static SgStatus parse_previous(SgParser *parser, SgWord name)
{
    SgItem item = { .kind = parser->scope->image ? SG_ITEM_SAMPLE : SG_ITEM_PREVIOUS,
                    .input = SG_FORMULA_PREVIOUS,
                    .channel = SG_EACH_CHANNEL,
                    .at = name.text };
    if (parser->scope->image)
        SG_TRY(parse_channel(parser, &item, name, parser->scope->previous));
    return sg_parser_add(parser, item);
}

static SgStatus refuse_name(SgParser *parser, SgWord name)
{
    const SgScope *scope = parser->scope;
    List valid = { "" };
    if (scope->has_rows)
        list_columns(&valid, scope->shapes[0]);
    for (int i = 0; i < scope->n_inputs; i++)
        list_add(&valid, scope->inputs[i].name);
    list_add(&valid, scope->image      ? "x, y, width, height, frame, time, previous and first"
                     : scope->has_rows ? "frame and time"
                                       : "frame, time, previous and first");
    return sg_parser_fail(parser, name.text, "unknown name \"%.*s\"; the names here are %s",
                          SPELLING(name), valid.text);
}

/* A column hides an input of its name, and both hide a class's label and a built-in name. */
SgStatus sg_parse_name(SgParser *parser, SgWord word)
{
    static const char *const built_in[] = { [SG_OP_X] = "x",
                                            [SG_OP_Y] = "y",
                                            [SG_OP_FRAME] = "frame",
                                            [SG_OP_TIME] = "time",
                                            [SG_OP_FIRST] = "first" };
    const SgScope *scope = parser->scope;
    SgItem item = { .kind = SG_ITEM_COLUMN, .at = word.text };
    if (scope->has_rows && find_column(&item, scope->shapes[0], word) &&
        (item.channel != SG_LABEL_OF_CLASS || find_input(scope, word) < 0))
        return sg_parser_add(parser, item);
    if (find_input(scope, word) >= 0)
        return parse_input(parser, word, find_input(scope, word));

    if (!scope->has_previous && (sg_word_is(word, "previous") || sg_word_is(word, "first")))
        return scope->has_rows ? refuse_name(parser, word)
                               : sg_parser_fail(parser, word.text,
                                                "%.*s cannot be added during a run; set the "
                                                "expression on the graph and make a new run",
                                                SPELLING(word));
    if (sg_word_is(word, "previous"))
        return parse_previous(parser, word);
    if (scope->image && (sg_word_is(word, "width") || sg_word_is(word, "height"))) {
        item.kind = SG_ITEM_NUMBER;
        item.number = *word.text == 'w' ? scope->image->width : scope->image->height;
        return sg_parser_add(parser, item);
    }
    item.kind = SG_ITEM_OPERATION;
    for (item.operation = scope->image ? SG_OP_X : SG_OP_FRAME; item.operation <= SG_OP_FIRST;
         item.operation++)
        if (sg_word_is(word, built_in[item.operation]))
            return sg_parser_add(parser, item);
    return refuse_name(parser, word);
}

static SgStatus parse_neighbour(SgParser *parser, const char *at)
{
    const SgWord name = sg_parser_take_word(parser);
    SgItem item = { .kind = SG_ITEM_SAMPLE,
                    .input = find_input(parser->scope, name),
                    .channel = SG_EACH_CHANNEL,
                    .at = at };
    if (item.input < 0 || !is_image(parser->scope->shapes[item.input]))
        return sg_parser_fail(
            parser, name.text,
            "at needs the name of an input that is an image, as in at(in, -1, 0)");
    const SgShape *shape = parser->scope->shapes[item.input];
    SG_TRY(parse_channel(parser, &item, name, shape));
    SG_TRY(sg_parser_expect(parser, ","));
    SG_TRY(parse_whole_number(parser, -SG_FORMULA_MAX_REACH, SG_FORMULA_MAX_REACH, &item.dx));
    SG_TRY(sg_parser_expect(parser, ","));
    SG_TRY(parse_whole_number(parser, -SG_FORMULA_MAX_REACH, SG_FORMULA_MAX_REACH, &item.dy));
    SG_TRY(sg_parser_expect(parser, ")"));
    SG_TRY(parse_channel(parser, &item, name, shape));
    return sg_parser_add(parser, item);
}

/* class_of('person', 0) is a constant, as a table's labels are known with its shape. */
static SgStatus parse_class_of(SgParser *parser, const char *at)
{
    const char *quote = parser->next, *name = quote + 1,
               *end = *quote == '\'' || *quote == '"' ? strchr(name, *quote) : NULL;
    if (!parser->scope->has_rows || !end)
        return sg_parser_fail(
            parser, at,
            "class_of is for filter and column, and takes a label and a number, as in "
            "class_of('person', 0)");
    const size_t length = (size_t)(end - name);
    int number = 0;
    sg_parser_skip(parser, length + 2);
    SG_TRY(sg_parser_expect(parser, ","));
    SG_TRY(parse_whole_number(parser, 0, INT32_MAX, &number));
    SG_TRY(sg_parser_expect(parser, ")"));
    const SgStrings labels = parser->scope->shapes[0]->row->labels;
    List others = { "" };
    int found = 0;
    for (; found < labels.count &&
           (strncasecmp(labels.items[found], name, length) != 0 || labels.items[found][length]);
         found++)
        if (*labels.items[found])
            list_add(&others, labels.items[found]);
    if (labels.count && found == labels.count)
        return sg_parser_fail(parser, quote,
                              "no class is called %.*s; set where to choose among %s",
                              sg_min((int)length + 2, 100), quote, others.text);
    return sg_parser_add(
        parser,
        (SgItem){ .kind = SG_ITEM_NUMBER, .number = labels.count ? found : number, .at = at });
}

SgStatus sg_parse_call_on_input(SgParser *parser, SgWord function)
{
    static const char *const names[] = { [SG_READ_COUNT] = "count",
                                         [SG_READ_SUM] = "sum",
                                         [SG_READ_MEAN] = "mean",
                                         [SG_READ_MIN] = "min",
                                         [SG_READ_MAX] = "max" };
    if (sg_word_is(function, "at"))
        return parse_neighbour(parser, function.text);
    if (sg_word_is(function, "class_of"))
        return parse_class_of(parser, function.text);
    SgItem item = { .kind = SG_ITEM_READING, .reading = SG_READ_COUNT, .at = function.text };
    while (!sg_word_is(function, names[item.reading]))
        if (++item.reading > SG_READ_MAX)
            return SG_AGAIN;

    const SgWord name = sg_parser_take_word(parser);
    item.input = find_input(parser->scope, name);
    if (item.input < 0 || parser->scope->shapes[item.input]->format != SG_FORMAT_TABLE ||
        *parser->next == '[') {
        parser->next = name.text;
        return item.reading >= SG_READ_MIN
                   ? SG_AGAIN
                   : sg_parser_fail(
                         parser, name.text,
                         "%s needs an input that is a table, as in %s(in%s); a stats node "
                         "measures an image",
                         names[item.reading], names[item.reading],
                         item.reading == SG_READ_COUNT ? "" : ".area");
    }
    if (item.reading != SG_READ_COUNT)
        SG_TRY(parse_column(parser, &item, name));
    if (item.is_text)
        return sg_parser_fail(parser, name.text, "%s needs a column of numbers, and this is text",
                              names[item.reading]);
    SG_TRY(sg_parser_expect(parser, ")"));
    return sg_parser_add(parser, item);
}
