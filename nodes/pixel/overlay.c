#include <stdio.h>

#include "kernels/overlay/captions.h"
#include "nodes/pixel/to_8bit.h"
#include "nodes/support/boxes.h"
#include "nodes/support/pixels.h"

typedef struct Params {
    double color[3], zone_color[3];
    int thickness, text_scale;
    bool captions, keep_yuv;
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

static uint32_t paint_for(const SgShape *image, uint32_t rgb)
{
    const SgPixels layout = sg_layout_of(image);
    return sg_pixels_are_yuv(&layout) ? sg_yuv_of_rgb(rgb, &layout.yuv.to_420) : rgb;
}

/* Black or white, whichever shows on the plate. In YUV it keeps the plate's chroma, which is too
 * coarse for letters. */
static uint32_t ink_for(const SgShape *image, uint32_t plate)
{
    const int level = sg_weigh(plate, 77, 150, 29) < 128 * 256 ? 255 : 0;
    const uint32_t ink = paint_for(image, sg_pixel(level, level, level));
    return SG_FORMAT_BIT(image->format) & YUV ? (paint_for(image, plate) & ~255U) | (ink & 255)
                                              : ink;
}

static bool find_figures(SgFigures *figures, const SgShape *table, SgFigure figure)
{
    static const char *const box[] = { "x", "y", "width", "height" };
    static const char *const ends[] = { "ax", "ay", "bx", "by" };
    figures->figure = figure;
    figures->capacity = (uint32_t)table->height;
    figures->row_bytes = table->row->bytes;
    for (int i = 0; i < 4; i++) {
        const SgColumn *column = sg_numbers_named(table, (figure == SG_FIGURE_BOX ? box : ends)[i]);
        if (!column)
            return false;
        figures->columns[i] = *column;
    }
    return true;
}

/* A pair is given by the centres of two pixels, and the other figures count from their corners. */
static void map_figures(SgFigures *figures, const SgSetup *setup, int input)
{
    const SgTransform to_image = sg_place_transform(setup->in_place[input], setup->in_place[IMAGE]);
    for (int i = 0; i < 4; i++) {
        const double scale = i % 2 ? to_image.scale_y : to_image.scale_x;
        const double shift = i % 2 ? to_image.y : to_image.x;
        const bool is_size = figures->figure == SG_FIGURE_BOX && i >= 2;
        figures->scales[i] = scale;
        figures->shifts[i] = figures->figure == SG_FIGURE_PAIR ? shift + (scale - 1) / 2
                             : is_size                         ? 0
                                                               : shift;
    }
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
    const SgColumn *label = sg_column_find(row, "label");
    label = label && label->type == SG_COLUMN_TEXT ? label : NULL;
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
    if (!find_figures(figures, setup->in[TABLE], SG_FIGURE_BOX) &&
        !find_figures(figures, setup->in[TABLE], SG_FIGURE_PAIR))
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "the table needs the columns x, y, width and height, or ax, ay, bx and by");
    map_figures(figures, setup, TABLE);
    figures->colour = paint_for(&setup->out[0], rgb_of(params->color));
    figures->thickness = params->thickness;
    return configure_captions(setup);
}

static SgStatus configure_zone(SgSetup *setup)
{
    Params *params = setup->params;
    SgCaptions *text = &params->text;
    text->zone.colour = paint_for(&setup->out[0], rgb_of(params->zone_color));
    text->zone.thickness = params->thickness;
    text->zone_ink = ink_for(&setup->out[0], rgb_of(params->zone_color));
    if (setup->in[ZONE] && !find_figures(&text->zone, setup->in[ZONE], SG_FIGURE_EDGE))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "zone needs the columns ax, ay, bx and by; wire it to a zone node's "
                            "outline, as in zone: door.outline");
    if (setup->in[ZONE])
        map_figures(&text->zone, setup, ZONE);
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

static SgStatus copy_image(const SgJob *job)
{
    const SgView *in = job->in[IMAGE], *out = job->out[0];
    SgConvert copy = { .from = sg_pixels_of(in), .to = sg_pixels_of(out) };
    if (!sg_pixels_are_yuv(&copy.to))
        return RUN_KERNEL(job, sg_convert, &copy, copy.to.planes[0]);
    copy.from = copy.to = sg_layout_of(&(SgShape){ .format = SG_FORMAT_GRAY8 });
    for (int plane = 0; plane < sg_planes_of(&out->shape); plane++) {
        copy.from.planes[0] = sg_bytes_at(in, plane);
        copy.to.planes[0] = sg_bytes_at(out, plane);
        SG_TRY(RUN_KERNEL(job, sg_convert, &copy, copy.to.planes[0]));
    }
    return SG_OK;
}

static SgCanvas canvas_of(const SgView *image)
{
    const SgFormatInfo *info = sg_format_info(image->shape.format);
    SgCanvas canvas = { .n_channels = info->n_channels,
                        .width = image->shape.width,
                        .height = image->shape.height };
    for (int i = 0; i < info->n_channels; i++) {
        const SgChannelInfo channel = info->channels[i];
        canvas.channels[i] =
            (SgCanvasChannel){ image->data[channel.plane] + channel.offset,
                               image->stride[channel.plane], channel.step,
                               i ? info->chroma_shift_x : 0, i ? info->chroma_shift_y : 0 };
    }
    return canvas;
}

static const void *data_of(const SgView *value)
{
    return value ? value->data[0] : NULL;
}

static SgStatus draw(const SgJob *job, SgFigures figures, int input)
{
    SgOverlay args = { canvas_of(job->out[0]), figures };
    args.figures.table = data_of(job->in[input]);
    if (args.figures.table && sg_is_cuda(job))
        return LAUNCH(job, sg_overlay_cuda(&args, job->stream));
    sg_overlay_host(&args);
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    SG_TRY(copy_image(job));
    SG_TRY(draw(job, params->text.zone, ZONE));
    SG_TRY(draw(job, params->figures, TABLE));
    SgCaptions text = params->text;
    text.canvas = canvas_of(job->out[0]);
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
