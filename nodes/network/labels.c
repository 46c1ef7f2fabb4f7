#include "nodes/network/labels.h"

#include <ctype.h>
#include <stdio.h>

#include "nodes/support/file_error.h"

enum {
    MOST_BYTES = 16 << 20,
    MOST_CLASSES = 1 << 20,
};

static SgStatus read_text(FILE *file, const char *path, char **text, SgError *error)
{
    *text = calloc(1, MOST_BYTES + 1);
    if (!*text)
        return sg_no_memory(error);
    const size_t length = fread(*text, 1, MOST_BYTES, file);
    if (ferror(file))
        return sg_file_error(path, "read", error);
    if (length == MOST_BYTES || strlen(*text) != length || strspn(*text, " \t\r\n") == length)
        return sg_error_set(error, SG_ERROR_FILE,
                            "%s is not a list of labels; write one to a line, in UTF-8", path);
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const size_t mark = strlen(byte_order_mark);
    if (!strncmp(*text, byte_order_mark, mark))
        memmove(*text, *text + mark, length + 1 - mark);
    char *shorter = realloc(*text, length + 1);
    *text = shorter ? shorter : *text;
    return SG_OK;
}

SgStatus sg_labels_open(SgNode *node, const char *path, SgError *error)
{
    if (!*path)
        return SG_OK;
    SG_TRY(sg_node_claim_file(node, path, SG_FILE_READ, error));
    FILE *file = fopen(path, "re");
    if (!file)
        return sg_file_error(path, "read", error);
    const SgStatus status = read_text(file, path, &((SgLabelFile *)node->state)->text, error);
    fclose(file);
    return status;
}

SgStatus sg_labels_close(SgNode *node, SgError *error)
{
    (void)error;
    free(((SgLabelFile *)node->state)->text);
    return SG_OK;
}

typedef struct Line {
    char *text; /* trimmed */
    char *name; /* what follows its number, or NULL if it has none */
    int number;
} Line;

static char *trim(char *text, const char *start, const char *end)
{
    text += strspn(text, start);
    for (char *last = text + strlen(text); last > text && strchr(end, last[-1]);)
        *--last = '\0';
    return text;
}

/* As in "0 person", "0: person", "0,person", or a line of Python's {0: 'person',. */
static void read_number(Line *line)
{
    char *digits = line->text + strspn(line->text, "{\""),
         *end = digits + strspn(digits, "0123456789");
    char *name = end + strspn(end, "\" \t");
    name += *name && strchr(":,;=", *name)
                ? 1
                : *name && strchr(".)-", *name) && isblank((unsigned char)name[1]);
    name += strspn(name, " \t");
    const long number = strtol(digits, NULL, 10);
    if (end > digits && name > end && *name && number < MOST_CLASSES)
        *line = (Line){ line->text, name, (int)number };
}

/* Returns how many lines there are, up to the last with any text. */
static int split_lines(char *text, Line *lines)
{
    int count = 0;
    for (int index = 0; text; index++) {
        lines[index].text = trim(strsep(&text, "\n"), " \t", " \t\r");
        read_number(&lines[index]);
        count = *lines[index].text ? index + 1 : count;
    }
    return count;
}

/* Blank lines, comments, and headings or braces such as YAML's "names:". */
static bool is_aside(const char *text)
{
    return !*text || *text == '#' || strchr(":{}", text[strlen(text) - 1]);
}

/* Keeps only the numbered lines and returns their count, or returns 0 if these are names that
 * merely start with a number: those do not rise, or repeat a unit, as in "20 km/h" and "30 km/h".
 */
static int keep_numbered(Line *lines, int count, int classes)
{
    const Line *first = NULL, *last = NULL;
    int numbered = 0, repeats = 0;
    for (const Line *line = lines; line < lines + count; line++) {
        if (!line->name && is_aside(line->text))
            continue;
        if (!line->name || (last && line->number <= last->number))
            return 0;
        repeats += last && !strcmp(line->name, last->name);
        first = first ? first : line;
        last = line;
        numbered++;
    }
    if (!first || repeats * 4 >= numbered || (numbered == classes && first->number > 1))
        return 0;
    for (int from = 0, to = 0; from < count; from++)
        if (lines[from].name)
            lines[to++] = lines[from];
    return numbered;
}

/* Sets each line's `name` and `number`, and returns how many classes they speak of. */
static int assign_classes(Line *lines, int *count, bool may_be_numbered, SgClasses classes)
{
    const int numbered = may_be_numbered ? keep_numbered(lines, *count, classes.count) : 0;
    *count = numbered ? numbered : *count;
    const int end = numbered ? lines[numbered - 1].number + 1 : *count;
    /* With a line for each class, the numbers may count from 1, or be those of another list. A
     * shorter list with no gaps that stops early is another model's. */
    const bool is_run = numbered && end - lines[0].number == numbered;
    const bool by_number =
        end > *count && *count != classes.count && !(is_run && end < classes.count);
    const bool adds_background =
        !by_number && classes.has_background && *count == classes.count - 1;
    for (int i = 0; i < *count; i++) {
        Line *line = &lines[i];
        line->name = !numbered                    ? line->text
                     : strchr("'\"", *line->name) ? trim(line->name, "'\"", "'\",}")
                                                  : line->name;
        line->number = by_number ? line->number : i + adds_background;
    }
    return by_number ? sg_max(end, classes.count) : *count + (*count && adds_background);
}

static SgStatus attach(SgSetup *setup, const SgRowType *row, SgClasses classes, Line *lines,
                       int count)
{
    const SgLabelFile *file = setup->state;
    const int named = assign_classes(lines, &count, file->text, classes);
    if (named && classes.count && named != classes.count)
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "there %s %d label%s, but the model scores %d class%s; give labels with "
            "a line for each, or check the layout",
            named == 1 ? "is" : "are", named, named == 1 ? "" : "s", classes.count,
            classes.count == 1 ? "" : "es");
    const char **items = (const char **)calloc((size_t)named + 1, sizeof(*items));
    if (!items)
        return sg_no_memory(setup->error);
    for (int i = 0; i < named; i++)
        items[i] = !i && classes.has_background ? "background" : "";
    for (int i = 0; i < count; i++)
        items[lines[i].number] = lines[i].name;
    const SgStatus status =
        sg_row_type_make(&setup->out[0].row, row, (SgStrings){ items, named }, setup->error);
    free((void *)items);
    return status;
}

SgStatus sg_labels_attach(SgSetup *setup, const SgRowType *row, SgClasses classes)
{
    const SgLabelFile *file = setup->state;
    char *text = strdup(file->text ? file->text : classes.stated);
    size_t count = 1;
    for (const char *at = text; at && *at; at++)
        count += *at == '\n';
    Line *lines = text ? calloc(count, sizeof(*lines)) : NULL;
    const SgStatus status = lines ? attach(setup, row, classes, lines, split_lines(text, lines))
                                  : sg_no_memory(setup->error);
    free(lines);
    free(text);
    return status;
}

SgStatus sg_labels_keep(SgStrings *labels, SgError *error)
{
    static const SgColumn number = { "class", .type = SG_COLUMN_INT32 };
    const SgRowType *row = &(const SgRowType){ &number, 1, .bytes = sizeof(int32_t) };
    SG_TRY(sg_row_type_make(&row, row, *labels, error));
    *labels = row->labels;
    return SG_OK;
}

size_t sg_labels_longest(SgStrings labels, size_t least)
{
    for (int i = 0; i < labels.count; i++)
        least = strlen(labels.items[i]) > least ? strlen(labels.items[i]) : least;
    return least;
}
