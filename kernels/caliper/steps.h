/* Fits blurred steps on a sloping ground to the profile around an edge, by Gauss and Newton's
 * method. The edge's neighbours are fitted with it, since the blur of a narrow bar would otherwise
 * push its edges apart. */
#ifndef SG_KERNELS_CALIPER_STEPS_H
#define SG_KERNELS_CALIPER_STEPS_H

#include "kernels/caliper/profile.h"

enum {
    MOST_STEPS = 3,
    MOST_REACH = 128, /* samples to either side of the edge */
    ROUNDS = 12,
};

/* The unknowns. Each step has a height and a place, and the first is the edge itself. After the
 * steps may come a kink, by which the ground tilts more on one side of the edge. */
enum {
    GROUND,
    TILT,
    BLUR,
    HEIGHT,
    PLACE,
    MOST_UNKNOWNS = HEIGHT + 2 * MOST_STEPS + 1,
};

/* What a team shares. Each row has a term for each unknown, and then what is left to explain. */
typedef struct StepFit {
    float unknowns[MOST_UNKNOWNS];
    float rows[2 * MOST_REACH + 1][MOST_UNKNOWNS + 1];
    double equations[MOST_UNKNOWNS + 1][MOST_UNKNOWNS + 1];
} StepFit;

/* The step is a logistic curve that is within 0.0002 of the normal distribution's. */
TEAMWORK void fill_row(float *row, const float *unknowns, int count, float place, float level)
{
    row[GROUND] = 1, row[TILT] = place, row[BLUR] = 0;
    row[count] = level - unknowns[GROUND] - unknowns[TILT] * place;
    ROLLED
    for (int i = 0; PLACE + i < count; i += 2) {
        const float x =
            (float)held_within((double)((place - unknowns[PLACE + i]) / unknowns[BLUR]), -6, 6);
        const float step = sg_sigmoid(x * (1.5976F + 0.070566F * x * x)),
                    slope = step * (1 - step) * (1.5976F + 0.211698F * x * x) *
                            unknowns[HEIGHT + i] / unknowns[BLUR];
        row[HEIGHT + i] = step;
        row[PLACE + i] = -slope;
        row[BLUR] -= slope * x;
        row[count] -= unknowns[HEIGHT + i] * step;
    }
    if ((count - HEIGHT) % 2) {
        row[count - 1] = row[HEIGHT] * (place - unknowns[PLACE]);
        row[count] -= unknowns[count - 1] * row[count - 1];
    }
}

/* A little more blur gives a sharp edge, too, the shape of the curve. */
TEAMWORK float softened(const Profile *profile, int i)
{
    float sum = 0;
    for (int step = 0, weight = 1; step <= 6; weight = weight * (6 - step) / (step + 1), step++)
        sum += (float)weight * level_near(profile, i + step - 3);
    return sum / 64;
}

/* Solves the equations, and moves the unknowns by no more than the curve's slopes can vouch for. */
TEAMWORK void improve(StepFit *fit, int count)
{
    ROLLED
    for (int i = 0; i < count; i++) {
        double *pivot = fit->equations[i];
        ROLLED
        for (int j = 0; j < count; j++) {
            const double factor = j == i ? 0 : fit->equations[j][i] / pivot[i];
            ROLLED
            for (int k = i + 1; k <= count; k++)
                fit->equations[j][k] -= factor * pivot[k];
        }
    }
    const double blur = (double)fit->unknowns[BLUR];
    ROLLED
    for (int i = 0; i < count; i++) {
        const double limit = i == BLUR                            ? blur / 3
                             : i >= PLACE && (i - PLACE) % 2 == 0 ? blur / 2
                                                                  : 1e15;
        fit->unknowns[i] +=
            (float)held_within(fit->equations[i][count] / fit->equations[i][i], -limit, limit);
    }
    fit->unknowns[BLUR] = (float)held_within((double)fit->unknowns[BLUR], 0.5, 2 * WIDEST_BLUR);
}

/* Fits the samples from `first` to `last`, with places that count from the edge's. Returns the sum
 * of the squares that are left. */
TEAMWORK_APART float fit_steps(StepFit *fit, const Profile *profile, int edge, int first, int last,
                               int count)
{
    for (int round = 0; round < ROUNDS; round++) {
        team_wait();
        const float before = fit->unknowns[PLACE];
        ROLLED
        TEAM_FOR (i, last - first + 1)
            fill_row(fit->rows[i], fit->unknowns, count, (float)(first + i - edge),
                     softened(profile, first + i));
        team_wait();
        ROLLED
        TEAM_FOR (entry, (count + 1) * (count + 1)) {
            const int j = entry % (count + 1), k = entry / (count + 1);
            double sum = 0;
            for (int i = 0; i <= last - first; i++)
                sum += (double)fit->rows[i][j] * (double)fit->rows[i][k];
            fit->equations[j][k] = j == k ? sum * (1 + 1e-5) + 1e-30 : sum;
        }
        team_wait();
        if (TEAM_RANK == 0)
            improve(fit, count);
        team_wait();
        if (round > 1 && fabsf(fit->unknowns[PLACE] - before) < 0.001F)
            break;
    }
    return (float)fit->equations[count][count];
}

/* Uneven light tilts the bright side of an edge more than the dark one. Allowing for that lets in
 * more noise, so it counts only as far as it explains more than noise could. */
TEAMWORK float fit_place(StepFit *fit, const Profile *profile, int edge, const int ends[2],
                         int n_steps)
{
    float places[2], left[2];
    ROLLED
    for (int kinks = 0; kinks < 2; kinks++) {
        left[kinks] = fit_steps(fit, profile, edge, ends[0], ends[1], HEIGHT + 2 * n_steps + kinks);
        places[kinks] = fit->unknowns[PLACE];
    }
    const float explained =
        (left[0] - left[1]) / (SG_CALIPER_DENSITY * profile->noise * profile->noise + 1e-30F);
    return explained > 12 ? places[1] + (places[0] - places[1]) * 12 / explained : places[0];
}

/* Returns the edge's distance along the line. */
TEAMWORK double measure_edge(StepFit *fit, const Profile *profile, int edge)
{
    const SgCaliperSample *samples = profile->samples;
    const float blur = samples[edge].blur, least_height = fabsf(samples[edge].height) / 10;
    const int reach = sg_min((int)(4 * blur) + 4 * SG_CALIPER_DENSITY, MOST_REACH);
    int steps[MOST_STEPS] = { edge }, n_steps = 1, ends[2];
    ROLLED
    for (int side = 0; side < 2; side++) {
        const int way = 2 * side - 1, beyond = sg_clamp(edge + 2 * way * reach, -1, profile->count);
        const int near = next_edge(profile, edge + way, beyond, way, least_height);
        const int far = near < 0 ? -1 : next_edge(profile, near + way, beyond, way, least_height);
        /* It stops half way to the first edge that it leaves out. */
        const bool joins = near >= 0 && abs(near - edge) < reach + (int)blur;
        const int left_out = joins ? far : near, outermost = joins ? near : edge;
        const int end = left_out < 0 ? outermost + way * reach : (outermost + left_out) / 2;
        ends[side] =
            sg_clamp(edge + sg_clamp(end - edge, -MOST_REACH, MOST_REACH), 0, profile->count - 1);
        if (joins)
            steps[n_steps++] = near;
    }
    team_wait();
    if (TEAM_RANK == 0) {
        fit->unknowns[GROUND] = samples[ends[0]].level, fit->unknowns[TILT] = 0,
        fit->unknowns[BLUR] = blur;
        fit->unknowns[HEIGHT + 2 * n_steps] = 0;
        for (int i = 0; i < n_steps; i++) {
            fit->unknowns[HEIGHT + 2 * i] = samples[steps[i]].height;
            fit->unknowns[PLACE + 2 * i] = (float)(steps[i] - edge);
        }
    }
    float place = fit_place(fit, profile, edge, ends, n_steps);
    /* Where steps do not describe the profile, its steepest place has to do. */
    if (!(fabsf(place) < blur + SG_CALIPER_DENSITY &&
          fit->unknowns[HEIGHT] / samples[edge].height > 0)) {
        const float before = samples[edge - 1].slope, after = samples[edge + 1].slope;
        place = (after - before) /
                (2 * ((samples[edge].slope - before) + (samples[edge].slope - after)));
    }
    return profile->start + (edge + (double)place) / SG_CALIPER_DENSITY;
}

/* A fifth of the tallest edge, and more than the grain of a plain surface. */
TEAMWORK float choose_contrast(const SgCaliper *caliper, const Profile *profile, float tallest)
{
    float brightest = 0;
    ROLLED
    TEAM_FOR (i, profile->count)
        if (fabsf(profile->samples[i].level) > brightest)
            brightest = fabsf(profile->samples[i].level);
    const float grain = caliper->sample == SG_SAMPLE_U8 ? 8 : greatest(brightest) / 100;
    return tallest / 5 > grain ? tallest / 5 : grain;
}

TEAMWORK SgCaliperResult measure(const SgCaliper *caliper, StepFit *fit)
{
    const SgCaliperResult nothing = { 0, 0, 0, 0 };
    SgAffine map = { 1, 0, 0, 0, 1, 0 };
    if (caliper->poses.table && !sg_first_pose(&caliper->poses, &map))
        return nothing;
    Profile profile = take_profile(caliper, map);
    profile.noise = noise_of(&profile);
    const float tallest = mark_edges(&profile);
    const float contrast = caliper->min_contrast > 0 ? caliper->min_contrast
                                                     : choose_contrast(caliper, &profile, tallest);
    if (tallest <= contrast)
        return nothing;
    double places[2];
    ROLLED
    for (int side = 0; side < 2; side++) {
        const int from = side ? profile.end - 1 : profile.first,
                  end = side ? profile.first - 1 : profile.end;
        places[side] =
            measure_edge(fit, &profile, next_edge(&profile, from, end, 1 - 2 * side, contrast));
    }
    const SgCaliperResult result = { 1, (float)places[0], (float)places[1],
                                     (float)(places[1] - places[0]) };
    return result;
}

#endif
