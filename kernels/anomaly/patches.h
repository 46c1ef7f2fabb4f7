/* What the CPU and CUDA share from the aligned sheet to the verdict. */
#ifndef SG_KERNELS_ANOMALY_PATCHES_H
#define SG_KERNELS_ANOMALY_PATCHES_H

#include "kernels/anomaly/align.h"

enum {
    SHIFTS_ACROSS = 2 * SG_ANOMALY_PLAY + 1,
    SHIFTS = SHIFTS_ACROSS * SHIFTS_ACROSS,
    EDGE = 2, /* the first and last cells that have no patch of their own */
};

/* Where the pixel (x, y) from a cell's corner is, counting from that cell in the first plane. */
SG_INLINE int sheet_offset(const SgSheetSize *size, int x, int y, int channel)
{
    return ((y & 1) * 6 + (x & 1) * 3 + channel) * size->plane_bytes + (y >> 1) * size->pitch +
           (x >> 1);
}

SG_INLINE int shifted_plane(const SgSheetSize *size, int plane, int shift)
{
    return sheet_offset(size, plane / 3 % 2 + shift % SHIFTS_ACROSS - SG_ANOMALY_PLAY,
                        plane / 6 + shift / SHIFTS_ACROSS - SG_ANOMALY_PLAY, plane % 3);
}

SG_INLINE uint32_t lab_pixel(SgPlane lab, int x, int y)
{
    const uint8_t *pixel = sg_plane_row(lab, y) + 3 * x;
    return (uint32_t)(pixel[0] | pixel[1] << 8 | pixel[2] << 16);
}

/* (x, y) counts from the corner of the sheet's margin. */
SG_INLINE void align_pixel(const SgAnomaly *args, SgPlacing to_picture, int gain, int x, int y)
{
    const SgPlane lab = args->lab;
    const Corners at =
        corners_around(placed(to_picture, (float)x - 1.5F, (float)y - 1.5F), lab.width, lab.height);
    const uint32_t mixed = mix_pixels(
        mix_pixels(lab_pixel(lab, at.left, at.top), lab_pixel(lab, at.right, at.top), at.across),
        mix_pixels(lab_pixel(lab, at.left, at.bottom), lab_pixel(lab, at.right, at.bottom),
                   at.across),
        at.down);
    const uint32_t pixel =
        lit(channel_of(mixed, 0), channel_of(mixed, 1), channel_of(mixed, 2), gain);
    for (int c = 0; c < 3; c++)
        args->sheet[sheet_offset(&args->size, x, y, c)] = (uint8_t)channel_of(pixel, c);
}

SG_INLINE float score_of(uint32_t distance)
{
    return (float)distance / SG_PATCH_PIXELS;
}

TEAMWORK void judge(const SgAnomaly *args)
{
    const int across = args->size.pitch - 2 * EDGE;
    uint32_t worst[1] = { 0 };
    TEAM_FOR (i, across * (args->size.rows - 2 * EDGE)) {
        const uint32_t distance =
            args->distances[(i / across + EDGE) * args->size.pitch + i % across + EDGE];
        worst[0] = distance > worst[0] ? distance : worst[0];
    }
    TEAM_COMBINE(worst, TEAM_MAX);
    const SgVerdict verdict = { score_of(worst[0]) > args->limit, score_of(worst[0]), args->limit };
    if (!TEAM_RANK)
        *args->verdict = verdict;
}

/* The limit lies between 127 and 128. What the master does not cover is 0. */
SG_INLINE void mark_pixel(const SgAnomaly *args, SgPlacing to_master, int x, int y)
{
    const SgSheetSize *size = &args->size;
    const Point at = placed(to_master, (float)x + 0.5F, (float)y + 0.5F);
    const int column = sg_clamp((int)at.x / 2 + 1, EDGE, size->pitch - 1 - EDGE),
              row = sg_clamp((int)at.y / 2 + 1, EDGE, size->rows - 1 - EDGE);
    const bool is_covered =
        at.x > -2 && at.y > -2 && at.x < (float)size->width + 2 && at.y < (float)size->height + 2;
    const float score = is_covered ? score_of(args->distances[row * size->pitch + column]) : 0;
    const int level = (int)(128 * score / args->limit);
    sg_plane_row(args->map, y)[x] =
        (uint8_t)(score > args->limit ? sg_clamp(level, 128, 255) : sg_min(level, 127));
}

#endif
