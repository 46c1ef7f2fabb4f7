#include "nodes/support/figures.h"

#include "nodes/support/pixels.h"

bool sg_figures_find(SgFigures *figures, const SgShape *table, SgFigure figure)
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
void sg_figures_map(SgFigures *figures, const SgSetup *setup, int input)
{
    const SgTransform to_image = sg_place_transform(setup->in_place[input], setup->in_place[0]);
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

uint32_t sg_paint_for(const SgShape *image, uint32_t rgb)
{
    const SgPixels layout = sg_layout_of(image);
    return sg_pixels_are_yuv(&layout) ? sg_yuv_of_rgb(rgb, &layout.yuv.to_420) : rgb;
}

SgStatus sg_copy_image(const SgJob *job)
{
    const SgView *in = job->in[0], *out = job->out[0];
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

SgCanvas sg_canvas_of(const SgView *image)
{
    const SgFormatInfo *info = sg_format_info(image->shape.format);
    SgCanvas canvas = { .n_channels = info->n_channels,
                        .width = image->shape.width,
                        .height = image->shape.height };
    for (int i = 0; i < info->n_channels; i++) {
        const SgChannelInfo channel = info->channels[i];
        canvas.channels[i] =
            (SgCanvasChannel){ image->data[channel.plane] + channel.offset,
                               image->stride[channel.plane], channel.step * info->sample_bytes,
                               i ? info->chroma_shift_x : 0, i ? info->chroma_shift_y : 0 };
    }
    return canvas;
}

SgStatus sg_figures_of_boxes(SgFigures *figures, const SgSetup *setup, int input)
{
    SgBoxColumns columns;
    SG_TRY(sg_box_columns_find(&columns, setup->in[input], setup->error));
    sg_figures_find(figures, setup->in[input], SG_FIGURE_BOX);
    sg_figures_map(figures, setup, input);
    return SG_OK;
}
