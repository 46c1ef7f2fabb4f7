/* Settles how the tensor node prepares the pixels, between its params and the model's preset. */
#ifndef SG_NETWORK_RECIPE_H
#define SG_NETWORK_RECIPE_H

#include "nodes/network/presets.h"

/* The indexes of these params of the tensor node. */
typedef enum SgRecipeKey {
    SG_KEY_FIT = 2,
    SG_KEY_ALIGN,
    SG_KEY_PAD,
    SG_KEY_ORDER,
    SG_KEY_SCALE,
    SG_KEY_MEAN,
    SG_KEY_STD,
} SgRecipeKey;

extern const char *const sg_fit_names[], *const sg_align_names[], *const sg_order_names[];

/* For configure(): fills in what was not set, and refuses what contradicts the model. `channels`
 * is what that takes, or less than 1. */
SgStatus sg_recipe_settle(SgRecipe *recipe, int64_t channels, const SgSetup *setup);

#endif
