/* One connection to a URL, whose bytes can be read from any offset. It keeps the first ones, so an
 * enquiry and then the reader can both start at 0. Some cameras serve one client at a time, and
 * some links work once. */
#include <string.h>

#include "nodes/video/reader.h"

enum {
    NEAR_BYTES = 1 << 20, /* fewer are passed over sooner than a new request is answered */
    BLOCK_BYTES = 1 << 16,
    WAITING_BLOCKS = 16,
};

typedef struct Download {
    SgDownload shown;
    GstElement *pipeline, *source, *sink;
    const SgPipeline *listener;
    bool is_compressed;
    bool awaits_range; /* no bytes have come since a seek */
    GstBuffer *block;
    guint64 block_start, block_end;
    GByteArray *start;
    guint64 fed; /* to the latest feeder */
} Download;

static gboolean note_header(GQuark field, const GValue *value, gpointer data)
{
    Download *download = data;
    const char *name = g_quark_to_string(field),
               *text = G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value) : "";
    if (!g_ascii_strcasecmp(name, "Content-Type"))
        g_strlcpy(download->shown.type, text, sizeof(download->shown.type));
    else if (!g_ascii_strcasecmp(name, "Content-Encoding"))
        download->is_compressed = !strcasestr(text, "identity");
    else if (!g_ascii_strcasecmp(name, "Accept-Ranges"))
        download->shown.takes_ranges = strcasestr(text, "bytes");
    return TRUE;
}

/* The source's thread is done with this before it gives the first block. */
static GstPadProbeReturn note_headers(GstPad *pad, GstPadProbeInfo *info, gpointer download)
{
    (void)pad;
    g_autoptr(GstStructure) headers = NULL;
    if (!gst_event_has_name(info->data, "http-headers") ||
        !gst_structure_get(gst_event_get_structure(info->data), "response-headers",
                           GST_TYPE_STRUCTURE, &headers, NULL))
        return GST_PAD_PROBE_OK;
    gst_structure_foreach(headers, note_header, download);
    return GST_PAD_PROBE_REMOVE;
}

static void connect_again(Download *download)
{
    gst_element_set_state(download->pipeline, GST_STATE_NULL);
    gst_element_set_state(download->pipeline, GST_STATE_PLAYING);
    download->block_start = download->block_end = 0;
    download->awaits_range = false;
}

/* Of a server that takes no ranges, the only way back is from the start. */
static void go_towards(Download *download, guint64 offset)
{
    const bool back = offset < download->block_start;
    if (download->block && download->shown.takes_ranges &&
        (back || offset > download->block_end + NEAR_BYTES) &&
        gst_element_seek_simple(download->pipeline, GST_FORMAT_BYTES, GST_SEEK_FLAG_FLUSH,
                                (gint64)offset)) {
        download->block_start = download->block_end = offset;
        download->awaits_range = true;
    } else if (back || GST_STATE_TARGET(download->pipeline) != GST_STATE_PLAYING) {
        connect_again(download);
    }
}

static void take_block(Download *download, GstBuffer *block)
{
    SgDownload *shown = &download->shown;
    GByteArray *start = download->start;
    if (!download->block) {
        if (!gst_element_query_duration(download->source, GST_FORMAT_BYTES, &shown->stated_size) ||
            shown->stated_size <= 0)
            shown->stated_size = -1;
        shown->bytes.size = download->is_compressed ? -1 : shown->stated_size;
        shown->takes_ranges &= !download->is_compressed;
    }
    gst_buffer_replace(&download->block, block);
    download->awaits_range = false;
    download->block_start = download->block_end;
    download->block_end += gst_buffer_get_size(block);
    if (download->block_start == start->len && start->len < shown->most_kept) {
        g_byte_array_set_size(start, (guint)download->block_end);
        gst_buffer_extract(block, 0, start->data + download->block_start,
                           gst_buffer_get_size(block));
        shown->bytes.at_hand = start->len;
    }
}

/* SG_AGAIN, SG_END or an error, which it has posted. */
static SgStatus explain_no_block(Download *download)
{
    const bool ended = gst_app_sink_is_eos(GST_APP_SINK(download->sink));
    g_autoptr(GstBus) bus = gst_element_get_bus(download->pipeline);
    g_autoptr(GstMessage) failure = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    if (failure && download->awaits_range) {
        download->shown.takes_ranges = false;
        connect_again(download);
        return SG_AGAIN;
    }
    const bool has_failed = failure || (ended && download->shown.bytes.size >= 0);
    if (has_failed && download->block && download->shown.bytes.size >= 0)
        GST_ELEMENT_ERROR(download->listener->bin, RESOURCE, READ,
                          ("the server has not sent all of it"), (NULL));
    else if (failure)
        gst_element_post_message(download->listener->bin, g_steal_pointer(&failure));
    return has_failed ? SG_ERROR_FILE : ended ? SG_END : SG_AGAIN;
}

static gssize read_url(SgBytes *bytes, guint64 offset, guint8 *to, gsize count)
{
    Download *download = (Download *)bytes;
    if (offset < bytes->at_hand) {
        count = MIN(count, bytes->at_hand - offset);
        memcpy(to, download->start->data + offset, count);
        return (gssize)count;
    }
    if (bytes->size >= 0 && offset >= (guint64)bytes->size)
        return 0;
    go_towards(download, offset);
    while (offset >= download->block_end) {
        if (g_atomic_int_get(&bytes->cancelled))
            return -1;
        g_autoptr(GstSample) sample =
            gst_app_sink_try_pull_sample(GST_APP_SINK(download->sink), SG_PATIENCE);
        const SgStatus status = sample ? SG_OK : explain_no_block(download);
        if (status == SG_OK)
            take_block(download, gst_sample_get_buffer(sample));
        else if (status != SG_AGAIN)
            return status == SG_END ? 0 : -1;
    }
    return (gssize)gst_buffer_extract(download->block, offset - download->block_start, to, count);
}

static void end_download(SgBytes *bytes)
{
    Download *download = (Download *)bytes;
    gst_element_set_state(download->pipeline, GST_STATE_NULL);
    gst_object_unref(download->pipeline);
    gst_clear_buffer(&download->block);
    g_byte_array_unref(download->start);
    g_free(download);
}

SgDownload *sg_download_new(GstElement *source, const SgPipeline *listener)
{
    Download *download = g_new(Download, 1);
    *download = (Download){
        .shown = { .bytes = { .read = read_url, .destroy = end_download, .size = -1 } },
        .pipeline = gst_object_ref_sink(gst_pipeline_new(NULL)),
        .source = source,
        .sink = g_object_new(GST_TYPE_APP_SINK, "sync", FALSE, "async", FALSE, "max-buffers",
                             WAITING_BLOCKS, "enable-last-sample", FALSE, NULL),
        .listener = listener,
        .start = g_byte_array_new(),
    };
    gst_bin_add_many(GST_BIN(download->pipeline), source, download->sink, NULL);
    gst_element_link(source, download->sink);
    g_autoptr(GstPad) pad = gst_element_get_static_pad(source, "src");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, note_headers, download, NULL);
    return &download->shown;
}

static void feed(GstAppSrc *feeder, guint wanted, gpointer data)
{
    (void)wanted;
    Download *download = data;
    guint8 *block = g_malloc(BLOCK_BYTES);
    const gssize got = read_url(&download->shown.bytes, download->fed, block, BLOCK_BYTES);
    download->fed += (guint64)MAX(got, 0);
    if (got > 0)
        gst_app_src_push_buffer(feeder,
                                gst_buffer_new_wrapped(g_realloc(block, (gsize)got), (gsize)got));
    else
        g_free(block);
    if (!got)
        gst_app_src_end_of_stream(feeder);
}

/* A playlist's addresses are relative to its own. And appsrc would answer that its size is -1, from
 * which tsdemux works out a duration. */
static GstPadProbeReturn answer_query(GstPad *pad, GstPadProbeInfo *info, gpointer download)
{
    (void)pad;
    if (GST_QUERY_TYPE(info->data) == GST_QUERY_DURATION)
        return GST_PAD_PROBE_DROP;
    return GST_QUERY_TYPE(info->data) == GST_QUERY_URI &&
                   gst_element_query(((Download *)download)->source, info->data)
               ? GST_PAD_PROBE_HANDLED
               : GST_PAD_PROBE_OK;
}

GstElement *sg_download_make_feeder(SgDownload *download)
{
    GstElement *feeder = g_object_new(GST_TYPE_APP_SRC, NULL);
    g_autoptr(GstPad) pad = gst_element_get_static_pad(feeder, "src");
    ((Download *)download)->fed = 0;
    gst_app_src_set_callbacks(GST_APP_SRC(feeder), &(GstAppSrcCallbacks){ .need_data = feed },
                              download, NULL);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, answer_query, download, NULL);
    return feeder;
}
