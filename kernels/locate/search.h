/* The pyramid, and the votes that its top level casts for each direction of an edge. */
#ifndef SG_KERNELS_LOCATE_SEARCH_H
#define SG_KERNELS_LOCATE_SEARCH_H

#include "kernels/locate/fit.h"

enum {
    LEAST_SOBEL = 10,      /* two thirds of a gray level to a pixel */
    DIRECTION_STEPS = 128, /* in a full turn */
    STEPS_APART = DIRECTION_STEPS / SG_DIRECTIONS,
};

SG_INLINE int sg_binomial(int a, int b, int c, int d)
{
    return a + 3 * (b + c) + d;
}

/* A pixel of the next level. */
SG_INLINE uint8_t sg_halved_at(SgPlane from, int x, int y)
{
    const int last = from.width - 1;
    int sums[4];
    for (int i = 0; i < 4; i++) {
        const uint8_t *row = sg_plane_row(from, sg_clamp(2 * y - 1 + i, 0, from.height - 1));
        sums[i] = sg_binomial(row[sg_max(2 * x - 1, 0)], row[2 * x], row[sg_min(2 * x + 1, last)],
                              row[sg_min(2 * x + 2, last)]);
    }
    return (uint8_t)((sg_binomial(sums[0], sums[1], sums[2], sums[3]) + 32) >> 6);
}

/* Clockwise from the x axis, in DIRECTION_STEPS. A cubic is within a degree of the arctangent. */
SG_INLINE int sg_direction_of(float x, float y)
{
    const float lean = (fabsf(y) - fabsf(x)) / (fabsf(y) + fabsf(x) + 1e-9F);
    const int quarter = (int)(16.5F + lean * (20 - 4 * lean * lean));
    const int half = x < 0 ? DIRECTION_STEPS / 2 - quarter : quarter;
    return (y < 0 ? -half : half) & (DIRECTION_STEPS - 1);
}

/* A pixel's row and those next to it. The plane's edge repeats. */
typedef struct SgThreeRows {
    ptrdiff_t above, row, below;
} SgThreeRows;

SG_INLINE SgThreeRows sg_three_rows(SgPlane plane, int y)
{
    const SgThreeRows rows = { sg_max(y - 1, 0) * plane.stride, y * plane.stride,
                               sg_min(y + 1, plane.height - 1) * plane.stride };
    return rows;
}

/* Sobel's. Its strength is nearly its length. */
SG_INLINE void sg_find_gradient(uint8_t *direction, uint16_t *strength, const uint8_t *pixels,
                                SgThreeRows rows, int left, int x, int right)
{
    const uint8_t *above = pixels + rows.above, *row = pixels + rows.row,
                  *below = pixels + rows.below;
    const int16_t falling = (int16_t)(below[right] - above[left]),
                  rising = (int16_t)(above[right] - below[left]);
    const int16_t across = (int16_t)(falling + rising + 2 * (row[right] - row[left])),
                  down = (int16_t)(falling - rising + 2 * (below[x] - above[x]));
    *direction = (uint8_t)sg_direction_of(across, down);
    *strength = (uint16_t)(abs(across) + abs(down) + sg_max(abs(across), abs(down)));
}

SG_INLINE uint16_t sg_stronger(uint16_t a, uint16_t b)
{
    return a > b ? a : b;
}

/* What a pixel's votes lose for lying beside an edge and not on it. Without this, a clean part
 * would get all the votes at several places. */
SG_INLINE uint8_t sg_discount_at(const uint16_t *strengths, SgThreeRows rows, int left, int x,
                                 int right)
{
    const uint16_t *row = strengths + rows.row;
    const uint16_t own = row[x], beside = sg_stronger(sg_stronger(row[left], row[right]),
                                                      sg_stronger(strengths[rows.above + x],
                                                                  strengths[rows.below + x]));
    const uint8_t discount =
        (uint8_t)(((uint16_t)(5 * own) < (uint16_t)(3 * beside)) + ((uint16_t)(3 * own) < beside) +
                  ((uint16_t)(5 * own) < beside));
    return own < LEAST_SOBEL ? SG_FULL_VOTE : discount;
}

/* A full vote up to 20 degrees from the wanted direction, and none from 53 on. */
SG_INLINE uint8_t sg_vote(uint8_t direction, uint8_t discount, int wanted)
{
    const uint8_t ahead = (uint8_t)(direction - wanted * STEPS_APART) % DIRECTION_STEPS,
                  behind = (uint8_t)(DIRECTION_STEPS - ahead);
    const uint8_t apart = (uint8_t)((ahead < behind ? ahead : behind) + 4 * discount);
    const uint8_t vote = (uint8_t)((apart < 7) + (apart < 11) + (apart < 15) + (apart < 19));
    return discount == SG_FULL_VOTE ? 0 : vote;
}

TEAMWORK double radians_of_angle(const SgLocate *locate, int angle)
{
    return locate->first_radians + angle * locate->step_radians;
}

/* Where each point finds its votes at one angle. */
TEAMWORK void find_offsets(const SgLocate *locate, int angle)
{
    const SgPose pose = { 0, 0, radians_of_angle(locate, angle), 0 };
    const SgPoint turn = placing_of(pose, 0).turn;
    const float margin = (float)locate->margin + 0.5F;
    TEAM_FOR (i, locate->n_points) {
        const SgEdgePoint *point = &locate->model->stages[0].points[i];
        const SgPoint at = sg_turned(point->at, turn), normal = sg_turned(point->normal, turn);
        const int wanted =
            (sg_direction_of(normal.x, normal.y) + STEPS_APART / 2) / STEPS_APART % SG_DIRECTIONS;
        locate->offsets[angle * locate->n_points + i] =
            ((int)(at.y + margin) * SG_DIRECTIONS + wanted) * locate->votes.width +
            (int)(at.x + margin);
    }
}

/* What the offsets of a place count from. */
SG_INLINE const uint8_t *sg_votes_around(const SgLocate *locate, int x, int y)
{
    return sg_plane_row(locate->votes, y * SG_DIRECTIONS) + x;
}

SG_INLINE uint32_t *sg_best_row(const SgLocate *locate, int y)
{
    return locate->best + (ptrdiff_t)y * locate->best_stride;
}

#endif
