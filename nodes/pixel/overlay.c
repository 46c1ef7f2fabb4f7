#include <stdio.h>

#include "kernels/overlay/captions.h"
#include "nodes/pixel/to_8bit.h"
#include "nodes/support/figures.h"
#include "nodes/support/pixels.h"

typedef struct Params {
    double color[3], zone_color[3];
    int thickness, text_scale;
    bool captions, keep_yuv;
    const char *label;
    /* These are without their memory. */
    SgFigures figures;
    SgCaptions text;
} Params;

enum {
    IMAGE,
    TABLE,
    ZONE,
    TOTALS,
};

static uint32_t rgb_of(const double color[3])
{
    uint32_t rgb = sg_pixel(0, 0, 0);
    for (int i = 0; i < 3; i++)
        rgb |= sg_saturate((float)color[i], 255) << 8 * i;
    return rgb;
}

/* Black or white, whichever shows on the plate. In YUV it keeps the plate's chroma, which is too
 * coarse for letters. */
static uint32_t ink_for(const SgShape *image, uint32_t plate)
{
    const int level = sg_weigh(plate, 77, 150, 29) < 128 * 256 ? 255 : 0;
    const uint32_t ink = sg_paint_for(image, sg_pixel(level, level, level));
    return SG_FORMAT_BIT(image->format) & YUV ? (sg_paint_for(image, plate) & ~255U) | (ink & 255)
                                              : ink;
}

static SgColumn copy_of(const SgColumn *column)
{
    return column ? *column : (SgColumn){ 0 };
}

static SgStatus configure_captions(SgSetup *setup)
{
    Params *params = setup->params;
    SgCaptions *text = &params->text;
    const SgRowType *row = setup->in[TABLE]->row;
    const SgColumn *label = sg_column_find(row, *params->label ? params->label : "label");
    if (*params->label && !label)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "label is \"%s\", and the table has no such column", params->label);
    label = *params->label || (label && label->type == SG_COLUMN_TEXT) ? label : NULL;
    SgBoxColumns columns;
    if (!params->captions || sg_box_columns_find(&columns, setup->in[TABLE], NULL) ||
        (!columns.id && !columns.kind && !label))
        return SG_OK;
    text->boxes = params->figures;
    text->id = copy_of(columns.id);
    text->kind = copy_of(columns.kind);
    text->score = copy_of(columns.score);
    text->label = copy_of(label);
    text->box_ink = ink_for(&setup->out[0], rgb_of(params->color));
    if (label || !row->labels.count)
        return SG_OK;
    /* The labels of a static type are not one block. */
    SG_TRY(sg_row_type_make(&row, row, row->labels, setup->error));
    const SgStrings labels = row->labels;
    const char *last = labels.items[labels.count - 1];
    text->n_labels = labels.count;
    text->labels_origin = (uintptr_t)labels.items;
    setup->kept_data = labels.items;
    setup->kept_bytes = (uintptr_t)(last + strlen(last) + 1) - text->labels_origin;
    return SG_OK;
}

static SgStatus configure_table(SgSetup *setup)
{
    Params *params = setup->params;
    SgFigures *figures = &params->figures;
    if (!sg_figures_find(figures, setup->in[TABLE], SG_FIGURE_BOX) &&
        !sg_figures_find(figures, setup->in[TABLE], SG_FIGURE_PAIR))
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "the table needs the columns x, y, width and height, or ax, ay, bx and by");
    sg_figures_map(figures, setup, TABLE);
    figures->colour = sg_paint_for(&setup->out[0], rgb_of(params->color));
    figures->thickness = params->thickness;
    return configure_captions(setup);
}

static SgStatus configure_zone(SgSetup *setup)
{
    Params *params = setup->params;
    SgCaptions *text = &params->text;
    text->zone.colour = sg_paint_for(&setup->out[0], rgb_of(params->zone_color));
    text->zone.thickness = params->thickness;
    text->zone_ink = ink_for(&setup->out[0], rgb_of(params->zone_color));
    if (setup->in[ZONE] && !sg_figures_find(&text->zone, setup->in[ZONE], SG_FIGURE_EDGE))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "zone needs the columns ax, ay, bx and by; wire it to a zone node's "
                            "outline, as in zone: door.outline");
    if (setup->in[ZONE])
        sg_figures_map(&text->zone, setup, ZONE);
    const SgRowType *record = setup->in[TOTALS] ? setup->in[TOTALS]->row : NULL;
    text->n_totals = record ? (int)record->n_columns : 0;
    if (text->n_totals > SG_MOST_TOTALS)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "totals has %d numbers, and at most %d can be written", text->n_totals,
                            SG_MOST_TOTALS);
    for (int i = 0; i < text->n_totals; i++) {
        snprintf(text->totals[i].name, sizeof(text->totals[i].name), "%s", record->columns[i].name);
        text->totals[i].column = record->columns[i];
    }
    return SG_OK;
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *image = setup->in[IMAGE];
    if (!setup->in[TABLE] && !setup->in[ZONE] && !setup->in[TOTALS])
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "there is nothing to draw; add in: {table: NODE}");
    if (params->keep_yuv && SG_FORMAT_BIT(image->format) & YUV)
        setup->out[0] = *image;
    else
        setup->out[0] = (SgShape){
            .format = SG_FORMAT_BIT(image->format) & COLOUR ? image->format : SG_FORMAT_RGB,
            .width = image->width,
            .height = image->height,
        };
    /* Capitals take about a fortieth of the shorter side. */
    params->text.dot = params->text_scale
                           ? params->text_scale
                           : sg_max((sg_min(image->width, image->height) + 140) / 300, 1);
    if (setup->in[TABLE])
        SG_TRY(configure_table(setup));
    return configure_zone(setup);
}

static const void *data_of(const SgView *value)
{
    return value ? value->data[0] : NULL;
}

static SgStatus draw(const SgJob *job, SgFigures figures, int input)
{
    const SgOverlay args = { sg_canvas_of(job->out[0]), sg_figures_in(figures, job->in[input]) };
    if (args.figures.table && sg_is_cuda(job))
        return LAUNCH(job, sg_overlay_cuda(&args, job->stream));
    sg_overlay_host(&args);
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    SG_TRY(sg_copy_image(job));
    SG_TRY(draw(job, params->text.zone, ZONE));
    SG_TRY(draw(job, params->figures, TABLE));
    SgCaptions text = params->text;
    text.canvas = sg_canvas_of(job->out[0]);
    text.boxes.table = data_of(job->in[TABLE]);
    text.zone.table = data_of(job->in[ZONE]);
    text.record = data_of(job->in[TOTALS]);
    text.n_totals = text.record ? text.n_totals : 0;
    text.labels = job->kept;
    if (!(text.boxes.capacity && text.boxes.table) && !text.n_totals)
        return SG_OK;
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_captions_cuda(&text, job->stream));
    sg_captions_host(&text);
    return SG_OK;
}

static const SgPort inputs[] = {
    [IMAGE] = { .name = "image",
                .formats = FORMAT(GRAY8) | FORMAT(GRAY16) | COLOUR | YUV,
                .help = "The picture to draw on" },
    [TABLE] = { .name = "table",
                .formats = FORMAT(TABLE),
                .flags = SG_PORT_OPTIONAL | SG_PORT_MAY_BE_HELD_BACK,
                .help = "Boxes, as from blobs, or corner-match's pairs, as lines from a dot in a" },
    [ZONE] = { .name = "zone",
               .formats = FORMAT(TABLE),
               .flags = SG_PORT_OPTIONAL | SG_PORT_GEOMETRY | SG_PORT_MAY_BE_HELD_BACK,
               .help = "A zone's outline" },
    [TOTALS] = { .name = "totals",
                 .formats = FORMAT(RECORD),
                 .flags = SG_PORT_OPTIONAL | SG_PORT_MAY_BE_HELD_BACK,
                 .help = "Numbers to write at the zone's first point, or else at the top left" },
};
static const SgPort outputs[] = {
    { .name = "image",
      .formats = COLOUR | YUV,
      .help = "Gray becomes rgb, as does YUV without keep-yuv" },
};
static const SgParam params[] = {
    { PARAM("color", VECTOR3, color), .initial = "[0, 255, 0]", .min = 0, .max = 255,
      .help = "Red, green and blue" },
    { PARAM("thickness", INT, thickness), .initial = "2", .min = 1, .max = 64,
      .help = "Of a box's frame and a zone's outline, and the radius of a dot" },
    { PARAM("zone-color", VECTOR3, zone_color), .initial = "[255, 208, 0]", .min = 0, .max = 255,
      .help = "Of the zone and the totals" },
    { PARAM("captions", BOOL, captions), .initial = "true",
      .help =
          "Writes the label and the id, or else the score, on boxes that have a class or an id" },
    { PARAM("label", STRING, label), .initial = "",
      .help = "A column for the captions: its text takes the label's place, and a number stands "
              "alone" },
    { PARAM("text-scale", INT, text_scale), .initial = "0", .min = 0, .max = 64,
      .help = "Capitals are 7 pixels high times this; 0 suits the image's size" },
    { PARAM("keep-yuv", BOOL, keep_yuv), .initial = "false",
      .help = "Draws on YUV as it is, which saves converting video to rgb and back" },
};

const SgNodeType sg_node_overlay = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_ADAPTS_GRAY16,
    NODE_RUNS_ANYWHERE,
    .name = "overlay",
    .help = "Draws boxes with their labels and ids, corner pairs, zones and counts on an image",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
