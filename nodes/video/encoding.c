#include "nodes/video/encoding.h"

#include <string.h>

enum {
    TRIAL_SECONDS = 5,
    HD_ROWS = 720, /* from here up, players that ignore tags assume BT.709 */
};

/* Jetson's encoder has no mode of constant quality that all its releases share. */
static const double BITS_PER_PIXEL = 0.25, LEAST_BITRATE = 1e6, MOST_BITRATE = 2e8;

enum {
    EVEN_SIZE = 1 << 0,
    HARDWARE = 1 << 1, /* its element may be installed where the chip has no encoder */
    NEEDS_BITRATE = 1 << 2,
    FAILS_TO_DRAIN = 1 << 3,
    NO_BT2020 = 1 << 4, /* it would leave that matrix untagged */
};

typedef struct SgEncoder {
    const char *extensions;
    const char *element; /* NULL for uncompressed frames */
    const char *before, *after;
    const char *colorimetry; /* the only one that it can hold, or NULL */
    unsigned flags;
} SgEncoder;

/* JPEG is full-range BT.601, and jpegenc does not convert what it gets. */
static const char JPEG_COLORIMETRY[] = "1:4:0:0";

/* The first that works wins. None may look ahead, or a kill would lose the frames that it holds. */
static const SgEncoder encoders[] = {
    { ".mp4.mov.mkv", "nvv4l2h264enc", "nvvidconv ! video/x-raw(memory:NVMM), format=NV12 !",
      "insert-sps-pps=true ! h264parse", GST_VIDEO_COLORIMETRY_BT601,
      EVEN_SIZE | HARDWARE | NEEDS_BITRATE },
    { ".mp4.mov.mkv", "nvh264enc", "", "rc-mode=constqp qp-const=18 ! h264parse", NULL,
      EVEN_SIZE | HARDWARE },
    { ".mp4.mov.mkv", "x264enc", "",
      "pass=qual quantizer=18 speed-preset=veryfast tune=zerolatency bitrate=200000 ! h264parse",
      NULL, EVEN_SIZE },
    /* With rate-control=off, it would ignore the quantiser. */
    { ".mp4.mov.mkv", "openh264enc", "",
      "rate-control=quality qp-min=18 qp-max=18 background-detection=false "
      "adaptive-quantization=false ! h264parse",
      NULL, EVEN_SIZE | FAILS_TO_DRAIN },
    { ".mp4.mkv.webm", "vp9enc", "",
      "deadline=1 cpu-used=6 lag-in-frames=0 end-usage=cq cq-level=18 target-bitrate=200000000",
      NULL, NO_BT2020 },
    { ".avi.mov", "jpegenc", "", "quality=95", JPEG_COLORIMETRY, 0 },
    /* The file has no tag for the matrix, and players assume this one. */
    { ".y4m", NULL, "", "", GST_VIDEO_COLORIMETRY_BT601, EVEN_SIZE },
};

/* An MP4 in fragments has an index in each, and so plays without the one at its end. */
#define FRAGMENTS "fragment-duration=500"

static const SgContainer containers[] = {
    { ".mp4", "mp4mux " FRAGMENTS, SG_CONTAINER_TIMED },
    { ".mov", "qtmux " FRAGMENTS, SG_CONTAINER_TIMED },
    { ".mkv", "matroskamux", SG_CONTAINER_TIMED },
    { ".webm", "webmmux", SG_CONTAINER_TIMED },
    { ".avi", "avimux", SG_CONTAINER_AVI },
    { ".y4m", "identity", SG_CONTAINER_Y4M },
};

static bool suits(const SgEncoder *encoder, const SgContainer *container)
{
    return strstr(encoder->extensions, container->extension);
}

/* GST_PLUGIN_FEATURE_RANK=NAME:NONE is GStreamer's way to turn an element off. */
static bool is_available(const SgEncoder *encoder)
{
    if (!encoder->element)
        return true;
    g_autoptr(GstElementFactory) factory = gst_element_factory_find(encoder->element);
    return factory && gst_plugin_feature_get_rank(GST_PLUGIN_FEATURE(factory)) != GST_RANK_NONE;
}

static SgStatus no_encoder(const SgContainer *container, const char *path, SgError *error)
{
    g_autoptr(GString) wanted = g_string_new("");
    for (const SgEncoder *encoder = encoders; encoder < encoders + SG_COUNT(encoders); encoder++)
        if (suits(encoder, container) && !(encoder->flags & HARDWARE))
            g_string_append_printf(wanted, "%s%s", wanted->len ? " or " : "", encoder->element);
    return sg_error_set(error, SG_ERROR_FILE, "%s: GStreamer has no encoder for it; install %s",
                        path, wanted->str);
}

SgStatus sg_encoding_init(SgEncoding *encoding, const char *path, SgError *error)
{
    const char *dot = strrchr(path, '.');
    *encoding = (SgEncoding){ 0 };
    for (int i = 0; dot && i < SG_COUNT(containers); i++)
        if (!g_ascii_strcasecmp(dot, containers[i].extension))
            encoding->container = &containers[i];
    if (!encoding->container)
        return sg_error_set(error, SG_ERROR_GRAPH, "%s: unknown kind of video file", path);
    return SG_OK;
}

/* mp4mux takes no JPEG, and the two kinds of file differ in little but their label. */
char *sg_encoding_describe_muxer(const SgEncoding *encoding, const GstCaps *caps)
{
    const char *type = gst_structure_get_name(gst_caps_get_structure(caps, 0));
    const bool needs_qtmux =
        g_str_equal(type, "image/jpeg") && g_str_equal(encoding->container->extension, ".mp4");
    const char *muxer = needs_qtmux ? "qtmux " FRAGMENTS : encoding->container->muxer;
    /* Its clock would go by a rate that cameras misstate, and with no latency its thread would be
     * woken for each packet. */
    const char *more = strstr(muxer, FRAGMENTS) ? " trak-timescale=30000 latency=2000000000" : "";
    return g_strconcat(type, " ! ", muxer, more, NULL);
}

SgStatus sg_encoding_check_installed(const SgEncoding *encoding, const char *path, SgError *error)
{
    for (int i = 0; i < SG_COUNT(encoders); i++)
        if (suits(&encoders[i], encoding->container) && is_available(&encoders[i]))
            return SG_OK;
    return no_encoder(encoding->container, path, error);
}

static int stored_side(const SgEncoder *encoder, int pixels)
{
    return encoder->flags & EVEN_SIZE ? GST_ROUND_UP_2(pixels) : pixels;
}

bool sg_encoding_holds_size(const SgEncoding *encoding, int width, int height)
{
    return stored_side(encoding->encoder, width) == encoding->stored.width &&
           stored_side(encoding->encoder, height) == encoding->stored.height;
}

/* Every player shows 4:2:0 at limited range. YUV keeps its matrix where that can be tagged. */
static GstVideoInfo stored_info(const SgEncoder *encoder, const GstVideoInfo *first)
{
    GstVideoInfo info;
    gst_video_info_set_format(
        &info, encoder->flags & HARDWARE ? GST_VIDEO_FORMAT_NV12 : GST_VIDEO_FORMAT_I420,
        (guint)stored_side(encoder, first->width), (guint)stored_side(encoder, first->height));
    info.fps_n = first->fps_n;
    info.fps_d = first->fps_d;
    info.par_n = first->par_n;
    info.par_d = first->par_d;
    info.colorimetry = first->colorimetry;
    info.colorimetry.range = GST_VIDEO_COLOR_RANGE_16_235;
    if (encoder->colorimetry || !GST_VIDEO_INFO_IS_YUV(first) ||
        (encoder->flags & NO_BT2020 && first->colorimetry.matrix == GST_VIDEO_COLOR_MATRIX_BT2020))
        gst_video_colorimetry_from_string(&info.colorimetry,
                                          encoder->colorimetry     ? encoder->colorimetry
                                          : info.height >= HD_ROWS ? GST_VIDEO_COLORIMETRY_BT709
                                                                   : GST_VIDEO_COLORIMETRY_BT601);
    return info;
}

static char *describe_encoder(const SgEncoding *encoding)
{
    const SgEncoder *encoder = encoding->encoder;
    const GstVideoInfo *info = &encoding->stored;
    g_autofree char *colorimetry = gst_video_colorimetry_to_string(&info->colorimetry);
    g_autofree char *tags = g_strdup_printf("colorimetry=(string)%s, pixel-aspect-ratio=%d/%d",
                                            colorimetry, info->par_n, info->par_d);
    GString *text = g_string_new("");
    g_string_printf(text, "video/x-raw, format=%s, width=%d, height=%d, framerate=%d/%d, %s",
                    GST_VIDEO_INFO_NAME(info), info->width, info->height, info->fps_n, info->fps_d,
                    tags);
    if (encoder->element)
        g_string_append_printf(text, " ! %s %s name=encoder ", encoder->before, encoder->element);
    if (encoder->flags & NEEDS_BITRATE) {
        const double pixel_rate = (double)info->width * info->height * info->fps_n / info->fps_d;
        g_string_append_printf(
            text, "bitrate=%d ",
            (int)CLAMP(pixel_rate * BITS_PER_PIXEL, LEAST_BITRATE, MOST_BITRATE));
    }
    g_string_append(text, encoder->after);
    /* A vendor's elements need not pass these on, and the muxer writes its tags from them. */
    if (encoder->flags & HARDWARE)
        g_string_append_printf(text, " ! capssetter caps=\"video/x-h264, %s\"", tags);
    return g_string_free(text, FALSE);
}

static bool encodes_a_frame(const char *description)
{
    g_autofree char *text = g_strdup_printf(
        "videotestsrc num-buffers=1 pattern=black ! %s ! fakesink name=result", description);
    SgPipeline trial = { 0 };
    SgError ignored;
    bool encoded = false;
    if (!sg_pipeline_parse(&trial, text, "", description, &ignored) &&
        !sg_pipeline_play(&trial, &ignored)) {
        g_autoptr(GstElement) result = gst_bin_get_by_name(GST_BIN(trial.bin), "result");
        const gint64 deadline = g_get_monotonic_time() + TRIAL_SECONDS * G_TIME_SPAN_SECOND;
        while (!trial.ended && g_get_monotonic_time() < deadline)
            if (sg_pipeline_check(&trial, 100 * GST_MSECOND, &ignored))
                break;
        g_autoptr(GstSample) sample = gst_base_sink_get_last_sample(GST_BASE_SINK(result));
        encoded = trial.ended && sample;
    }
    sg_pipeline_clear(&trial);
    return encoded;
}

/* A trial is too slow to repeat for each segment of a live recording, so its verdict is kept. */
static bool works(const SgEncoding *encoding)
{
    static GMutex lock;
    static GHashTable *verdicts;
    g_autofree char *description = describe_encoder(encoding);
    g_mutex_lock(&lock);
    if (!verdicts)
        verdicts = g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(verdicts, description))
        g_hash_table_insert(verdicts, g_strdup(description),
                            GINT_TO_POINTER(encodes_a_frame(description)));
    const bool verdict = g_hash_table_lookup(verdicts, description);
    g_mutex_unlock(&lock);
    return verdict;
}

SgStatus sg_encoding_choose(SgEncoding *encoding, const GstVideoInfo *first, const char *path,
                            SgError *error)
{
    for (const SgEncoder *encoder = encoders; encoder < encoders + SG_COUNT(encoders); encoder++) {
        if (!suits(encoder, encoding->container) || !is_available(encoder))
            continue;
        encoding->encoder = encoder;
        encoding->stored = stored_info(encoder, first);
        if (!(encoder->flags & HARDWARE) || works(encoding))
            return SG_OK;
    }
    return no_encoder(encoding->container, path, error);
}

char *sg_encoding_describe(const SgEncoding *encoding)
{
    g_autofree char *encoder = describe_encoder(encoding);
    return g_strdup_printf("%s ! %s", encoder, encoding->container->muxer);
}

/* At the end of the stream, openh264enc asks its library for frames in a way that makes that print
 * an error. It never holds a frame back, so the end can go round it. */
static GstPadProbeReturn lead_end_round(GstPad *pad, GstPadProbeInfo *info, gpointer encoder)
{
    (void)pad;
    GstEvent *event = GST_PAD_PROBE_INFO_EVENT(info);
    if (GST_EVENT_TYPE(event) != GST_EVENT_EOS)
        return GST_PAD_PROBE_OK;
    g_autoptr(GstPad) output = gst_element_get_static_pad(encoder, "src");
    gst_pad_push_event(output, event);
    return GST_PAD_PROBE_HANDLED;
}

void sg_encoding_prepare(const SgEncoding *encoding, GstElement *bin)
{
    if (!(encoding->encoder->flags & FAILS_TO_DRAIN))
        return;
    g_autoptr(GstElement) encoder = gst_bin_get_by_name(GST_BIN(bin), "encoder");
    g_autoptr(GstPad) input = gst_element_get_static_pad(encoder, "sink");
    gst_pad_add_probe(input, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, lead_end_round, encoder, NULL);
}
