/* What the grammar, in parse.c, shares with the meanings of names, in names.c. */
#ifndef SG_EXPR_PARSER_H
#define SG_EXPR_PARSER_H

#include "nodes/expr/language.h"

typedef struct SgWord {
    const char *text;
    int length; /* 0 if there is no word there */
} SgWord;

typedef struct SgParser {
    const char *next; /* never at a space */
    const SgScope *scope;
    SgTree *tree;
    char *quotations; /* where the next goes, behind the tree's items */
    int capacity, depth;
    const char **error_at;
    SgError *error;
} SgParser;

/* tokens.c. Each of the `take` functions moves on only if it finds what it looks for. */
void sg_parser_skip(SgParser *parser, size_t bytes);
bool sg_parser_take(SgParser *parser, const char *symbol);
SgWord sg_parser_take_word(SgParser *parser);
bool sg_parser_take_number(SgParser *parser, double *number);
bool sg_word_is(SgWord word, const char *text);

SgStatus sg_parser_fail(SgParser *parser, const char *at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Fails at the next character, saying what is there and what could have been. */
SgStatus sg_parser_expected(SgParser *parser, const char *what);
SgStatus sg_parser_expect(SgParser *parser, const char *symbol);

/* Fails if the item is text, which is about to be used as a number. */
SgStatus sg_parser_refuse_text(SgParser *parser, const SgItem *item);

/* The new item is the tree's last. */
SgStatus sg_parser_add(SgParser *parser, SgItem item);

/* names.c. Each adds an item, and reads whatever follows the word, such as ".r" or "[0].mean". The
 * second is for at(), class_of(), count(), and the functions of a column. It starts after the "(",
 * and gives SG_AGAIN, having read nothing, for any other call. */
SgStatus sg_parse_name(SgParser *parser, SgWord word);
SgStatus sg_parse_call_on_input(SgParser *parser, SgWord function);

#endif
