/* GStreamer's CUDAMemory, for the elements and the video module. A context is a CUcontext. Without
 * libgstcuda, no buffer is in such memory. */
#ifndef SG_VIDEO_CUDA_MEMORY_H
#define SG_VIDEO_CUDA_MEMORY_H

#include "nodes/video/formats.h"

#define SG_CUDA_FEATURE "memory:CUDAMemory"

/* Has a pipeline's elements work in `context`. Returns false if they cannot. */
bool sg_cuda_memory_share_context(GstElement *pipeline, void *context, int gpu);

/* The flag that maps this buffer in `context`, or 0 if it is not there. */
GstMapFlags sg_cuda_memory_map_flag(GstBuffer *buffer, void *context);

#endif
