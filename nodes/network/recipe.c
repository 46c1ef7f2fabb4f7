#include "nodes/network/recipe.h"

#include <math.h>
#include <stdio.h>

#include "nodes/support/nodes.h"

const char *const sg_fit_names[] = { [SG_FIT_STRETCH] = "stretch",
                                     [SG_FIT_LETTERBOX] = "letterbox",
                                     [SG_FIT_CROP] = "crop",
                                     [SG_FIT_HEIGHT] = "height",
                                     NULL };
const char *const sg_align_names[] = {
    [SG_ALIGN_CENTER] = "center", [SG_ALIGN_TOP_LEFT] = "top-left", NULL
};
const char *const sg_order_names[] = {
    [SG_TENSOR_RGB] = "rgb", [SG_TENSOR_BGR] = "bgr", [SG_TENSOR_GRAY] = "gray", NULL
};

static double item_of(SgNumbers numbers, int channel)
{
    return numbers.items[channel % numbers.count];
}

static double normalised(const SgRecipe *recipe, int channel, int pixel)
{
    return (pixel * recipe->scale - item_of(recipe->mean, channel)) / item_of(recipe->std, channel);
}

/* Whether black and white come out the same, give or take two levels. People round 1/255, and
 * write it as a scale or as a std. */
static bool normalise_alike(const SgRecipe *own, const SgRecipe *model)
{
    for (int channel = 0; channel < 3; channel++) {
        const double levels = 2 * model->scale / item_of(model->std, channel);
        for (int pixel = 0; pixel <= 255; pixel += 255)
            if (!(fabs(normalised(own, channel, pixel) - normalised(model, channel, pixel)) <
                  levels))
                return false;
    }
    return true;
}

static SgRecipe recipe_for(const SgTensorType *wish, SgPresetId preset, int64_t channels)
{
    SgRecipe recipe = *sg_presets[preset].recipe;
    /* A model that takes bytes normalises them itself. */
    if (wish->item == SG_ITEM_U8) {
        const SgRecipe *plain = sg_presets[SG_PRESET_YOLOX].recipe;
        recipe.scale = plain->scale, recipe.mean = plain->mean, recipe.std = plain->std;
    }
    if (channels == 1) {
        recipe.order = SG_TENSOR_GRAY;
        recipe.mean.count = recipe.std.count = 1;
    }
    return recipe;
}

static void fill_in(SgRecipe *own, const SgRecipe *model, const SgSetup *setup)
{
    own->fit = sg_is_given(setup, SG_KEY_FIT) ? own->fit : model->fit;
    own->align = sg_is_given(setup, SG_KEY_ALIGN) ? own->align : model->align;
    own->pad = sg_is_given(setup, SG_KEY_PAD) ? own->pad : model->pad;
    own->order = sg_is_given(setup, SG_KEY_ORDER) ? own->order : model->order;
    own->mean = sg_is_given(setup, SG_KEY_MEAN) ? own->mean : model->mean;
    own->std = sg_is_given(setup, SG_KEY_STD) ? own->std : model->std;
    if (sg_is_given(setup, SG_KEY_SCALE))
        return;
    /* A mean or a std that differs from the model's is meant for pixels from 0 to 255. */
    const double unscaled = own->scale;
    own->scale = model->scale;
    if (!normalise_alike(own, model))
        own->scale = unscaled;
}

static SgStatus check_agreement(const SgRecipe *own, const SgRecipe *model, const char *preset,
                                SgError *error)
{
    char takes[100];
    if (!normalise_alike(own, model))
        snprintf(takes, sizeof(takes),
                 "a scale, mean and std that turn black into %.3g and white into %.3g",
                 normalised(model, 0, 0), normalised(model, 0, 255));
    else if (own->order != model->order)
        snprintf(takes, sizeof(takes), "order: %s", sg_order_names[model->order]);
    else if (own->fit != model->fit)
        snprintf(takes, sizeof(takes), "fit: %s", sg_fit_names[model->fit]);
    else if (own->fit != SG_FIT_STRETCH && own->align != model->align)
        snprintf(takes, sizeof(takes), "align: %s", sg_align_names[model->align]);
    else if ((own->fit == SG_FIT_LETTERBOX || own->fit == SG_FIT_HEIGHT) && own->pad != model->pad)
        snprintf(takes, sizeof(takes), "pad: %d", model->pad);
    else
        return SG_OK;
    return sg_error_set(error, SG_ERROR_GRAPH,
                        "the model is of the family %s, which takes %s; leave fit, align, pad, "
                        "order, scale, mean and std to the model",
                        preset, takes);
}

SgStatus sg_recipe_settle(SgRecipe *recipe, int64_t channels, const SgSetup *setup)
{
    const SgTensorType *wish = setup->wish[0];
    const SgPresetId preset = sg_preset_named(wish ? wish->preset : NULL);
    if (channels == 1 && !sg_is_given(setup, SG_KEY_ORDER))
        recipe->order = SG_TENSOR_GRAY;
    if (!wish || !recipe->mean.count || !recipe->std.count)
        return SG_OK;
    if (preset) {
        const SgRecipe model = recipe_for(wish, preset, channels);
        fill_in(recipe, &model, setup);
        return wish->is_assumed ? SG_OK
                                : check_agreement(recipe, &model, wish->preset, setup->error);
    }
    if (wish->is_assumed && wish->item != SG_ITEM_U8 && !sg_is_given(setup, SG_KEY_SCALE) &&
        !sg_is_given(setup, SG_KEY_MEAN) && !sg_is_given(setup, SG_KEY_STD))
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "the model does not say what it is; set the infer node's preset to its "
            "family, such as yolo-nas, rt-detr, rf-detr or detr, or else set the scale, "
            "mean and std that it was trained with");
    return SG_OK;
}
