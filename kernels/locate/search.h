/* The pyramid, and the votes that its top level casts for each direction of an edge. */
#ifndef SG_KERNELS_LOCATE_SEARCH_H
#define SG_KERNELS_LOCATE_SEARCH_H

#include "kernels/locate/fit.h"

enum {
    NO_DIRECTION = 255,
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

/* By Sobel's gradient, given the three rows and columns. */
SG_INLINE uint8_t sg_direction_at(const uint8_t *above, const uint8_t *row, const uint8_t *below,
                                  int left, int x, int right)
{
    const int falling = below[right] - above[left], rising = above[right] - below[left];
    const int across = falling + rising + 2 * (row[right] - row[left]),
              down = falling - rising + 2 * (below[x] - above[x]);
    const int direction = sg_direction_of((float)across, (float)down);
    return (uint8_t)(abs(across) + abs(down) < 6 ? NO_DIRECTION : direction);
}

/* Anywhere in the plane or outside it. */
SG_INLINE uint8_t sg_direction_in(SgPlane plane, int x, int y)
{
    if (x < 0 || y < 0 || x >= plane.width || y >= plane.height)
        return NO_DIRECTION;
    return sg_direction_at(sg_plane_row(plane, sg_max(y - 1, 0)), sg_plane_row(plane, y),
                           sg_plane_row(plane, sg_min(y + 1, plane.height - 1)), sg_max(x - 1, 0), x,
                           sg_min(x + 1, plane.width - 1));
}

/* A full vote up to 20 degrees from the wanted direction, and none from 56 on. */
SG_INLINE uint8_t sg_vote(uint8_t direction, int wanted)
{
    const uint8_t ahead = (uint8_t)(direction - wanted * STEPS_APART) % DIRECTION_STEPS,
                  behind = (uint8_t)(DIRECTION_STEPS - ahead);
    const uint8_t apart = ahead < behind ? ahead : behind;
    const uint8_t vote = (uint8_t)((apart < 8) + (apart < 12) + (apart < 16) + (apart < 20));
    return direction == NO_DIRECTION ? 0 : vote;
}

TEAMWORK double radians_of_angle(const SgLocate *locate, int angle)
{
    return locate->first_radians + angle * locate->step_radians;
}

/* Where each point finds its votes at one angle. */
TEAMWORK void find_offsets(const SgLocate *locate, int angle)
{
    const SgPose pose = { 0, 0, radians_of_angle(locate, angle) };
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
