/* Pixels and colour conversions as the terms of a formula. They give the bytes of the functions in
 * kernels/convert/colour.h. */
#ifndef SG_SUPPORT_COLOUR_TERMS_H
#define SG_SUPPORT_COLOUR_TERMS_H

#include "kernels/convert/convert.h"
#include "nodes/support/nodes.h"

/* The channels in the order of their model. Gray fills the first three, and the fourth is alpha. */
typedef struct SgColourTerms {
    SgTerm of[4];
} SgColourTerms;

/* A pixel of an input, where YUV has become RGB, and a missing alpha is opaque. */
SgColourTerms sg_sample_colour(SgFormula *formula, int input, const SgShape *shape, int dx, int dy);

/* What the convert kernels make of the first input, with these `args`, whose planes are not used.
 * It stores nothing for a conversion to YUV or from Lab, which have no formula. */
void sg_describe_conversion(SgFormula *formula, const SgShape *from, const SgShape *to,
                            const SgConvert *args);

#endif
