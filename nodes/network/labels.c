#include "nodes/network/labels.h"

#include <stdio.h>

#include "nodes/support/file_error.h"

enum {
    MOST_BYTES = 16 << 20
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

/* Cuts the text into trimmed lines, and returns how many there are up to the last with a name. */
static int split_lines(char *text, const char **lines)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
        text += strlen(byte_order_mark);
    int count = 0;
    for (int index = 0; text; index++) {
        char *line = strsep(&text, "\n");
        line += strspn(line, " \t");
        for (char *end = line + strlen(line); end > line && strchr(" \t\r", end[-1]);)
            *--end = '\0';
        lines[index] = line;
        count = *line ? index + 1 : count;
    }
    return count;
}

/* There is room for one more item before the labels. */
static SgStatus attach(SgSetup *setup, const SgRowType *row, SgClasses classes, const char **items,
                       int count)
{
    if (count && classes.has_background && count == classes.count - 1) {
        *--items = "background";
        count++;
    }
    if (count && classes.count && count != classes.count)
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "there %s %d label%s, but the model scores %d class%s; give labels with "
            "a line for each, or check the layout",
            count == 1 ? "is" : "are", count, count == 1 ? "" : "s", classes.count,
            classes.count == 1 ? "" : "es");
    return sg_row_type_make(&setup->out[0].row, row, (SgStrings){ items, count }, setup->error);
}

SgStatus sg_labels_attach(SgSetup *setup, const SgRowType *row, SgClasses classes)
{
    const SgLabelFile *file = setup->state;
    char *text = strdup(file->text ? file->text : classes.stated);
    size_t lines = 1;
    for (const char *at = text; at && *at; at++)
        lines += *at == '\n';
    const char **items = text ? calloc(lines + 1, sizeof(*items)) : NULL;
    const SgStatus status =
        items ? attach(setup, row, classes, items + 1, split_lines(text, items + 1))
              : sg_no_memory(setup->error);
    free((void *)items);
    free(text);
    return status;
}
