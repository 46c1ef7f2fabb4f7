/* What a fit adds up over its points, and the score and the move that follow from that. */
#ifndef SG_KERNELS_LOCATE_SUMS_H
#define SG_KERNELS_LOCATE_SUMS_H

#include "kernels/locate/edges.h"

/* Each term says how far an edge goes along its normal for a move of one pixel, which for the turn
 * and the growth is at the stage's radius. The last says how far it has to go. */
enum {
    TERM_X,
    TERM_Y,
    TERM_TURN,
    TERM_GROWTH,
    TERM_OFFSET,
    TERMS,
};

/* All factors are in 1024ths. */
enum {
    SUM_UNIT = 1024,
    SUM_PRODUCTS = 0, /* of each term with itself and with each later one, by the point's weight */
    SUM_SEEN =
        TERMS * (TERMS + 1) / 2, /* the normal's xx, xy and yy, by what it adds to the score */
    SUM_ALL = SUM_SEEN + 3,      /* the same, by what it could add */
    SUM_GAINS = SUM_ALL + 3,     /* the roots of the gains, by what each adds to the score */
    SUMS,
};

TEAMWORK int64_t in_units(float value)
{
    return (int)(value * SUM_UNIT);
}

TEAMWORK void add_normal(int64_t sums[3], SgPoint normal, float share)
{
    const int64_t x = in_units(normal.x), y = in_units(normal.y), weight = in_units(share);
    sums[0] += weight * x * x, sums[1] += weight * x * y, sums[2] += weight * y * y;
}

TEAMWORK void add_products(int64_t sums[SUMS], const float terms[TERMS], float weight)
{
    for (int i = 0, sum = SUM_PRODUCTS; i < TERMS; i++)
        for (int j = i; j < TERMS; j++)
            sums[sum++] += in_units(weight) * in_units(terms[i]) * in_units(terms[j]);
}

TEAMWORK float share_seen(const int64_t sums[SUMS])
{
    return (float)(sums[SUM_SEEN] + sums[SUM_SEEN + 2]) /
           (float)(sums[SUM_ALL] + sums[SUM_ALL + 2]);
}

TEAMWORK float gain_of(const int64_t sums[SUMS])
{
    const float root =
        (float)sums[SUM_GAINS] / (float)(sums[SUM_SEEN] + sums[SUM_SEEN + 2]) * SUM_UNIT;
    return root * root;
}

/* The share of the points that were seen. Two long lines are most of a bar, but do not say where it
 * ends, so the score falls if those across any one direction are all but missing. */
TEAMWORK float score_of(const int64_t sums[SUMS])
{
    const float unit = 1 / (float)(sums[SUM_ALL] + sums[SUM_ALL + 2]), spare = 0.003F;
    const float a = (float)sums[SUM_ALL] * unit + spare, b = (float)sums[SUM_ALL + 1] * unit,
                c = (float)sums[SUM_ALL + 2] * unit + spare;
    const float p = (float)sums[SUM_SEEN] * unit + spare, q = (float)sums[SUM_SEEN + 1] * unit,
                r = (float)sums[SUM_SEEN + 2] * unit + spare;
    /* The lesser root of det(seen - least * all). */
    const float det = a * c - b * b, mean = (a * r + c * p - 2 * b * q) / (2 * det);
    const float least = mean - sqrtf(sg_within(mean * mean - (p * r - q * q) / det, 0, 1));
    return sg_within(3 * least, 0, share_seen(sums));
}

/* In pixels. In the offset's place is the root mean square of the offsets before the move. */
typedef struct Move {
    float by[TERMS];
} Move;

/* Damping holds still what the edges leave open, such as a disc's angle. The part has `grown` by so
 * many pixels, and may by `most`. It grows only on clear evidence, since one more unknown makes the
 * others less certain. */
TEAMWORK Move least_squares(const int64_t sums[SUMS], float grown, float most)
{
    const float unit = 1 / (float)(sums[SUM_PRODUCTS] + sums[SUM_PRODUCTS + TERMS] + 1);
    float rows[TERMS][TERMS];
    for (int i = 0, sum = SUM_PRODUCTS; i < TERMS; i++)
        for (int j = i; j < TERMS; j++)
            rows[i][j] = (float)sums[sum++] * unit + (i == j && i < TERM_OFFSET ? 1e-3F : 0);
    Move move = { { 0, 0, 0, 0, sqrtf(rows[TERM_OFFSET][TERM_OFFSET]) } };
    for (int i = 0; i < TERM_GROWTH; i++)
        for (int j = i + 1; j < TERM_OFFSET; j++)
            for (int k = j; k < TERMS; k++)
                rows[j][k] -= rows[i][j] / rows[i][i] * rows[i][k];
    const float certainty = rows[TERM_GROWTH][TERM_GROWTH],
                growth = grown + rows[TERM_GROWTH][TERM_OFFSET] / certainty;
    move.by[TERM_GROWTH] =
        (certainty * growth * growth > 0.02F ? sg_within(growth, -most, most) : 0) - grown;
    for (int i = TERM_TURN; i >= 0; i--) {
        float rest = rows[i][TERM_OFFSET];
        for (int j = i + 1; j < TERM_OFFSET; j++)
            rest -= rows[i][j] * move.by[j];
        move.by[i] = sg_within(rest / rows[i][i], -2, 2);
    }
    return move;
}

#endif
