#include "nodes/codecs/whole_picture.h"

#include "kernels/window/window.h"
#include "nodes/codecs/reader.h"
#include "nodes/source/patterns/patterns.h"
#include "nodes/support/pixels.h"

SgStatus sg_picture_allocate(SgView *picture, SgShape shape, SgError *error)
{
    const size_t bytes = sg_shape_bytes(&shape);
    *picture = (SgView){ .shape = shape,
                         .data = { malloc(bytes) },
                         .stride = { (ptrdiff_t)bytes / shape.height } };
    return picture->data[0] ? SG_OK : sg_no_memory(error);
}

SgStatus sg_picture_read(SgView *picture, const char *path, SgError *error)
{
    const SgPage page = { .path = path, .background = SG_BACKGROUND_CONTRASTING };
    SgImageFacts facts;
    SG_TRY(sg_image_file_read(page, &facts, NULL, error));
    SG_TRY(sg_picture_allocate(picture, facts.shape, error));
    return sg_image_file_read(page, &facts, picture, error);
}

SgStatus sg_picture_draw(SgView *picture, const char *pattern, int frame, SgError *error)
{
    int index = 0;
    while (sg_pattern_names[index] && strcmp(sg_pattern_names[index], pattern) != 0)
        index++;
    if (!sg_pattern_names[index])
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "there is no pattern \"%s\"; use one that a source has, such as plate",
                            pattern);
    const SgShape shape = { .format = sg_patterns[index].format, .width = 640, .height = 360 };
    SG_TRY(sg_picture_allocate(picture, shape, error));
    sg_patterns[index].draw(sg_plane_of(picture), frame, 0, shape.height);
    return SG_OK;
}

float sg_picture_narrowing(const SgView *picture)
{
    const int channels = sg_channels_at(&picture->shape, 0);
    SgWindow window = { .gain = 1 };
    const SgWindowSearch search = { .image = sg_plane_bytes(sg_plane_of(picture), channels),
                                    .sample = sg_sample_of(&picture->shape),
                                    .channels = channels,
                                    .from_zero = true,
                                    .window = &window };
    if (search.sample != SG_SAMPLE_U8)
        sg_find_window_scalar(&search);
    return window.gain;
}
