/* Lending a frame to the run, in whichever memory it has come. */
#include "nodes/video/reader.h"

static void unmap_frame(void *frame)
{
    gst_video_frame_unmap(frame);
    g_free(frame);
}

static bool lend_mapped(const SgNode *node, GstBuffer *buffer, GstVideoInfo *info, SgLoan *loan)
{
    const GstMapFlags on_gpu = sg_cuda_memory_map_flag(buffer, node->cuda_context);
    GstVideoFrame frame;
    if (!gst_video_frame_map(&frame, info, buffer, GST_MAP_READ | on_gpu))
        return false;
    loan->view = sg_view_from_gst(&frame, on_gpu ? node->read_on : (SgDevice){ 0 });
    loan->release = unmap_frame;
    loan->opaque = g_memdup2(&frame, sizeof(frame));
    return true;
}

static void unref_buffer(void *buffer)
{
    gst_buffer_unref(buffer);
}

static SgStatus lend_surface(const SgNode *node, GstBuffer *buffer, const GstVideoInfo *info,
                             SgLoan *loan, SgError *error)
{
    const SgNvmmReader reader = { .device = node->read_on, .context = node->cuda_context };
    SG_TRY(sg_nvmm_view(buffer, info, &reader, &loan->view, error));
    loan->release = unref_buffer;
    loan->opaque = gst_buffer_ref(buffer);
    return SG_OK;
}

/* It is copied, because a camera has few buffers, and would wait for those in flight. */
static bool give_jpeg(GstBuffer *buffer, SgArrival *arrival)
{
    gsize bytes;
    gst_buffer_extract_dup(buffer, 0, gst_buffer_get_size(buffer), &arrival->loan.opaque, &bytes);
    arrival->loan.release = g_free;
    arrival->cookie[0] = (uintptr_t)arrival->loan.opaque;
    arrival->cookie[1] = bytes;
    return bytes > 0;
}

SgStatus sg_lend_sample(const SgNode *node, GstSample *sample, GstVideoInfo *info,
                        SgArrival *arrival, SgError *error)
{
    GstBuffer *buffer = gst_sample_get_buffer(sample);
    if (sg_caps_are_nvmm(gst_sample_get_caps(sample)))
        return lend_surface(node, buffer, info, &arrival->loan, error);
    const bool lent = GST_VIDEO_INFO_FORMAT(info) == GST_VIDEO_FORMAT_ENCODED
                          ? give_jpeg(buffer, arrival)
                          : lend_mapped(node, buffer, info, &arrival->loan);
    return lent ? SG_OK : sg_error_set(error, SG_ERROR_FILE, "a frame cannot be read");
}

void sg_lend_nothing(SgArrival *arrival)
{
    static int64_t unread;
    arrival->loan.view =
        (SgView){ .shape.format = SG_FORMAT_STREAM, .data[0] = (uint8_t *)&unread };
}
