/* Writes a caption on each box, and a record's numbers beside a zone. A caption is one line of text
 * on a plate of colour. They can cover each other, so all are drawn in order, and CUDA's blocks
 * share the image's rows rather than the captions. */
#ifndef SG_KERNELS_OVERLAY_CAPTIONS_H
#define SG_KERNELS_OVERLAY_CAPTIONS_H

#include "kernels/overlay/overlay.h"

/* Sizes are in dots, and a glyph's width includes the gap after it. */
enum {
    SG_GLYPH_WIDTH = 6,
    SG_GLYPH_HEIGHT = 9,
    SG_PLATE_HEIGHT = SG_GLYPH_HEIGHT + 2,
    SG_FONT_GLYPHS_ACROSS = 12,
    SG_CAPTION_LENGTH = 48,
    SG_LABEL_LENGTH = 32,
    SG_MOST_TOTALS = 12,
};

typedef char SgFontLine[SG_FONT_GLYPHS_ACROSS * SG_GLYPH_WIDTH + 1];

typedef struct SgTotal {
    char name[24];
    SgColumn column;
} SgTotal;

/* The pointers are to the device's memory. */
typedef struct SgCaptions {
    SgCanvas canvas;
    int dot; /* the side of one, in pixels */

    SgFigures boxes;                 /* with no table if they get no captions */
    SgColumn id, kind, score, label; /* one that the table lacks has no name */
    uint32_t box_ink;
    /* A copy of the block that was at `labels_origin`: a pointer for each class, and their text. */
    const uint8_t *labels;
    uintptr_t labels_origin;
    int n_labels;

    SgFigures zone; /* its first point places the totals, and without a table they go top left */
    const uint8_t *record; /* or NULL */
    SgTotal totals[SG_MOST_TOTALS];
    int n_totals;
    uint32_t zone_ink;
} SgCaptions;

typedef struct SgText {
    char letters[SG_CAPTION_LENGTH]; /* each is in the font */
    int length;
} SgText;

SG_INLINE void sg_text_add(SgText *text, int letter)
{
    if (text->length < SG_CAPTION_LENGTH)
        text->letters[text->length++] = (char)letter;
}

/* Latin-1's letters lose their accents, and what else the font lacks becomes its last glyph. It
 * ends at a NUL, or after `bytes`. */
SG_INLINE void sg_text_add_utf8(SgText *text, const char *utf8, size_t bytes)
{
    const char *plain = "AAAAAAACEEEEIIIIDNOOOOOxOUUUUYPsaaaaaaaceeeeiiiidnooooo/ouuuuypy";
    const int most = sg_min(text->length + SG_LABEL_LENGTH, SG_CAPTION_LENGTH);
    for (const uint8_t *at = (const uint8_t *)utf8; bytes && *at && text->length < most;
         at++, bytes--) {
        if (*at == 0xc3 && bytes > 1 && (at[1] & 0xc0) == 0x80)
            sg_text_add(text, plain[at[1] & 0x3f]);
        else if ((*at & 0xc0) != 0x80)
            sg_text_add(text, *at >= ' ' && *at <= '~' ? *at : '~' + 1);
    }
}

/* Starts a new word, and gives it two decimals unless it is whole. */
SG_INLINE void sg_text_add_number(SgText *text, double number)
{
    if (text->length)
        sg_text_add(text, ' ');
    if (!(number > -1e15 && number < 1e15)) {
        sg_text_add(text, '?');
        return;
    }
    if (number < 0)
        sg_text_add(text, '-');
    const bool whole = number == __builtin_rint(number);
    const uint64_t digits =
        (uint64_t)__builtin_rint((number < 0 ? -number : number) * (whole ? 1 : 100));
    uint64_t unit = whole ? 1 : 100;
    while (unit * 10 <= digits)
        unit *= 10;
    for (uint64_t rest = digits; unit; unit /= 10) {
        if (!whole && unit == 10)
            sg_text_add(text, '.');
        sg_text_add(text, '0' + (int)(rest / unit));
        rest %= unit;
    }
}

SG_INLINE void sg_painters_meet(void)
{
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
}

/* A caption that would stick out at the side is moved in. */
SG_INLINE void sg_caption_draw(const SgCaptions *args, const SgFontLine *font, const SgText *text,
                               int left, int top, uint32_t colour, uint32_t ink, SgPainter painter)
{
    const int dot = args->dot, width = (text->length * SG_GLYPH_WIDTH + 1) * dot;
    left = sg_max(sg_min(left, args->canvas.width - width), 0);
    const SgRectangle plate = { left, top, left + width, top + SG_PLATE_HEIGHT * dot };
    sg_canvas_fill(&args->canvas, plate, colour, painter);
    sg_painters_meet();
    for (int i = painter.lane; i < text->length * SG_GLYPH_HEIGHT; i += painter.lanes) {
        const int nth = i / SG_GLYPH_HEIGHT, line = i % SG_GLYPH_HEIGHT,
                  glyph = text->letters[nth] - ' ';
        const char *dots = &font[glyph / SG_FONT_GLYPHS_ACROSS * SG_GLYPH_HEIGHT + line]
                                [glyph % SG_FONT_GLYPHS_ACROSS * SG_GLYPH_WIDTH];
        for (int column = 0; column < SG_GLYPH_WIDTH; column++) {
            const int x = left + (1 + nth * SG_GLYPH_WIDTH + column) * dot,
                      y = top + (1 + line) * dot;
            const SgRectangle square = { x, y, x + dot, y + dot };
            if (dots[column] != ' ')
                sg_canvas_fill(&args->canvas, square, ink, sg_painter_alone(painter));
        }
    }
    sg_painters_meet();
}

/* "person 12" with an id, "person 87%" without, and "class 3 87%" without a label either. */
SG_INLINE void sg_caption_of_box(SgText *text, const SgCaptions *args, const uint8_t *row)
{
    const double kind = args->kind.name ? sg_cell_read(&args->kind, row).number : 0;
    if (kind >= 0 && kind < args->n_labels) {
        const uintptr_t label = ((const uintptr_t *)args->labels)[(int)kind];
        sg_text_add_utf8(text, (const char *)args->labels + (label - args->labels_origin),
                         SIZE_MAX);
    }
    if (args->label.name) {
        const SgCell label = sg_cell_read(&args->label, row);
        if (!label.text) {
            sg_text_add_number(text, label.number);
            return;
        }
        sg_text_add_utf8(text, label.text, label.length);
    }
    if (args->id.name) {
        sg_text_add_number(text, sg_cell_read(&args->id, row).number);
        return;
    }
    if (!text->length && args->kind.name) {
        sg_text_add_utf8(text, "class", SIZE_MAX);
        sg_text_add_number(text, kind);
    }
    if (args->score.name) {
        sg_text_add_number(text, __builtin_rint(100 * sg_cell_read(&args->score, row).number));
        sg_text_add(text, '%');
    }
}

/* The first rows are the best, so they are drawn last. */
SG_INLINE void sg_captions_draw_boxes(const SgCaptions *args, const SgFontLine *font,
                                      SgPainter painter)
{
    const SgFigures *boxes = &args->boxes;
    const int height = SG_PLATE_HEIGHT * args->dot, more = boxes->thickness - 1;
    for (uint32_t row = sg_figures_count(boxes); row--;) {
        const int y = sg_figures_number(boxes, row, 1), top = sg_max(y - more - height, 0);
        if (top >= painter.bottom || top + height <= painter.top)
            continue;
        const int x = sg_figures_number(boxes, row, 0), across = sg_figures_number(boxes, row, 2),
                  down = sg_figures_number(boxes, row, 3);
        if (across <= 0 || down <= 0 || x + across <= 0 || y + down <= 0 ||
            x >= args->canvas.width || y >= args->canvas.height)
            continue;
        SgText text;
        text.length = 0;
        sg_caption_of_box(&text, args, sg_figures_row(boxes, row));
        if (text.length)
            sg_caption_draw(args, font, &text, x - more, top, boxes->colour, args->box_ink,
                            painter);
    }
}

SG_INLINE void sg_caption_of_total(SgText *text, const SgCaptions *args, int index)
{
    text->length = 0;
    const SgCell cell = sg_cell_read(&args->totals[index].column, args->record);
    sg_text_add_utf8(text, args->totals[index].name, SIZE_MAX);
    if (cell.text) {
        sg_text_add(text, ' ');
        sg_text_add_utf8(text, cell.text, cell.length);
    } else {
        sg_text_add_number(text, cell.number);
    }
}

SG_INLINE void sg_captions_draw_totals(const SgCaptions *args, const SgFontLine *font,
                                       SgPainter painter)
{
    const bool placed = sg_figures_count(&args->zone);
    const int height = SG_PLATE_HEIGHT * args->dot, all = args->n_totals * height;
    const int left = placed ? sg_figures_number(&args->zone, 0, 0) : 0,
              wanted = placed ? sg_figures_number(&args->zone, 0, 1) : 0,
              top = sg_max(sg_min(wanted, args->canvas.height - all), 0);
    if (top >= painter.bottom || top + all <= painter.top)
        return;
    SgText text;
    int longest = 0;
    for (int i = 0; i < args->n_totals; i++) {
        sg_caption_of_total(&text, args, i);
        longest = sg_max(longest, text.length);
    }
    for (int i = 0; i < args->n_totals; i++) {
        sg_caption_of_total(&text, args, i);
        while (text.length < longest)
            sg_text_add(&text, ' ');
        sg_caption_draw(args, font, &text, left, top + i * height, args->zone.colour,
                        args->zone_ink, painter);
    }
}

SG_KERNEL void sg_captions_host(const SgCaptions *args);
SG_KERNEL int sg_captions_cuda(const SgCaptions *args, void *stream);

#endif
