/* Binary PLY point clouds. */
#include "nodes/codecs/codecs.h"

static const float *triple_at(const SgView *view, int x, int y)
{
    return (const float *)sg_plane_row(sg_plane_of(view), y) + 3 * x;
}

static bool has_depth(const float *point)
{
    return point[0] != 0 || point[1] != 0 || point[2] != 0;
}

static void write_color(FILE *file, const SgView *colors, int x, int y)
{
    const SgFormatInfo *format = sg_format_info(colors->shape.format);
    for (int i = 0; i < 3; i++) {
        const SgChannelInfo channel = format->channels[format->n_channels > 1 ? i : 0];
        putc_unlocked(sg_plane_row(sg_plane_of(colors), y)[channel.offset + x * channel.step],
                      file);
    }
}

static void write_ply(FILE *file, const SgView *points, const SgView *normals, const SgView *colors)
{
    const int width = points->shape.width, pixels = width * points->shape.height;
    int count = 0;
    for (int i = 0; i < pixels; i++)
        count += has_depth(triple_at(points, i % width, i / width));
    fprintf(file,
            "ply\nformat binary_little_endian 1.0\nelement vertex %d\n"
            "property float x\nproperty float y\nproperty float z\n%s%send_header\n",
            count, normals ? "property float nx\nproperty float ny\nproperty float nz\n" : "",
            colors ? "property uchar red\nproperty uchar green\nproperty uchar blue\n" : "");
    for (int i = 0; i < pixels; i++) {
        const float *point = triple_at(points, i % width, i / width);
        if (!has_depth(point))
            continue;
        fwrite_unlocked(point, sizeof(float), 3, file);
        if (normals)
            fwrite_unlocked(triple_at(normals, i % width, i / width), sizeof(float), 3, file);
        if (colors)
            write_color(file, colors, i % width, i / width);
    }
}

const SgCodec sg_codec_ply = {
    .title = "PLY", .extensions = { ".ply" }, .formats = FORMAT(F32X3), .write_cloud = write_ply
};
