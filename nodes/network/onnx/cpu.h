/* Models on the CPU. A lone frame's tensors are used where they lie, and those of a batch are
 * copied to and from the room that its share has. */
#ifndef SG_ONNX_CPU_H
#define SG_ONNX_CPU_H

#include "nodes/network/onnx/share.h"

/* What a lone frame needs, once the params' `taken` is set. */
size_t sg_cpu_scratch_bytes(const SgModel *model, const SgSetup *setup);

SgStatus sg_cpu_equip(SgShare *share, SgNode *node, SgError *error);
SgStatus sg_cpu_run(const SgJob *job);

#endif
