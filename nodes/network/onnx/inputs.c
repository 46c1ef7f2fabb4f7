#include "nodes/network/onnx/inputs.h"

#include <string.h>

enum {
    GUESSED_SIDE = 256
};

void sg_wish_for_size(SgTensorType *image, int64_t width, int64_t height)
{
    int64_t *size = image->dims + sg_height_axis(image);
    if (image->rank != 4 || width < 0 || height < 1)
        return;
    size[0] = size[0] < 0 ? height : size[0];
    size[1] = size[1] < 0 && width ? width : size[1];
}

/* RT-DETR multiplies its boxes by this width and height. */
static bool is_size(const SgModel *model, int index)
{
    return !strcmp(model->in.names[index], "orig_target_sizes") && model->in.types[index].rank == 2;
}

/* DETR looks only where this is 1. */
static bool is_mask(const SgModel *model, int index)
{
    return !strcmp(model->in.names[index], "pixel_mask") && model->in.types[index].rank == 3;
}

bool sg_input_is_supplied(const SgModel *model, int index)
{
    const SgItemType item = model->in.types[index].item;
    return index && model->in.types[0].rank == 4 &&
           (is_size(model, index) || is_mask(model, index)) &&
           (item == SG_ITEM_I64 || item == SG_ITEM_I32 || item == SG_ITEM_F32);
}

/* An input's type with no free dimension, to go with that picture. */
static SgTensorType completed(const SgModel *model, int index, const SgTensorType *image)
{
    SgTensorType type = model->in.types[index];
    const int64_t *size = image->dims + sg_height_axis(image);
    sg_wish_for_size(&type, size[1], size[0]);
    for (int i = 0; i < type.rank; i++)
        if (type.dims[i] < 0)
            type.dims[i] = !i                      ? image->dims[0]
                           : is_mask(model, index) ? size[i - 1]
                           : is_size(model, index) ? 2
                                                   : 1;
    return type;
}

SgStatus sg_inputs_guess(const SgModel *model, const SgTensorType *image,
                         SgShape taken[SG_MAX_PORTS], SgError *error)
{
    SgTensorType first = *image;
    sg_wish_for_size(&first, GUESSED_SIDE, GUESSED_SIDE);
    for (int i = 0; i < first.rank; i++)
        if (first.dims[i] < 0)
            first.dims[i] = i && first.rank == 4 ? 3 : 1;
    for (int i = 0; i < model->in.count; i++) {
        const SgTensorType type = i ? completed(model, i, &first) : first;
        SG_TRY(sg_tensor_shape(&taken[i], &type, error));
    }
    return SG_OK;
}

static bool accepts(const SgTensorType *declared, const SgTensorType *given)
{
    bool fits = declared->item == given->item && (!declared->rank || declared->rank == given->rank);
    for (int i = 0; fits && i < declared->rank; i++)
        fits = declared->dims[i] < 0 || declared->dims[i] == given->dims[i];
    return fits;
}

static SgStatus take_wired(const SgModel *model, int index, SgSetup *setup)
{
    SgInferParams *params = setup->params;
    const SgTensorType *declared = &model->in.types[index],
                       *given = sg_tensor_type(setup->in[index]);
    SgTensorType type = *given;
    if ((given->per_row ? given->dims[0] : 0) != params->places)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the model's inputs have to be made from the boxes of one table, or "
                            "else all from whole images");
    type.dims[0] = params->places ? 1 : type.dims[0];
    type.per_row = false;
    if (params->fixed_batch > 1 && type.dims[0] == 1 && declared->dims[0] != 1)
        type.dims[0] = params->fixed_batch;
    if (accepts(declared, &type))
        return sg_tensor_shape(&params->taken[index], &type, setup->error);
    return sg_error_set(setup->error, SG_ERROR_GRAPH,
                        "the model's input \"%s\" takes %s, but gets %s; make the tensor's width, "
                        "height, order, layout and dtype match, or leave them to the model",
                        model->in.names[index], sg_tensor_text(declared).text,
                        sg_tensor_text(given).text);
}

SgStatus sg_inputs_configure(const SgModel *model, SgSetup *setup)
{
    SgInferParams *params = setup->params;
    const SgTensorType *declared = &model->in.types[0];
    const SgTensorType *first = sg_tensor_type(setup->in[0]);
    params->places = first->per_row ? (int)first->dims[0] : 0;
    const bool is_short = declared->rank == 4 && declared->dims[0] > 1 &&
                          declared->dims[0] <= INT32_MAX && (first->per_row || first->dims[0] == 1);
    params->fixed_batch = is_short ? (int)declared->dims[0] : 1;
    for (int i = 0; i < model->in.count; i++) {
        if (setup->in[i]) {
            SG_TRY(take_wired(model, i, setup));
            continue;
        }
        const SgTensorType type = completed(model, i, &params->taken[0].tensor);
        SG_TRY(sg_tensor_shape(&params->taken[i], &type, setup->error));
    }
    return SG_OK;
}

void sg_input_supply(const SgModel *model, const SgShape taken[SG_MAX_PORTS], int index,
                     void *items)
{
    const SgTensorType *image = &taken[0].tensor;
    const int64_t *size = image->dims + sg_height_axis(image);
    const int64_t pair[2] = { is_size(model, index) ? size[1] : 1,
                              is_size(model, index) ? size[0] : 1 };
    const SgItemType item = taken[index].tensor.item;
    const size_t count = sg_shape_bytes(&taken[index]) / (size_t)sg_item_info(item)->bytes;
    for (size_t i = 0; i < count; i++) {
        if (item == SG_ITEM_I64)
            ((int64_t *)items)[i] = pair[i % 2];
        else if (item == SG_ITEM_I32)
            ((int32_t *)items)[i] = (int32_t)pair[i % 2];
        else
            ((float *)items)[i] = (float)pair[i % 2];
    }
}

void sg_input_fill_with_noise(uint8_t *items, size_t bytes, SgItemType item, bool is_wild)
{
    uint32_t state = 1 + is_wild;
    memset(items, 0, bytes);
    for (size_t i = 0; i < bytes / (size_t)sg_item_info(item)->bytes; i++) {
        state = state * 1664525 + 1013904223;
        const float unit = (float)(state >> 8) / (1 << 24);
        if (item == SG_ITEM_F32)
            ((float *)items)[i] = is_wild ? 320 * unit - 64 : unit;
        else if (item == SG_ITEM_F16)
            ((uint16_t *)items)[i] =
                (uint16_t)(is_wild ? (0x5000 + (state >> 16) % 0xc00) | (state >> 16 & 0x8000)
                                   : 0x3000 + (state >> 16) % 0xc00);
        else if (item == SG_ITEM_U8)
            items[i] = (uint8_t)(is_wild ? state >> 24 : 64 + (state >> 25));
    }
}
