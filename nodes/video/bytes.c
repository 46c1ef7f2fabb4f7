/* The bytes of a file, and of a URL. Those of a URL come through GStreamer, as a camera's do, and
 * so with the same passwords, proxies and certificates. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "nodes/video/reader.h"

enum {
    START_BYTES = 1 << 20, /* of a URL, which are kept */
    NEAR_BYTES = 1 << 20,  /* fewer are passed over sooner than a new request is answered */
};

typedef struct File {
    SgBytes bytes;
    int descriptor;
} File;

static gssize read_file(SgBytes *bytes, guint64 offset, guint8 *to, gsize count)
{
    return pread(((File *)bytes)->descriptor, to, count, (off_t)offset);
}

static void close_file(SgBytes *bytes)
{
    close(((File *)bytes)->descriptor);
    g_free(bytes);
}

SgBytes *sg_bytes_of_file(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    const off_t size = lseek(descriptor, 0, SEEK_END);
    File *file = g_new(File, 1);
    *file = (File){ { read_file, close_file, size, G_MAXUINT64, false }, descriptor };
    return &file->bytes;
}

typedef struct Download {
    SgBytes bytes;
    GstElement *pipeline, *sink;
    const SgPipeline *listener; /* the reader's pipeline, which hears of errors */
    bool takes_ranges;
    GstBuffer *block;
    guint64 block_start, block_end;
    guint8 start[START_BYTES];
} Download;

static bool has_failed(Download *download)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(download->pipeline);
    GstMessage *failure = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    if (failure) {
        gst_element_post_message(download->listener->bin, failure);
        g_atomic_int_set(&download->bytes.cancelled, true);
    }
    return g_atomic_int_get(&download->bytes.cancelled);
}

/* Of a server that takes no ranges, the only way back is from the start. */
static void go_towards(Download *download, guint64 offset)
{
    const bool back = offset < download->block_start;
    if (download->block && download->takes_ranges &&
        (back || offset > download->block_end + NEAR_BYTES) &&
        gst_element_seek_simple(download->pipeline, GST_FORMAT_BYTES, GST_SEEK_FLAG_FLUSH,
                                (gint64)offset)) {
        download->block_start = download->block_end = offset;
    } else if (back || !download->block) {
        gst_element_set_state(download->pipeline, GST_STATE_NULL);
        gst_element_set_state(download->pipeline, GST_STATE_PLAYING);
        download->block_start = download->block_end = 0;
    }
}

static void take_block(Download *download, GstBuffer *block)
{
    guint64 *const kept = &download->bytes.at_hand;
    gst_buffer_replace(&download->block, block);
    download->block_start = download->block_end;
    download->block_end += gst_buffer_get_size(block);
    if (download->block_start <= *kept && *kept < download->block_end)
        *kept += gst_buffer_extract(block, *kept - download->block_start, download->start + *kept,
                                    START_BYTES - *kept);
}

static gssize read_url(SgBytes *bytes, guint64 offset, guint8 *to, gsize count)
{
    Download *download = (Download *)bytes;
    if (offset < bytes->at_hand) {
        count = MIN(count, bytes->at_hand - offset);
        memcpy(to, download->start + offset, count);
        return (gssize)count;
    }
    if (bytes->size >= 0 && offset >= (guint64)bytes->size)
        return 0;
    if (has_failed(download))
        return -1;
    go_towards(download, offset);
    while (offset >= download->block_end) {
        GstAppSink *sink = GST_APP_SINK(download->sink);
        g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(sink, SG_PATIENCE);
        const bool ended = !sample && gst_app_sink_is_eos(sink);
        if (has_failed(download))
            return -1;
        if (ended && bytes->size >= 0)
            GST_ELEMENT_ERROR(download->listener->bin, RESOURCE, READ,
                              ("the server has not sent all of it"), (NULL));
        if (ended)
            return bytes->size >= 0 ? -1 : 0;
        if (sample)
            take_block(download, gst_sample_get_buffer(sample));
    }
    return (gssize)gst_buffer_extract(download->block, offset - download->block_start, to, count);
}

static void end_download(SgBytes *bytes)
{
    Download *download = (Download *)bytes;
    gst_element_set_state(download->pipeline, GST_STATE_NULL);
    gst_object_unref(download->pipeline);
    gst_clear_buffer(&download->block);
    g_free(download);
}

SgBytes *sg_bytes_of_url(GstElement *source, const SgAnswer *answer, const SgPipeline *listener)
{
    Download *download = g_new0(Download, 1);
    download->bytes = (SgBytes){ read_url, end_download, answer->size, 0, false };
    download->pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
    download->sink = g_object_new(GST_TYPE_APP_SINK, "sync", FALSE, "async", FALSE, "max-buffers",
                                  16, "enable-last-sample", FALSE, NULL);
    download->listener = listener;
    download->takes_ranges = answer->takes_ranges;
    gst_bin_add_many(GST_BIN(download->pipeline), source, download->sink, NULL);
    gst_element_link(source, download->sink);
    return &download->bytes;
}
