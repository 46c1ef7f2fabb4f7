/* Putting together the pipeline for a reader's file, URL, camera or description. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "nodes/video/libav/libav.h"
#include "nodes/video/reader.h"

/* A source that is made apart from the pipeline's text is linked to this. */
#define INLET "sg-inlet"

enum {
    CHECKED_BYTES = 1 << 20 /* from the start of a recording behind a URL */
};

static GstPadProbeReturn count_packet(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad, (void)info;
    SgAssembly *assembly = data;
    if (!g_atomic_int_add(&assembly->packets, 1))
        assembly->first_packet_us = g_get_monotonic_time();
    return GST_PAD_PROBE_OK;
}

static bool parses_video(GstElementFactory *factory)
{
    return gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DEPAYLOADER) ||
           gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_PARSER |
                                                         GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO);
}

/* A playlist's frames wait for the clock at the sink, which would look like a slow decoder. So may
 * those of a decoder that a description names. */
static SgFreshness choose_freshness(const SgAssembly *assembly, GstElement *decoder)
{
    g_autoptr(GstElement) ours = gst_bin_get_by_name(GST_BIN(assembly->pipeline.bin), SG_DECODEBIN);
    if (!assembly->params->drop || assembly->route.kind == SG_URL_LIVE_PLAYLIST || !ours ||
        !gst_object_has_as_ancestor(GST_OBJECT(decoder), GST_OBJECT(ours)))
        return (SgFreshness){ 0 };
    return (SgFreshness){ &assembly->first_packet_us,
                          sg_factory_is_nvdec(gst_element_get_factory(decoder))
                              ? sg_turnstile_of_gpu(assembly->node->read_on.index)
                              : NULL };
}

static void adopt(SgAssembly *assembly, GstElement *element)
{
    GstElementFactory *factory = gst_element_get_factory(element);
    g_autoptr(GstPad) input = gst_element_get_static_pad(element, "sink");
    g_autoptr(GstPad) output = gst_element_get_static_pad(element, "src");
    sg_connection_set_up(element, &assembly->connection);
    sg_quirks_apply(element, assembly->pipeline.bin);
    if (!assembly->is_recording)
        sg_losses_watch(element);
    if (assembly->params->only_stream)
        sg_fragments_join(element);
    /* A camera may send its parameter sets only once, and the gate may drop the frame that has
     * them. */
    if (!assembly->is_recording &&
        (sg_element_is(element, "h264parse") || sg_element_is(element, "h265parse")))
        g_object_set(element, "config-interval", -1, NULL);
    if (!factory || !input || !output)
        return;
    const bool decodes = sg_factory_decodes_video(factory);
    if (decodes || parses_video(factory))
        gst_pad_add_probe(input, SG_ANY_BUFFER, count_packet, assembly, NULL);
    if (decodes && assembly->is_recording)
        sg_damage_watch(input, output);
    else if (decodes)
        sg_gate_add(input, output, &assembly->withheld, choose_freshness(assembly, element));
}

static void adopt_later_one(GstBin *pipeline, GstBin *parent, GstElement *element,
                            gpointer assembly)
{
    (void)pipeline, (void)parent;
    adopt(assembly, element);
}

static void adopt_listed_one(const GValue *item, gpointer assembly)
{
    adopt(assembly, g_value_get_object(item));
}

/* Takes the floating `source`, which may be NULL. */
static SgStatus parse(SgAssembly *assembly, const char *text, GstElement *source, SgError *error)
{
    const SgVideoReaderParams *params = assembly->params;
    g_autoptr(GstElement) held = source ? gst_object_ref_sink(source) : NULL;
    SG_TRY(sg_pipeline_parse(&assembly->pipeline, text, params->path, params->gst, error));
    GstBin *bin = GST_BIN(assembly->pipeline.bin);
    g_autoptr(GstElement) inlet = gst_bin_get_by_name(bin, INLET);
    if (held && !(gst_bin_add(bin, held) && gst_element_link(held, inlet)))
        return sg_error_set(error, SG_ERROR_FILE, "%s: GStreamer cannot start it", params->path);
    g_autoptr(GstIterator) elements = gst_bin_iterate_recurse(bin);
    gst_iterator_foreach(elements, adopt_listed_one, assembly);
    g_signal_connect(bin, "deep-element-added", G_CALLBACK(adopt_later_one), assembly);
    return SG_OK;
}

/* `front` ends in the element that decodes. That is linked to the converter later, when its streams
 * are known. */
static SgStatus decode(SgAssembly *assembly, const char *front, GstElement *source, SgError *error)
{
    const SgNode *node = assembly->node;
    g_autofree char *text =
        g_strdup_printf("%s name=" SG_DECODEBIN "  videoconvert name=" SG_CONVERTER " ! %s"
                        "video/x-raw, format=(string)" SG_READER_FORMATS " ! appsink name=" SG_SINK
                        " sync=false enable-last-sample=false",
                        front, assembly->is_recording ? "videoflip video-direction=auto ! " : "");
    SG_TRY(parse(assembly, text, source, error));
    GstElement *pipeline = assembly->pipeline.bin;
    assembly->decoding = (SgDecoding){
        .choice = assembly->params->decoder,
        .takes_cuda =
            sg_cuda_memory_share_context(pipeline, node->cuda_context, node->read_on.index),
        .takes_jpeg = assembly->params->give_jpeg,
        .nvmm_route = assembly->route.nvmm,
        .turns_upright = assembly->is_recording,
        .withheld = &assembly->withheld,
        .tap = assembly->stream ? sg_tap_new(assembly->stream) : NULL,
        .only_stream = assembly->params->only_stream,
        .is_tapped = assembly->uses_libav,
    };
    sg_decoding_connect(&assembly->decoding, pipeline);
    assembly->sink = gst_bin_get_by_name(GST_BIN(pipeline), SG_SINK);
    return SG_OK;
}

static gpointer load_libav(gpointer node)
{
    static const char marker;
    Dl_info module = { .dli_fname = "" };
    dladdr(&marker, &module);
    g_autofree char *folder = g_path_get_dirname(module.dli_fname);
    g_autofree char *path = g_build_filename(folder, "libav.so", NULL);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        sg_node_report(node, SG_NOTICE_WARNING, 1,
                       "GStreamer reads recordings, and may differ from ffmpeg in track and times, "
                       "since FFmpeg's libraries do not load (%s)",
                       dlerror());
    return library ? dlsym(library, "sg_recording_new") : NULL;
}

/* NULL where FFmpeg's libraries are not installed, or have not known the recording. */
static SgRecordingFunction *find_libav(const SgAssembly *assembly)
{
    static GOnce once = G_ONCE_INIT;
    const gpointer symbol =
        assembly->route.without_libav ? NULL : g_once(&once, load_libav, assembly->node);
    SgRecordingFunction *function;
    memcpy(&function, &symbol, sizeof(symbol));
    return function;
}

static bool is_for_hardware(const GstCaps *caps, const void *decoding)
{
    return sg_choice_is_hardware(caps, decoding);
}

static bool needs_no_frames(const GstCaps *caps, void *opaque)
{
    SgDecoding *decoding = opaque;
    g_atomic_int_set(&decoding->gives_packets, decoding->only_stream && sg_tap_takes(caps));
    return g_atomic_int_get(&decoding->gives_packets);
}

static void feed_tap(GstCaps *caps, GstBuffer *packet, void *decoding)
{
    sg_tap_feed(((SgDecoding *)decoding)->tap, caps, packet);
}

static SgStatus read_with_libav(SgAssembly *assembly, SgError *error)
{
    const SgRecordingParams params = { assembly->bytes, is_for_hardware, needs_no_frames,
                                       assembly->stream ? feed_tap : NULL, &assembly->decoding };
    assembly->uses_libav = true;
    return decode(assembly, "identity name=" INLET " ! decodebin", find_libav(assembly)(&params),
                  error);
}

static SgStatus read_file(SgAssembly *assembly, SgError *error)
{
    const char *path = assembly->params->path;
    assembly->is_recording = true;
    if (!(assembly->bytes = sg_bytes_of_file(path)))
        return sg_error_set(error, SG_ERROR_FILE, "%s: cannot open: %s", path, g_strerror(errno));
    if (find_libav(assembly))
        return read_with_libav(assembly, error);
    const char *foreign = sg_container_find_foreign(assembly->bytes);
    if (foreign)
        return sg_error_set(
            error, SG_ERROR_NODE,
            "%s: it is in %s format, which GStreamer does not read; " SG_UNWRAP_ADVICE, path,
            foreign);
    return decode(assembly, "filesrc name=file ! decodebin", NULL, error);
}

static SgStatus make_source(const SgAssembly *assembly, const char *url, GstElement **source,
                            SgError *error)
{
    g_autofree char *protocol = gst_uri_get_protocol(url);
    if (!gst_uri_protocol_is_supported(GST_URI_SRC, protocol))
        return sg_error_set(error, SG_ERROR_NODE,
                            "%s: GStreamer has no plugin that reads %s; check the URL, or "
                            "install gstreamer1.0-plugins-bad",
                            assembly->params->path, protocol);
    if (!(*source = gst_element_make_from_uri(GST_URI_SRC, url, NULL, NULL)))
        return sg_error_set(error, SG_ERROR_NODE, "%s: GStreamer does not take this URL",
                            assembly->params->path);
    return SG_OK;
}

static SgStatus read_camera(SgAssembly *assembly, SgError *error)
{
    const char *path = assembly->params->path;
    g_autofree char *url = g_strconcat("v4l2://", path, NULL);
    GstElement *camera = NULL;
    SG_TRY(make_source(assembly, url, &camera, error));
    SG_TRY(decode(assembly, "capsfilter name=" INLET " ! decodebin", camera, error));
    g_autoptr(GstElement) inlet = gst_bin_get_by_name(GST_BIN(assembly->pipeline.bin), INLET);
    g_autofree char *mode = sg_camera_choose_mode(camera, inlet);
    if (mode)
        sg_node_report(assembly->node, SG_NOTICE_WARNING, 0, "%s gives %s", path, mode);
    return SG_OK;
}

static SgStatus read_with_uridecodebin(SgAssembly *assembly, SgError *error)
{
    SG_TRY(decode(assembly, "uridecodebin", NULL, error));
    g_autoptr(GstElement) decoder =
        gst_bin_get_by_name(GST_BIN(assembly->pipeline.bin), SG_DECODEBIN);
    g_object_set(decoder, "uri", assembly->params->path, NULL);
    /* Its frames come seconds at a time, which would overrun the queue. */
    g_object_set(assembly->sink, "sync", assembly->route.kind == SG_URL_LIVE_PLAYLIST, NULL);
    return SG_OK;
}

/* A source that GStreamer calls live, such as that for RTSP, needs no enquiry. */
static SgStatus enquire(SgAssembly *assembly, SgError *error)
{
    GstElement *source = NULL;
    SG_TRY(make_source(assembly, assembly->params->path, &source, error));
    if (!GST_IS_BASE_SRC(source) || gst_base_src_is_live(GST_BASE_SRC(source))) {
        gst_object_unref(gst_object_ref_sink(source));
        return read_with_uridecodebin(assembly, error);
    }
    sg_connection_set_up(source, &assembly->connection);
    SgDownload *download = assembly->route.download = sg_download_new(source, &assembly->pipeline);
    GstElement *feeder = sg_download_make_feeder(download);
    assembly->bytes = &download->bytes;
    SG_TRY(
        parse(assembly, "identity name=" INLET " ! decodebin name=" SG_DECODEBIN, feeder, error));
    assembly->enquiry = sg_enquiry_start(download, feeder, assembly->pipeline.bin);
    return SG_OK;
}

static SgStatus read_answered_url(SgAssembly *assembly, SgError *error)
{
    const SgUrlKind kind = assembly->route.kind;
    SgDownload *download = assembly->route.download;
    assembly->is_recording = kind == SG_URL_RECORDING || kind == SG_URL_FINISHED_PLAYLIST;
    if (kind == SG_URL_RECORDING ? !find_libav(assembly)
                                 : kind != SG_URL_LIVE && kind != SG_URL_MOTION_JPEG)
        return read_with_uridecodebin(assembly, error);
    assembly->bytes = &download->bytes;
    assembly->bytes->cancelled = false;
    download->most_kept = assembly->is_recording ? CHECKED_BYTES : 0;
    if (assembly->is_recording)
        return read_with_libav(assembly, error);
    GstElement *feeder = sg_download_make_feeder(download);
    if (kind == SG_URL_LIVE)
        return decode(assembly, "identity name=" INLET " ! decodebin", feeder, error);
    /* Cameras get the boundaries and headers between their pictures wrong in every way, and the
     * parser passes over those. Pictures have no times, so each gets that of its arrival. */
    g_object_set(feeder, "is-live", TRUE, "do-timestamp", TRUE, NULL);
    return decode(assembly, "capsfilter name=" INLET " caps=image/jpeg ! jpegparse ! decodebin",
                  feeder, error);
}

SgStatus sg_assembly_build(SgAssembly *assembly, SgError *error)
{
    const SgVideoReaderParams *params = assembly->params;
    assembly->connection =
        (SgConnection){ params->gst, assembly->trust, assembly->route.by_udp, 0 };
    if (params->origin == SG_ORIGIN_FILE)
        return read_file(assembly, error);
    if (params->origin == SG_ORIGIN_CAMERA)
        return read_camera(assembly, error);
    if (params->origin == SG_ORIGIN_URL)
        return assembly->route.kind ? read_answered_url(assembly, error) : enquire(assembly, error);
    g_autofree char *front = g_strconcat(params->gst, " ! decodebin", NULL);
    SG_TRY(decode(assembly, front, NULL, error));
    return sg_pipeline_claim_files(&assembly->pipeline, assembly->node, error);
}

/* The sink stops first and lets go of its frames. An element with few buffers may be waiting for
 * one, and could not stop. */
void sg_assembly_clear(SgAssembly *assembly)
{
    if (assembly->bytes)
        g_atomic_int_set(&assembly->bytes->cancelled, true);
    if (assembly->sink) {
        gst_element_set_locked_state(assembly->sink, TRUE);
        gst_element_set_state(assembly->sink, GST_STATE_NULL);
    }
    sg_pipeline_clear(&assembly->pipeline);
    gst_clear_object(&assembly->sink);
    g_clear_pointer(&assembly->decoding.tap, sg_tap_free);
    g_clear_pointer(&assembly->enquiry, sg_enquiry_free);
    if (assembly->bytes && !assembly->route.download)
        assembly->bytes->destroy(assembly->bytes);
}
