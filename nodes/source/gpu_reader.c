#include "nodes/source/gpu_reader.h"

#include <stdlib.h>

#include <cuda_runtime_api.h>

#include "nodes/codecs/nvjpeg.h"

SgStatus sg_gpu_reader_prepare(SgPreparation *preparation)
{
    SgNvjpeg *decoder = preparation->earlier;
    if (preparation->device.kind == SG_DEVICE_CUDA && !decoder)
        SG_TRY(sg_nvjpeg_create(&decoder, preparation->error));
    preparation->prepared = decoder;
    return SG_OK;
}

void sg_gpu_reader_release(void *prepared)
{
    sg_nvjpeg_destroy(prepared);
}

static SgStatus decode_on_gpu(SgPage page, const SgJob *job, bool *decoded)
{
    FILE *file = page.plain_jpeg_bytes ? sg_page_open(&page) : NULL;
    if (!file)
        return SG_OK;
    const SgStatus status =
        fseeko(file, (off_t)page.place, SEEK_SET)
            ? SG_OK
            : sg_nvjpeg_decode(job->prepared, file, page.plain_jpeg_bytes, job, decoded);
    fclose(file);
    return status;
}

static SgStatus upload(const SgView *host, int rows, const SgJob *job)
{
    const SgView *out = job->out[0];
    const size_t row_bytes = (size_t)host->stride[0];
    SG_TRY(sg_job_check_cuda(
        job, (int)cudaMemcpy2DAsync(out->data[0], (size_t)out->stride[0], host->data[0], row_bytes,
                                    row_bytes, (size_t)rows, cudaMemcpyHostToDevice, job->stream)));
    return sg_job_check_cuda(job, (int)cudaStreamSynchronize(job->stream));
}

/* An image file's picture has one plane. */
static SgStatus decode_on_host(SgPage page, const SgJob *job)
{
    SgView host = { .shape = job->out[0]->shape };
    size_t row_bytes;
    int rows;
    sg_shape_plane(&host.shape, 0, &row_bytes, &rows);
    host.stride[0] = (ptrdiff_t)row_bytes;
    if (!(host.data[0] = malloc(row_bytes * (size_t)rows)))
        return sg_no_memory(job->error);
    SgStatus status = sg_image_file_read(page, &(SgImageFacts){ 0 }, &host, job->error);
    if (!status)
        status = upload(&host, rows, job);
    free(host.data[0]);
    return status;
}

SgStatus sg_gpu_reader_read(SgPage page, const SgJob *job)
{
    bool decoded = false;
    SG_TRY(decode_on_gpu(page, job, &decoded));
    return decoded ? SG_OK : decode_on_host(page, job);
}
