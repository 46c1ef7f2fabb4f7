/* Mapping an NVMM buffer gives a description of a surface, and not its pixels. CUDA reaches those
 * through an EGL image. That is slow to set up, so it lasts as long as the buffer's memory, which a
 * pool uses again and again. */
#include <cudaEGL.h>
#include <nvbufsurface.h>

#include "nodes/video/nvmm.h"

typedef struct Registration {
    NvBufSurface surface; /* a copy, since the description is only there while it is mapped */
    NvBufSurfaceParams params;
    void *asked_context;
    GstObject *owner;
    CUdevice device;
    CUcontext primary, context;
    bool has_image;
    CUgraphicsResource resource;
    CUeglFrame frame;
} Registration;

static void unregister(gpointer data)
{
    Registration *registration = data;
    CUcontext ours;
    if (registration->resource && !cuCtxPushCurrent(registration->context)) {
        cuGraphicsUnregisterResource(registration->resource);
        cuCtxPopCurrent(&ours);
    }
    if (registration->has_image)
        NvBufSurfaceUnMapEglImage(&registration->surface, 0);
    if (registration->primary)
        cuDevicePrimaryCtxRelease(registration->device);
    gst_clear_object(&registration->owner);
    g_free(registration);
}

static CUresult register_image(Registration *registration)
{
    CUresult result = cuGraphicsEGLRegisterImage(&registration->resource,
                                                 registration->params.mappedAddr.eglImage,
                                                 CU_GRAPHICS_MAP_RESOURCE_FLAGS_READ_ONLY);
    if (!result)
        result =
            cuGraphicsResourceGetMappedEglFrame(&registration->frame, registration->resource, 0, 0);
    return result;
}

/* The primary context is retained, as a pool may outlive the run that read from it. */
static SgStatus fill(Registration *registration, int gpu, SgError *error)
{
    CUcontext ours;
    registration->has_image = !NvBufSurfaceMapEglImage(&registration->surface, 0);
    if (!registration->has_image)
        return sg_error_set(error, SG_ERROR_DEVICE, "an NVMM surface gives no EGL image");
    CUresult result = cuDeviceGet(&registration->device, gpu);
    if (!result)
        result = cuDevicePrimaryCtxRetain(&registration->primary, registration->device);
    registration->context =
        registration->asked_context ? registration->asked_context : registration->primary;
    if (!result && !(result = cuCtxPushCurrent(registration->context))) {
        result = register_image(registration);
        const CUresult popped = cuCtxPopCurrent(&ours);
        result = result ? result : popped;
    }
    if (result || registration->frame.frameType != CU_EGL_FRAME_TYPE_PITCH)
        return sg_error_set(error, SG_ERROR_DEVICE, "CUDA cannot read an NVMM surface (error %d)",
                            (int)result);
    return SG_OK;
}

/* Returns NULL after setting `error`. */
static const Registration *find_or_register(GstMiniObject *memory, const NvBufSurface *surface,
                                            const SgNvmmReader *reader, SgError *error)
{
    const GQuark key = g_quark_from_static_string("streamgraph-nvmm");
    Registration *registration = gst_mini_object_get_qdata(memory, key);
    if (registration && registration->params.bufferDesc == surface->surfaceList->bufferDesc) {
        if (registration->context == (reader->context ? reader->context : registration->primary))
            return registration;
        sg_error_set(error, SG_ERROR_DEVICE, "an NVMM surface is in use in another CUDA context");
        return NULL;
    }
    gst_mini_object_set_qdata(memory, key, NULL, NULL);
    registration = g_new(Registration, 1);
    *registration = (Registration){ .surface = *surface,
                                    .params = *surface->surfaceList,
                                    .asked_context = reader->context,
                                    .owner = reader->owner ? gst_object_ref(reader->owner) : NULL };
    registration->surface.surfaceList = &registration->params;
    registration->params.mappedAddr.eglImage = NULL;
    if (fill(registration, reader->device.index, error)) {
        unregister(registration);
        return NULL;
    }
    gst_mini_object_set_qdata(memory, key, registration, unregister);
    return registration;
}

static SgStatus check(const GstMapInfo *map, const SgShape *shape, SgError *error)
{
    const NvBufSurface *surface = (const void *)map->data;
    if (map->size < sizeof(*surface) || surface->batchSize != 1)
        return sg_error_set(error, SG_ERROR_DEVICE, "an NVMM buffer does not hold one surface");
    const NvBufSurfaceParams *params = surface->surfaceList;
    if (params->layout != NVBUF_LAYOUT_PITCH)
        return sg_error_set(
            error, SG_ERROR_DEVICE,
            "an NVMM surface is block-linear; put nvvidconv bl-output=false in front");
    if (surface->memType != NVBUF_MEM_SURFACE_ARRAY && surface->memType != NVBUF_MEM_CUDA_DEVICE)
        return sg_error_set(error, SG_ERROR_DEVICE,
                            "an NVMM surface is in memory of type %d; put nvvidconv ! video/x-raw "
                            "in front",
                            (int)surface->memType);
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(shape, plane, &row_bytes, &rows); plane++)
        if ((uint32_t)plane >= params->planeParams.num_planes ||
            params->planeParams.pitch[plane] < row_bytes ||
            params->planeParams.height[plane] < (uint32_t)rows)
            return sg_error_set(error, SG_ERROR_DEVICE,
                                "an NVMM surface is smaller than its caps say");
    return SG_OK;
}

static SgStatus find_planes(const GstMapInfo *map, const SgNvmmReader *reader, SgView *view,
                            SgError *error)
{
    static GMutex lock;
    SG_TRY(check(map, &view->shape, error));
    const NvBufSurface *surface = (const void *)map->data;
    const NvBufSurfaceParams *params = surface->surfaceList;
    const Registration *registration = NULL;
    if (surface->memType == NVBUF_MEM_SURFACE_ARRAY) {
        g_mutex_lock(&lock);
        registration = find_or_register(GST_MINI_OBJECT(map->memory), surface, reader, error);
        g_mutex_unlock(&lock);
        if (!registration)
            return SG_ERROR_DEVICE;
    }
    for (int plane = 0; plane < sg_format_info(view->shape.format)->n_planes; plane++) {
        view->data[plane] = registration
                                ? registration->frame.frame.pPitch[plane]
                                : (uint8_t *)params->dataPtr + params->planeParams.offset[plane];
        view->stride[plane] = params->planeParams.pitch[plane];
    }
    return SG_OK;
}

SgStatus sg_nvmm_find_planes(GstBuffer *buffer, const SgNvmmReader *reader, SgView *view,
                             SgError *error)
{
    GstMapInfo map;
    if (gst_buffer_n_memory(buffer) != 1 || !gst_buffer_map(buffer, &map, GST_MAP_READ))
        return sg_error_set(error, SG_ERROR_DEVICE, "an NVMM buffer cannot be read");
    const SgStatus status = find_planes(&map, reader, view, error);
    gst_buffer_unmap(buffer, &map);
    return status;
}
