/* Follows a match that also turns and scales, and gives the warp that honours it. */
#ifndef SG_KERNELS_SHIFT_TURN_H
#define SG_KERNELS_SHIFT_TURN_H

#include "kernels/poses.h"
#include "kernels/warp/warp.h"

/* A turn and a scale about the image's centre, and then an offset. All zeros is no move. */
typedef struct SgMove {
    double x, y;
    double radians; /* clockwise */
    double growth;  /* the scale less 1 */
} SgMove;

/* The pointers are in the device's memory. */
typedef struct SgTurn {
    SgPoses poses; /* in place of the match, if there is no `dx` */
    const float *dx, *dy;
    const float *angle, *scale; /* or NULL */
    SgMove *last;               /* the move of the frame before, or NULL not to accumulate */
    double retained;            /* the share of the sum that stays */
    double limit, furthest_x, furthest_y;
    int width, height;
    int chroma_across, chroma_down; /* the image's pixels to one of its chroma */
    SgHomography *to_image;         /* gets one for the image, and one for its chroma */
} SgTurn;

SG_INLINE double sg_held_between(double value, double least, double most)
{
    return __builtin_isnan(value) ? 0 : value < least ? least : value < most ? value : most;
}

SG_INLINE SgSpin sg_spin_of_move(SgMove move)
{
    const SgSpin scale = { 1 + move.growth, 0 };
    return sg_spin_times(sg_spin_by(move.radians), scale);
}

SG_INLINE SgMove sg_next_move(const SgTurn *turn)
{
    const SgMove none = { 0, 0, 0, 0 }, last = turn->last ? *turn->last : none;
    const SgSpin step = { sg_held_between((double)*turn->dx, -1e9, 1e9),
                          sg_held_between((double)*turn->dy, -1e9, 1e9) };
    const double angle = turn->angle ? sg_held_between((double)*turn->angle, -1e9, 1e9) : 0,
                 scale = turn->scale && *turn->scale > 0 ? (double)*turn->scale : 1;
    const SgSpin offset = sg_spin_times(sg_spin_of_move(last), step);
    const double sum = last.radians - angle * SG_RADIANS_A_DEGREE,
                 radians = sum - 2 * M_PI * __builtin_rint(sum / (2 * M_PI));
    const double growth = (1 + last.growth) * scale - 1;
    const double kept = turn->retained, limit = turn->limit;
    const SgMove move = {
        sg_held_between((last.x + offset.cos) * kept, -turn->furthest_x, turn->furthest_x),
        sg_held_between((last.y + offset.sin) * kept, -turn->furthest_y, turn->furthest_y),
        sg_held_between(radians * kept, -limit * M_PI, limit * M_PI),
        sg_held_between(growth * kept, 1 / (1 + limit) - 1, limit)
    };
    return move;
}

SG_INLINE SgHomography sg_follow_match(const SgTurn *turn)
{
    const SgMove move = sg_next_move(turn),
                 undone = { 0, 0, -move.radians, 1 / (1 + move.growth) - 1 };
    const SgSpin back = sg_spin_of_move(undone);
    const double centre_x = (turn->width - 1) * 0.5, centre_y = (turn->height - 1) * 0.5;
    const double x = centre_x + move.x, y = centre_y + move.y;
    const SgHomography to_image = { { back.cos, -back.sin, centre_x - back.cos * x + back.sin * y,
                                      back.sin, back.cos, centre_y - back.sin * x - back.cos * y, 0,
                                      0, 1 } };
    if (turn->last)
        *turn->last = move;
    return to_image;
}

SG_INLINE SgHomography sg_follow_pose(const SgPoses *poses)
{
    SgAffine map = { 1, 0, 0, 0, 1, 0 };
    sg_first_pose(poses, &map);
    const SgHomography to_image = { { map.xu, map.xv, map.x, map.yu, map.yv, map.y, 0, 0, 1 } };
    return to_image;
}

SG_INLINE void sg_turn(const SgTurn *turn)
{
    const SgHomography to_image = turn->dx ? sg_follow_match(turn) : sg_follow_pose(&turn->poses);
    turn->to_image[0] = to_image;
    turn->to_image[1] = sg_homography_for_plane(to_image, turn->chroma_across, turn->chroma_down);
}

SG_KERNEL int sg_turn_cuda(const SgTurn *turn, void *stream);

#endif
