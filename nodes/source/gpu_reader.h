/* Reading a page of an image file into a GPU's memory. nvJPEG decodes plain JPEGs there. Whatever
 * it does not take is decoded on the host and uploaded, and so fails in the same words. */
#ifndef SG_SOURCE_GPU_READER_H
#define SG_SOURCE_GPU_READER_H

#include "nodes/codecs/reader.h"

/* A source's prepare() and release(). */
SgStatus sg_gpu_reader_prepare(SgPreparation *preparation);
void sg_gpu_reader_release(void *prepared);

/* Fills the job's output, on its stream. */
SgStatus sg_gpu_reader_read(SgPage page, const SgJob *job);

#endif
