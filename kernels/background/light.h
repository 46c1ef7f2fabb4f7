/* Finds the change of light from a grid of probes, without being misled by those that an object
 * covers. Some probes each propose a plain gain or a plain offset, and the proposal that fits all
 * probes best wins. Least squares over the probes that it fits then refine it.
 *
 * A team of threads shares the probes. Its sums are integers, so their order does not matter. */
#ifndef SG_KERNELS_LIGHT_H
#define SG_KERNELS_LIGHT_H

#include <math.h>

#include "kernels/background/background.h"
#include "kernels/background/team.h"

enum {
    GRID = 32,
    PROBES = GRID * GRID,
    OWN_PROBES = PROBES / TEAM,
    PROPOSALS = 32,
    REFINEMENTS = 3,
    TERMS = 4,    /* the offset, the gain, and the gain's slopes across and down */
    FINE = 16,    /* a miss is counted in these parts of a gray level */
    FITTING = 12, /* a probe that misses by more gray levels is taken for an object */
};

/* A background b now looks like b * (gain + x * gain_per_x + y * gain_per_y) + offset. */
typedef struct Fit {
    float gain, gain_per_x, gain_per_y, offset;
} Fit;

TEAM_FUNCTION float gain_at(Fit light, int x, int y)
{
    return fmaf((float)x, light.gain_per_x, fmaf((float)y, light.gain_per_y, light.gain));
}

TEAM_FUNCTION float clamped(float value, float low, float high)
{
    value = value > low ? value : low;
    return value < high ? value : high;
}

typedef struct Probe {
    int x, y;
    float value, pixel;
} Probe;

/* Each probe has its own column and row, so that none of them follow a line in the scene. */
TEAM_FUNCTION Probe probe_at(const SgBackground *args, int index)
{
    const int across = index % GRID, down = index / GRID;
    const int x = (across * GRID + down * 13 % GRID) * args->image.width / PROBES,
              y = (down * GRID + across * 13 % GRID) * args->image.height / PROBES;
    const Probe probe = { x, y, (float)sg_shorts_at(args->values, y)[x] / SG_LEARNT_UNIT,
                          (float)sg_plane_row(args->image, y)[x] };
    return probe;
}

TEAM_FUNCTION float plausible(float gain)
{
    return clamped(gain, 0.13F, 5);
}

/* The first proposal is that nothing has changed. */
TEAM_FUNCTION Fit proposal(const SgBackground *args, int nth)
{
    const Probe probe = probe_at(args, (nth * GRID + nth * 11 % GRID) % PROBES);
    Fit light = { 1, 0, 0, 0 };
    if (nth % 2)
        light.offset = probe.pixel - probe.value;
    else if (nth && probe.value >= 1)
        light.gain = plausible(probe.pixel / probe.value);
    return light;
}

TEAM_FUNCTION int fine_miss(Probe probe, float gain, float offset)
{
    return (int)((probe.pixel - clamped(fmaf(probe.value, gain, offset), 0, 255)) * FINE);
}

TEAM_FUNCTION Fit best_proposal(const SgBackground *args, const Probe *probes, int member)
{
    TEAM_SHARED Fit lights[PROPOSALS];
    for (int nth = member; nth < PROPOSALS; nth += TEAM)
        lights[nth] = proposal(args, nth);
    team_meet();
    int costs[PROPOSALS] = { 0 };
    UNROLLED
    for (int nth = 0; nth < PROPOSALS; nth++)
        for (int i = 0; i < OWN_PROBES; i++)
            costs[nth] += sg_min(abs(fine_miss(probes[i], lights[nth].gain, lights[nth].offset)),
                                 FITTING * FINE);
    team_sum(costs);
    int best = INT32_MAX;
    UNROLLED
    for (int nth = 0; nth < PROPOSALS; nth++)
        best = sg_min(costs[nth] * PROPOSALS + nth, best);
    return lights[best % PROPOSALS];
}

TEAM_FUNCTION bool is_clipped(float value)
{
    return value <= SG_BACKGROUND_CLIPPED || value >= 255 - SG_BACKGROUND_CLIPPED;
}

/* The normal equations, with a row of TERMS + 1 sums for each term. */
TEAM_FUNCTION void sum_equations(int *sums, const SgBackground *args, const Probe *probes,
                                 Fit light)
{
    const float per_x = 2 / (float)args->image.width, per_y = 2 / (float)args->image.height;
    for (int i = 0; i < OWN_PROBES; i++) {
        const Probe probe = probes[i];
        const int miss = fine_miss(probe, gain_at(light, probe.x, probe.y), light.offset);
        if (abs(miss) > FITTING * FINE || is_clipped(probe.value) || is_clipped(probe.pixel))
            continue;
        const int terms[TERMS + 1] = { 128, (int)probe.value,
                                       (int)(probe.value * fmaf((float)probe.x, per_x, -1)),
                                       (int)(probe.value * fmaf((float)probe.y, per_y, -1)), miss };
        UNROLLED
        for (int cell = 0; cell < TERMS * (TERMS + 1); cell++)
            sums[cell] += terms[cell / (TERMS + 1)] * terms[cell % (TERMS + 1)];
    }
}

TEAM_FUNCTION Fit refined(const SgBackground *args, const Probe *probes, Fit light)
{
    int sums[TERMS * (TERMS + 1)] = { 0 };
    sum_equations(sums, args, probes, light);
    team_sum(sums);

    /* The damping leaves alone what the probes cannot tell, such as the gain of a flat scene. */
    const float damping = 128 * 128;
    float rows[TERMS][TERMS + 1], steps[TERMS];
    UNROLLED
    for (int cell = 0; cell < TERMS * (TERMS + 1); cell++)
        rows[cell / (TERMS + 1)][cell % (TERMS + 1)] =
            (float)sums[cell] + (cell % (TERMS + 2) ? 0 : damping);
    UNROLLED
    for (int pivot = 0; pivot < TERMS; pivot++) {
        const float inverse = 1 / rows[pivot][pivot];
        UNROLLED
        for (int row = 0; row < TERMS; row++) {
            const float factor = row == pivot ? 0 : rows[row][pivot] * inverse;
            UNROLLED
            for (int column = pivot + 1; column <= TERMS; column++)
                rows[row][column] -= factor * rows[pivot][column];
        }
        steps[pivot] = inverse / FINE;
    }
    UNROLLED
    for (int term = 0; term < TERMS; term++)
        steps[term] *= rows[term][TERMS];

    light.offset += 128 * steps[0];
    light.gain += steps[1] - steps[2] - steps[3];
    light.gain_per_x += steps[2] * (2 / (float)args->image.width);
    light.gain_per_y += steps[3] * (2 / (float)args->image.height);
    return light;
}

/* The limits keep the extra gain between -4 and 7 at every pixel. */
TEAM_FUNCTION SgLight in_whole_numbers(Fit fit, int width, int height)
{
    const float unit = SG_GAIN_UNIT * 65536.0F,
                gain = plausible(gain_at(fit, width / 2, height / 2));
    const float most_x = 2.5F / (float)width, most_y = 2.5F / (float)height;
    SgLight light;
    light.gain_per_x = (int32_t)(clamped(fit.gain_per_x, -most_x, most_x) * unit);
    light.gain_per_y = (int32_t)(clamped(fit.gain_per_y, -most_y, most_y) * unit);
    light.gain =
        (int32_t)((gain - 1) * unit) - width / 2 * light.gain_per_x - height / 2 * light.gain_per_y;
    light.offset = (int16_t)floorf(fmaf(clamped(fit.offset, -255, 255), SG_LIGHT_UNIT, 0.5F));
    light.unlike = 0;
    light.per_gain = (int16_t)(SG_GAIN_UNIT / gain);
    return light;
}

/* Every member of the team gets the result. */
TEAM_FUNCTION SgLight find_light(const SgBackground *args, int member)
{
    Probe probes[OWN_PROBES];
    for (int i = 0; i < OWN_PROBES; i++)
        probes[i] = probe_at(args, i * TEAM + member);
    Fit light = best_proposal(args, probes, member);
    for (int round = 0; round < REFINEMENTS; round++)
        light = refined(args, probes, light);
    return in_whole_numbers(light, args->image.width, args->image.height);
}

#endif
