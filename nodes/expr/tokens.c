/* Reading an expression's words, numbers and symbols, whatever the program's locale is. */
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

#include "nodes/expr/parser.h"

#define DIGITS "0123456789"

/* Bytes beyond ASCII count as letters, so a name may be in any script. */
static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c & 0x80;
}

static SgWord word_at(const char *text)
{
    SgWord word = { text, 0 };
    while (is_letter(text[word.length]) ||
           (word.length && text[word.length] >= '0' && text[word.length] <= '9'))
        word.length++;
    return word;
}

bool sg_word_is(SgWord word, const char *text)
{
    return !strncmp(word.text, text, (size_t)word.length) && !text[word.length];
}

void sg_parser_skip(SgParser *parser, size_t bytes)
{
    parser->next += bytes;
    parser->next += strspn(parser->next, " \t\r\n");
}

bool sg_parser_take(SgParser *parser, const char *symbol)
{
    const bool found = is_letter(*symbol) ? sg_word_is(word_at(parser->next), symbol)
                                          : !strncmp(parser->next, symbol, strlen(symbol));
    if (found)
        sg_parser_skip(parser, strlen(symbol));
    return found;
}

SgWord sg_parser_take_word(SgParser *parser)
{
    const SgWord word = word_at(parser->next);
    sg_parser_skip(parser, (size_t)word.length);
    return word;
}

bool sg_parser_take_number(SgParser *parser, double *number)
{
    if (!strspn(parser->next + (*parser->next == '.'), DIGITS))
        return false;
    /* For "C", this allocates nothing and cannot fail. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end;
    *number = strtod_l(parser->next, &end, plain);
    freelocale(plain);
    sg_parser_skip(parser, (size_t)(end - parser->next));
    return true;
}

SgStatus sg_parser_fail(SgParser *parser, const char *at, const char *format, ...)
{
    char message[sizeof(parser->error->message)];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    *parser->error_at = at;
    sg_error_set(parser->error, SG_ERROR_GRAPH, "%s", message);
    return SG_ERROR_GRAPH;
}

SgStatus sg_parser_expected(SgParser *parser, const char *what)
{
    /* The habits of other languages. */
    static const char *const habits[][2] = {
        { "&", "and" }, { "|", "or" },        { "!", "not" },         { "~", "not" },
        { "=", "==" },  { "^", "pow(a, b)" }, { "if ", "c ? a : b" },
    };
    const char *at = parser->next;
    for (int i = 0; i < SG_COUNT(habits); i++)
        if (!strncmp(at, habits[i][0], strlen(habits[i][0])))
            return sg_parser_fail(parser, at, "there is no \"%.*s\" in expressions; write %s",
                                  (int)strspn(at, habits[i][0]) - (*at == 'i'), at, habits[i][1]);
    if (!*at)
        return sg_parser_fail(parser, at, "expected %s, but the expression ends", what);
    const int length = sg_max(word_at(at).length, sg_max((int)strspn(at, DIGITS), 1));
    return sg_parser_fail(parser, at, "expected %s, not \"%.*s\"", what, sg_min(length, 100), at);
}

SgStatus sg_parser_expect(SgParser *parser, const char *symbol)
{
    char quoted[8];
    snprintf(quoted, sizeof(quoted), "\"%s\"", symbol);
    return sg_parser_take(parser, symbol) ? SG_OK : sg_parser_expected(parser, quoted);
}

SgStatus sg_parser_refuse_text(SgParser *parser, const SgItem *item)
{
    return item->is_text ? sg_parser_fail(parser, item->at,
                                          "this is text, which can only be compared with other "
                                          "text by == or !=, as in label == 'car'")
                         : SG_OK;
}

SgStatus sg_parser_add(SgParser *parser, SgItem item)
{
    const SgItem *items = parser->tree->items;
    const bool compares_text =
        (item.operation == SG_OP_EQUAL || item.operation == SG_OP_NOT_EQUAL) &&
        items[item.of[0]].is_text && items[item.of[1]].is_text;
    for (int i = 0; i < item.n_operands && !compares_text; i++)
        SG_TRY(sg_parser_refuse_text(parser, &items[item.of[i]]));
    if (item.is_text && parser->scope->image)
        return sg_parser_fail(
            parser, item.at,
            "an expression over images cannot use text; compare it in an expr node "
            "that has no image, and add that node to this one's inputs");
    if (parser->tree->count == parser->capacity)
        return sg_parser_fail(parser, item.at,
                              "the expression has more names, numbers and operators than the limit "
                              "of %d; split it among several nodes",
                              SG_MAX_EXPRESSION_ITEMS);
    parser->tree->items[parser->tree->count++] = item;
    return SG_OK;
}

static bool has_word(const char *text, const char *wanted)
{
    for (; *text; text += sg_max(word_at(text).length, 1)) {
        const SgWord word = word_at(text);
        if ((*text == '\'' || *text == '"') && strchr(text + 1, *text))
            text = strchr(text + 1, *text);
        if (sg_word_is(word, wanted))
            return true;
    }
    return false;
}

static bool has_builtin(const char *text, const char *word, const char *const *input_names)
{
    for (const char *const *name = input_names; *name; name++)
        if (!strcmp(*name, word))
            return false;
    return has_word(text, word);
}

bool sg_text_uses_history(const char *text, const char *const *input_names)
{
    return has_builtin(text, "previous", input_names) || has_builtin(text, "first", input_names);
}

bool sg_texts_name_when(SgStrings texts)
{
    for (int i = 0; i < texts.count; i++)
        if (has_word(texts.items[i], "when"))
            return true;
    return false;
}

bool sg_text_names_channel(const char *text, const char *letters)
{
    while ((text = strchr(text, '.'))) {
        const SgWord word = word_at(text += 1 + strspn(text + 1, " \t\r\n"));
        if (word.length == 1 && strchr(letters, *word.text))
            return true;
    }
    return false;
}
