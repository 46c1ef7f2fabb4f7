#include "nodes/network/onnx/family.h"

#include "nodes/network/onnx/call.h"
#include "nodes/network/onnx/inputs.h"

enum {
    COCO_IDS = 91
};

/* The DETRs number COCO's classes as its annotations do: from 1, and with gaps. */
static const char coco_by_id[] =
    "\nperson\nbicycle\ncar\nmotorcycle\nairplane\nbus\ntrain\ntruck\nboat\ntraffic light\n"
    "fire hydrant\n\nstop sign\nparking meter\nbench\nbird\ncat\ndog\nhorse\nsheep\ncow\nelephant\n"
    "bear\nzebra\ngiraffe\n\nbackpack\numbrella\n\n\nhandbag\ntie\nsuitcase\nfrisbee\nskis\n"
    "snowboard\nsports ball\nkite\nbaseball bat\nbaseball glove\nskateboard\nsurfboard\n"
    "tennis racket\nbottle\n\nwine glass\ncup\nfork\nknife\nspoon\nbowl\nbanana\napple\nsandwich\n"
    "orange\nbroccoli\ncarrot\nhot dog\npizza\ndonut\ncake\nchair\ncouch\npotted plant\nbed\n\n"
    "dining table\n\n\ntoilet\n\ntv\nlaptop\nmouse\nremote\nkeyboard\ncell phone\nmicrowave\noven\n"
    "toaster\nsink\nrefrigerator\n\nbook\nclock\nvase\nscissors\nteddy bear\nhair "
    "drier\ntoothbrush";

/* A model that fails here has no look. Its first frame will say why. */
static SgLook look_as(SgModel *model, SgPresetId preset)
{
    SgTensorType image = model->wishes[0];
    SgProbe probe;
    sg_wish_for_size(&image, sg_presets[preset].width, sg_presets[preset].height);
    return sg_model_try(model, &image, &probe, NULL) ? SG_LOOK_OTHER : probe.look;
}

static void follow_preset(SgTensorType *wish, SgModel *model, SgPresetId id)
{
    const SgPreset *preset = &sg_presets[id];
    const SgTensorType *scores = sg_model_output_for(model, "scores"),
                       *first = &model->out.types[0];
    SgDetectLayout layout = preset->layout;
    wish->preset = sg_preset_names[id];
    wish->scores = preset->scores;
    if (layout && sg_model_output_for(model, "classes"))
        layout = SG_LAYOUT_ROWS;
    else if (id == SG_PRESET_YOLOX && look_as(model, id) == SG_LOOK_DECODED_YOLOX)
        layout = SG_LAYOUT_YOLOV5;
    else if ((id == SG_PRESET_IMAGENET && look_as(model, id) == SG_LOOK_PROBABILITIES) ||
             (id == SG_PRESET_RT_DETR && !scores && first->dims[2] <= 6 &&
              look_as(model, id) == SG_LOOK_TWO_SCORES))
        wish->scores = SG_SCORES_PROBABILITIES;
    if (layout && !wish->layout)
        wish->layout = sg_detect_layout_names[layout];
    if (layout == SG_LAYOUT_DETR && !*wish->labels && scores && scores->rank == 3 &&
        scores->dims[2] == COCO_IDS + (preset->scores == SG_SCORES_FOR_SOFTMAX))
        wish->labels = coco_by_id;
    if (!wish->is_assumed || id == SG_PRESET_YOLOX)
        sg_wish_for_size(wish, preset->width, preset->height);
}

/* Only YOLOX shows what it is. Another detector gets the likeliest input, in case its layout is
 * set by hand. Those with several outputs differ too much for that, but for RT-DETR. */
static void assume_yolo(SgTensorType *wish, SgModel *model)
{
    const SgDetectLayout stated = sg_layout_named(model->layout);
    if (sg_model_output_for(model, "scores")) {
        if (model->in.count == 2 && sg_input_is_supplied(model, 1) &&
            sg_model_output_for(model, "classes"))
            wish->preset = sg_preset_names[SG_PRESET_RT_DETR];
        return;
    }
    const SgLook look =
        stated || model->out.count > 1 ? SG_LOOK_OTHER : look_as(model, SG_PRESET_YOLOX);
    if (look == SG_LOOK_YOLOX || stated == SG_LAYOUT_YOLOX)
        follow_preset(wish, model, SG_PRESET_YOLOX);
    else
        wish->preset = sg_preset_names[look == SG_LOOK_DECODED_YOLOX ? SG_PRESET_YOLOX
                                       : stated == SG_LAYOUT_DETR    ? SG_PRESET_RT_DETR
                                                                     : SG_PRESET_YOLOV8];
}

/* Any YOLO may have been exported with its suppression. */
static bool agrees_with_metadata(SgPresetId preset, const SgModel *model)
{
    return !preset || !model->preset || preset == model->preset ||
           (model->preset == SG_PRESET_YOLOV10 &&
            sg_presets[preset].recipe == sg_presets[model->preset].recipe);
}

SgStatus sg_family_settle(SgInferState *state, const SgInferParams *params, SgError *error)
{
    SgModel *model = state->model;
    SgTensorType *wish = &state->wish;
    const SgPresetId known = model->preset ? model->preset : params->preset;
    if (!agrees_with_metadata(params->preset, model))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "preset is %s, but the model's metadata says %s; leave it to the model",
                            sg_preset_names[params->preset], sg_preset_names[model->preset]);
    *wish = model->wishes[0];
    wish->layout = model->layout;
    wish->labels = model->labels;
    wish->extras = model->extras;
    wish->is_assumed = !known && params->assume;
    if (known || params->assume == SG_ASSUME_IMAGENET)
        follow_preset(wish, model, known ? known : SG_PRESET_IMAGENET);
    else if (params->assume == SG_ASSUME_YOLO)
        assume_yolo(wish, model);
    return SG_OK;
}

SgStatus sg_family_check_input(const SgInferState *state, const SgTensorType *given, SgError *error)
{
    const SgPresetId own = sg_preset_named(state->wish.preset),
                     other = sg_preset_named(given->preset);
    if (!own || !other || sg_presets[own].recipe == sg_presets[other].recipe)
        return SG_OK;
    return sg_error_set(error, SG_ERROR_GRAPH,
                        "the model is of the family %s, but its input was made for one of %s; give "
                        "each model a tensor node of its own",
                        state->wish.preset, given->preset);
}

void sg_family_describe(const SgInferState *state, SgTensorType *output)
{
    output->layout = state->wish.layout;
    output->labels = state->wish.labels;
    output->is_assumed = state->wish.is_assumed && !state->model->layout;
    output->scores = state->wish.scores;
    output->extras = state->wish.extras;
}
