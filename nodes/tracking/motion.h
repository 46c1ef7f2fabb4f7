/* A Kalman filter for a box whose centre and size change at a steady rate.
 *
 * All noise is in proportion to the box's size, so one covariance, in units of that size, serves
 * all four numbers. Time counts in ticks, for which ByteTrack's noise levels are stated. */
#ifndef SG_TRACKING_MOTION_H
#define SG_TRACKING_MOTION_H

#include "nodes/support/boxes.h"

#define SG_TICKS_PER_SECOND 30.0
#define SG_POSITION_NOISE (1.0 / (20 * 20))
#define SG_SPEED_NOISE (1.0 / (160 * 160))
/* Of a change of speed in a tick, as a share of that speed. It matters only for what is fast. */
#define SG_BRAKING_NOISE (1.0 / (30 * 30))

typedef struct SgMotion {
    double value[4], speed[4]; /* of the centre's x and y, the width and the height */
    double last_size[2];       /* as seen, so never 0 */
    double value_variance, covariance, speed_variance;
} SgMotion;

static inline SgMotion sg_motion_start(SgBox box)
{
    return (SgMotion){
        .value = { box.x + box.width / 2, box.y + box.height / 2, box.width, box.height },
        .last_size = { box.width, box.height },
        .value_variance = 2 * 2 * SG_POSITION_NOISE,
        .speed_variance = 10 * 10 * SG_SPEED_NOISE,
    };
}

/* In sizes a tick. */
static inline double sg_motion_squared_speed(const SgMotion *motion)
{
    const double across = motion->speed[0] / motion->last_size[0],
                 down = motion->speed[1] / motion->last_size[1];
    return across * across + down * down;
}

/* A box that is out of sight keeps its size, which would otherwise shrink to nothing. */
static inline void sg_motion_predict(SgMotion *motion, double seconds, bool in_sight)
{
    const double ticks = seconds * SG_TICKS_PER_SECOND,
                 added =
                     (SG_SPEED_NOISE + SG_BRAKING_NOISE * sg_motion_squared_speed(motion)) * ticks;
    for (int i = 0; i < (in_sight ? 4 : 2); i++)
        motion->value[i] += motion->speed[i] * ticks;
    motion->value_variance += ticks * (2 * motion->covariance + SG_POSITION_NOISE +
                                       ticks * (motion->speed_variance + added / 3));
    motion->covariance += ticks * (motion->speed_variance + added / 2);
    motion->speed_variance += added;
}

static inline void sg_motion_correct(SgMotion *motion, SgBox seen)
{
    const SgMotion measured = sg_motion_start(seen);
    const double total = motion->value_variance + SG_POSITION_NOISE;
    const double value_gain = motion->value_variance / total,
                 speed_gain = motion->covariance / total;
    for (int i = 0; i < 4; i++) {
        const double surprise = measured.value[i] - motion->value[i];
        motion->value[i] += value_gain * surprise;
        motion->speed[i] += speed_gain * surprise;
    }
    memcpy(motion->last_size, measured.last_size, sizeof(motion->last_size));
    motion->speed_variance -= speed_gain * motion->covariance;
    motion->covariance *= 1 - value_gain;
    motion->value_variance *= 1 - value_gain;
}

/* Makes ready for a second box, which may show a speed far above the usual. */
static inline SgMotion sg_motion_start_towards(SgBox first, SgBox second, double seconds)
{
    const double ticks = seconds * SG_TICKS_PER_SECOND;
    SgMotion motion = sg_motion_start(first), step = sg_motion_start(second);
    for (int i = 0; i < 2 && ticks > 0; i++)
        step.speed[i] = (step.value[i] - motion.value[i]) / ticks;
    motion.speed_variance += sg_motion_squared_speed(&step);
    sg_motion_predict(&motion, seconds, true);
    return motion;
}

static inline SgBox sg_motion_box(const SgMotion *motion)
{
    const double *value = motion->value;
    return (SgBox){ value[0] - value[2] / 2, value[1] - value[3] / 2, value[2], value[3] };
}

#endif
