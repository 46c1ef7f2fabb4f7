/* The table of formats. A new one takes a value in SgFormat and a row here. */
#include <streamgraph/node.h>

#define U8 SG_SAMPLE_TYPE_U8, 1
#define U16 SG_SAMPLE_TYPE_U16, 2
#define F32 SG_SAMPLE_TYPE_F32, 4

/* clang-format off */
/* One plane of whole pixels. The arguments say where in a pixel each channel lies. */
#define PACKED1 .n_planes = 1, .n_channels = 1, .channels = { { 0, 0, 1 } }
#define PACKED3(a, b, c) \
    .n_planes = 1, .n_channels = 3, .channels = { { 0, a, 3 }, { 0, b, 3 }, { 0, c, 3 } }
#define PACKED4(a, b, c, d) \
    .n_planes = 1, .n_channels = 4, \
    .channels = { { 0, a, 4 }, { 0, b, 4 }, { 0, c, 4 }, { 0, d, 4 } }

static const SgFormatInfo formats[] = {
    [SG_FORMAT_GRAY8]  = { "gray8",  SG_COLOR_GRAY, U8,  PACKED1 },
    [SG_FORMAT_GRAY16] = { "gray16", SG_COLOR_GRAY, U16, PACKED1 },
    [SG_FORMAT_F32]    = { "f32",    SG_COLOR_GRAY, F32, PACKED1 },
    [SG_FORMAT_RGB]    = { "rgb",    SG_COLOR_RGB,  U8,  PACKED3(0, 1, 2) },
    [SG_FORMAT_BGR]    = { "bgr",    SG_COLOR_RGB,  U8,  PACKED3(2, 1, 0) },
    [SG_FORMAT_RGBA]   = { "rgba",   SG_COLOR_RGB,  U8,  PACKED4(0, 1, 2, 3) },
    [SG_FORMAT_BGRA]   = { "bgra",   SG_COLOR_RGB,  U8,  PACKED4(2, 1, 0, 3) },
    [SG_FORMAT_ARGB]   = { "argb",   SG_COLOR_RGB,  U8,  PACKED4(1, 2, 3, 0) },
    [SG_FORMAT_ABGR]   = { "abgr",   SG_COLOR_RGB,  U8,  PACKED4(3, 2, 1, 0) },
    [SG_FORMAT_F32X3]  = { "f32x3",  SG_COLOR_RGB,  F32, PACKED3(0, 1, 2) },
    [SG_FORMAT_LAB]    = { "lab",    SG_COLOR_LAB,  U8,  PACKED3(0, 1, 2) },
    [SG_FORMAT_HSV]    = { "hsv",    SG_COLOR_HSV,  U8,  PACKED3(0, 1, 2) },

    /* After the sample come the counts of planes and channels, each channel's plane, offset and
     * step, and the chroma shifts. */
    [SG_FORMAT_NV12] = { "nv12", SG_COLOR_YUV, U8, 2, 3, { {0, 0, 1}, {1, 0, 2}, {1, 1, 2} }, 1, 1 },
    [SG_FORMAT_I420] = { "i420", SG_COLOR_YUV, U8, 3, 3, { {0, 0, 1}, {1, 0, 1}, {2, 0, 1} }, 1, 1 },
    [SG_FORMAT_YUY2] = { "yuy2", SG_COLOR_YUV, U8, 1, 3, { {0, 0, 2}, {0, 1, 4}, {0, 3, 4} }, 1, 0 },

    [SG_FORMAT_HISTOGRAM] = { "histogram", .sample_bytes = 4, .n_planes = 1 },
    [SG_FORMAT_SCALAR]    = { "scalar",    .sample_bytes = 4, .n_planes = 1 },
    [SG_FORMAT_RECORD]    = { "record",    .sample_bytes = 8, .n_planes = 1 },
    [SG_FORMAT_TABLE]     = { "table",     .sample_bytes = 8, .n_planes = 1 },
    [SG_FORMAT_TENSOR]    = { "tensor",    .sample_bytes = 1, .n_planes = 1 },
    [SG_FORMAT_STREAM]    = { "stream",    .sample_bytes = 8, .n_planes = 1 },
};
/* clang-format on */

const SgFormatInfo *sg_format_info(SgFormat format)
{
    return (unsigned)format < SG_COUNT(formats) && formats[format].name ? &formats[format] : NULL;
}

const char *sg_format_name(SgFormat format)
{
    const SgFormatInfo *info = sg_format_info(format);
    return info ? info->name : NULL;
}
