/* NVIDIA's JPEG decoder, which is loaded when it is first needed. All of these need the GPU's
 * context to be current. */
#ifndef SG_CODECS_NVJPEG_H
#define SG_CODECS_NVJPEG_H

#include <stdio.h>

#include <streamgraph/node.h>

typedef struct SgNvjpeg SgNvjpeg;

SgStatus sg_nvjpeg_create(SgNvjpeg **decoder, SgError *error);
void sg_nvjpeg_destroy(SgNvjpeg *decoder);

/* Queues the decoding of the file's next `bytes` into the job's output, which is gray8 or rgb. A
 * picture that it cannot take is no error, and leaves `decoded` false. Several threads may be in
 * here at once. */
SgStatus sg_nvjpeg_decode(SgNvjpeg *decoder, FILE *file, size_t bytes, const SgJob *job,
                          bool *decoded);

#endif
