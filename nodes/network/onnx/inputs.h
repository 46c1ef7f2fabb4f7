/* What a model takes beyond a frame's tensors: the rest of a fixed batch, and the
 * inputs that only describe the picture, which the node supplies unless they are wired. */
#ifndef SG_ONNX_INPUTS_H
#define SG_ONNX_INPUTS_H

#include "nodes/network/onnx/model.h"

/* Of a picture's four dimensions, the index of its height, which its width follows. */
static inline int sg_height_axis(const SgTensorType *image)
{
    const int64_t *dims = image->dims;
    return (dims[3] == 1 || dims[3] == 3) && dims[1] != 1 && dims[1] != 3 ? 1 : 2;
}

/* Gives a picture this size where it is free, unless that is 0. */
void sg_wish_for_size(SgTensorType *image, int64_t width, int64_t height);

bool sg_input_is_supplied(const SgModel *model, int index);

/* Sets the params' `fixed_batch` and `taken`, or says why the model cannot take what is wired. */
SgStatus sg_inputs_configure(const SgModel *model, SgSetup *setup);

/* Shapes for a trial, in which `image` is the first. Other free dimensions are guessed. */
SgStatus sg_inputs_guess(const SgModel *model, const SgTensorType *image,
                         SgShape taken[SG_MAX_PORTS], SgError *error);

/* Writes a supplied input into host memory. */
void sg_input_supply(const SgModel *model, const SgShape taken[SG_MAX_PORTS], int index,
                     void *items);

/* Calm noise is between 0 and 1 for floats, and about the middle for bytes. Wild noise reaches far
 * beyond that on both sides. Other items may be indexes, and stay 0. */
void sg_input_fill_with_noise(uint8_t *items, size_t bytes, SgItemType item, bool is_wild);

#endif
