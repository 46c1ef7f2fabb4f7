/* Which family a node's model is of: by its preset, by its metadata, or else by assumption. */
#ifndef SG_ONNX_FAMILY_H
#define SG_ONNX_FAMILY_H

#include "nodes/network/onnx/model.h"

/* For open(): sets the state's wish. */
SgStatus sg_family_settle(SgInferState *state, const SgInferParams *params, SgError *error);

/* For configure(): refuses a tensor that was made for another family. */
SgStatus sg_family_check_input(const SgInferState *state, const SgTensorType *given,
                               SgError *error);

/* Gives an output's type all that is known of the model. */
void sg_family_describe(const SgInferState *state, SgTensorType *output);

#endif
