/* Pictures that a source can draw, so that every shipped graph runs with no input. They use only
 * integers and exactly rounded float operations, and so are the same on every processor. */
#ifndef SG_PATTERNS_PATTERNS_H
#define SG_PATTERNS_PATTERNS_H

#include "nodes/support/nodes.h"

/* Draws rows [first, end) of a frame. */
typedef void SgDrawFunction(SgPlane image, int frame, int first, int end);

typedef struct SgPattern {
    SgFormat format;
    int frames; /* its natural length; 1 for a still */
    SgDrawFunction *draw;
} SgPattern;

extern const SgPattern sg_patterns[];
extern const char *const sg_pattern_names[];

SgDrawFunction sg_draw_page, sg_draw_room, sg_draw_grains, sg_draw_grains_next, sg_draw_weave,
    sg_draw_stained_page, sg_draw_parts, sg_draw_chart, sg_draw_traffic, sg_draw_shaky,
    sg_draw_faded_page, sg_draw_counters, sg_draw_colored_counters, sg_draw_vignetted_chart,
    sg_draw_vignetted_white, sg_draw_rough_room, sg_draw_room_colors, sg_draw_chessboard,
    sg_draw_plate, sg_draw_plates, sg_draw_clean_plates, sg_draw_label;

static inline uint32_t sg_noise_at(int x, int y)
{
    uint32_t hash = (uint32_t)x * 0x9e3779b1U ^ (uint32_t)y * 0x85ebca6bU;
    hash = (hash ^ hash >> 15) * 0x2c1b3c6dU;
    return hash ^ hash >> 13;
}

#endif
