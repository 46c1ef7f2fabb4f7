#include "nodes/codecs/nvjpeg.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <cuda_runtime_api.h>

#include "nodes/support/nodes.h"

/* The part of nvJPEG's interface that is used here. It is the same from CUDA 11 on, and declaring
 * it spares the build a package. */
enum {
    BACKEND_DEFAULT = 0, /* the GPU's JPEG engines, if it has any */
    OUTPUT_GRAY = 2,
    OUTPUT_RGB = 5,
    INTERPOLATE_CHROMA = 1 << 5, /* as libjpeg does */
    MOST_CHANNELS = 4,
};

typedef struct Image {
    uint8_t *channel[MOST_CHANNELS];
    size_t pitch[MOST_CHANNELS];
} Image;

/* Each returns 0 on success. */
typedef struct Calls {
    int (*create)(int backend, void *allocator, void *pinned_allocator, unsigned flags,
                  void **handle);
    int (*destroy)(void *handle);
    int (*state_create)(void *handle, void **state);
    int (*state_destroy)(void *state);
    int (*measure)(void *handle, const uint8_t *data, size_t bytes, int *channels, int *subsampling,
                   int *widths, int *heights);
    int (*decode)(void *handle, void *state, const uint8_t *data, size_t bytes, int output,
                  Image *image, cudaStream_t stream);
} Calls;

/* What one picture needs until the GPU has decoded it. There are as many as have been in flight. */
typedef struct Lane {
    struct Lane *next;
    void *state;
    cudaEvent_t done;
    uint8_t *data;
    size_t capacity;
} Lane;

struct SgNvjpeg {
    Calls call;
    void *handle;
    pthread_mutex_t lock;
    Lane *lanes; /* those that no thread is filling, the oldest first */
};

/* The library is never closed, as it has registered its kernels with the driver. */
static SgStatus load(Calls *call, SgError *error)
{
    const struct {
        const char *name;
        void *pointer;
    } wanted[] = {
        { "nvjpegCreateEx", &call->create },
        { "nvjpegDestroy", &call->destroy },
        { "nvjpegJpegStateCreate", &call->state_create },
        { "nvjpegJpegStateDestroy", &call->state_destroy },
        { "nvjpegGetImageInfo", &call->measure },
        { "nvjpegDecode", &call->decode },
    };
    char name[32];
    snprintf(name, sizeof(name), "libnvjpeg.so.%d", CUDART_VERSION / 1000);
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    for (int i = 0; i < SG_COUNT(wanted); i++) {
        void *symbol = library ? dlsym(library, wanted[i].name) : NULL;
        if (!symbol) {
            sg_error_set(error, SG_ERROR_DEVICE,
                         "decoder: gpu needs nvJPEG: %s; install CUDA's libnvjpeg, or set "
                         "decoder to auto",
                         dlerror());
            return SG_ERROR_DEVICE;
        }
        memcpy(wanted[i].pointer, &symbol, sizeof(symbol));
    }
    return SG_OK;
}

static SgStatus start(SgNvjpeg *decoder, SgError *error)
{
    SG_TRY(load(&decoder->call, error));
    const int failure =
        decoder->call.create(BACKEND_DEFAULT, NULL, NULL, INTERPOLATE_CHROMA, &decoder->handle);
    return failure ? sg_error_set(error, SG_ERROR_DEVICE,
                                  "nvJPEG cannot start (status %d); set decoder to auto", failure)
                   : SG_OK;
}

SgStatus sg_nvjpeg_create(SgNvjpeg **out, SgError *error)
{
    SgNvjpeg *decoder = calloc(1, sizeof(*decoder));
    if (!decoder)
        return sg_no_memory(error);
    const SgStatus status = start(decoder, error);
    if (status) {
        free(decoder);
        return status;
    }
    pthread_mutex_init(&decoder->lock, NULL);
    *out = decoder;
    return SG_OK;
}

static void destroy_lane(const SgNvjpeg *decoder, Lane *lane)
{
    if (lane->state)
        decoder->call.state_destroy(lane->state);
    if (lane->done && cudaEventDestroy(lane->done))
        (void)cudaGetLastError();
    free(lane->data);
    free(lane);
}

void sg_nvjpeg_destroy(SgNvjpeg *decoder)
{
    for (Lane *lane = decoder->lanes, *next; lane; lane = next) {
        next = lane->next;
        destroy_lane(decoder, lane);
    }
    decoder->call.destroy(decoder->handle);
    pthread_mutex_destroy(&decoder->lock);
    free(decoder);
}

/* Returns NULL if there is no memory for another. */
static Lane *take_lane(SgNvjpeg *decoder)
{
    pthread_mutex_lock(&decoder->lock);
    Lane *lane = decoder->lanes;
    if (lane && cudaEventQuery(lane->done) == cudaErrorNotReady)
        lane = NULL;
    if (lane)
        decoder->lanes = lane->next;
    pthread_mutex_unlock(&decoder->lock);
    if (lane || !(lane = calloc(1, sizeof(*lane))))
        return lane;
    if (!decoder->call.state_create(decoder->handle, &lane->state) &&
        !cudaEventCreateWithFlags(&lane->done, cudaEventDisableTiming))
        return lane;
    (void)cudaGetLastError();
    destroy_lane(decoder, lane);
    return NULL;
}

static void give_lane_back(SgNvjpeg *decoder, Lane *lane)
{
    pthread_mutex_lock(&decoder->lock);
    Lane **end = &decoder->lanes;
    while (*end)
        end = &(*end)->next;
    lane->next = NULL;
    *end = lane;
    pthread_mutex_unlock(&decoder->lock);
}

static bool fill_lane(Lane *lane, FILE *file, size_t bytes)
{
    if (bytes > lane->capacity) {
        free(lane->data);
        lane->data = malloc(2 * bytes);
        lane->capacity = lane->data ? 2 * bytes : 0;
    }
    return lane->data && fread(lane->data, 1, bytes, file) == bytes;
}

/* nvJPEG would make pixels of a blanked sector, which libjpeg can tell from a flat picture. Zeros
 * that come before the scan are padding in the metadata. */
static bool may_be_damaged(const uint8_t *data, size_t bytes)
{
    static const uint8_t zeros[128], scan[] = { 0xff, 0xda };
    for (size_t end = bytes; end >= sizeof(zeros); end -= sizeof(zeros))
        if (!memcmp(data + end - sizeof(zeros), zeros, sizeof(zeros)))
            return !memmem(data + end, bytes - end, scan, sizeof(scan));
    return false;
}

/* The file may have changed since its header gave the shape. */
static bool can_decode(const SgNvjpeg *decoder, const Lane *lane, size_t bytes,
                       const SgShape *shape)
{
    int channels, subsampling, widths[MOST_CHANNELS], heights[MOST_CHANNELS];
    return !may_be_damaged(lane->data, bytes) &&
           !decoder->call.measure(decoder->handle, lane->data, bytes, &channels, &subsampling,
                                  widths, heights) &&
           widths[0] == shape->width && heights[0] == shape->height &&
           shape->format == (channels == 1 ? SG_FORMAT_GRAY8 : SG_FORMAT_RGB);
}

/* This call spreads pictures over the engines, and nvJPEG's batches of one do not. */
static bool queue_decoding(const SgNvjpeg *decoder, const Lane *lane, size_t bytes,
                           const SgJob *job)
{
    const SgView *out = job->out[0];
    const int output = out->shape.format == SG_FORMAT_GRAY8 ? OUTPUT_GRAY : OUTPUT_RGB;
    Image image = { { out->data[0] }, { (size_t)out->stride[0] } };
    return !decoder->call.decode(decoder->handle, lane->state, lane->data, bytes, output, &image,
                                 job->stream);
}

SgStatus sg_nvjpeg_decode(SgNvjpeg *decoder, FILE *file, size_t bytes, const SgJob *job,
                          bool *decoded)
{
    Lane *lane = take_lane(decoder);
    if (!lane)
        return sg_error_set(job->error, SG_ERROR_MEMORY, "nvJPEG is out of memory");
    *decoded = fill_lane(lane, file, bytes) &&
               can_decode(decoder, lane, bytes, &job->out[0]->shape) &&
               queue_decoding(decoder, lane, bytes, job);
    const cudaError_t recorded = cudaEventRecord(lane->done, job->stream);
    give_lane_back(decoder, lane);
    return sg_job_check_cuda(job, (int)recorded);
}
