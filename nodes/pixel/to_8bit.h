/* Adapters for nodes that take deeper images, but work in 8 bits. They keep the top 8 of the bits
 * that a picture uses. */
#ifndef SG_PIXEL_TO_8BIT_H
#define SG_PIXEL_TO_8BIT_H

#include "nodes/support/nodes.h"

const SgNodeType *sg_gray16_adapter(const void *params);
const SgNodeType *sg_deep_image_adapter(const void *params);

#define NODE_ADAPTS_GRAY16 .adapter = sg_gray16_adapter, .adapted = FORMAT(GRAY16)
#define NODE_ADAPTS_DEEP_IMAGES \
    .adapter = sg_deep_image_adapter, .adapted = FORMAT(GRAY16) | FORMAT(F32) | FORMAT(F32X3)

#endif
