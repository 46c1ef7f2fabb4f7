/* A plugin that stands in for v4l2src. The camera offers the caps in SG_CAMERA_MODES, and each
 * frame is the file that is named after its size, such as 640x480. */
#include <gst/base/base.h>
#include <gst/video/video.h>

#define PACKAGE "streamgraph-tests"

static GstCaps *get_caps(GstBaseSrc *camera, GstCaps *filter)
{
    (void)camera;
    g_autoptr(GstCaps) modes = gst_caps_from_string(g_getenv("SG_CAMERA_MODES"));
    return gst_caps_intersect_full(modes, filter ? filter : modes, GST_CAPS_INTERSECT_FIRST);
}

static GstFlowReturn create(GstPushSrc *camera, GstBuffer **buffer)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(GST_BASE_SRC_PAD(camera));
    GstVideoInfo info;
    char *bytes;
    gsize size;
    if (!gst_video_info_from_caps(&info, caps))
        return GST_FLOW_ERROR;
    g_autofree char *name = g_strdup_printf("%dx%d", info.width, info.height);
    if (!g_file_get_contents(name, &bytes, &size, NULL))
        return GST_FLOW_ERROR;
    g_usleep(10000);
    *buffer = gst_buffer_new_wrapped(bytes, size);
    return GST_FLOW_OK;
}

static void class_init(gpointer klass, gpointer data)
{
    (void)data;
    static GstStaticPadTemplate output =
        GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
    gst_element_class_add_static_pad_template(klass, &output);
    gst_element_class_set_static_metadata(klass, "Camera", "Source/Video", "A stand-in",
                                          "The streamgraph authors");
    GST_BASE_SRC_CLASS(klass)->get_caps = get_caps;
    GST_PUSH_SRC_CLASS(klass)->create = create;
}

static void instance_init(GTypeInstance *instance, gpointer klass)
{
    (void)klass;
    gst_base_src_set_live(GST_BASE_SRC(instance), TRUE);
    gst_base_src_set_format(GST_BASE_SRC(instance), GST_FORMAT_TIME);
    gst_base_src_set_do_timestamp(GST_BASE_SRC(instance), TRUE);
}

static GstURIType get_type(GType type)
{
    (void)type;
    return GST_URI_SRC;
}

static const char *const *get_protocols(GType type)
{
    (void)type;
    static const char *const protocols[] = { "v4l2", NULL };
    return protocols;
}

static gboolean set_uri(GstURIHandler *camera, const char *uri, GError **error)
{
    (void)camera, (void)uri, (void)error;
    return TRUE;
}

static void handler_init(gpointer interface, gpointer data)
{
    (void)data;
    GstURIHandlerInterface *handler = interface;
    handler->get_type = get_type;
    handler->get_protocols = get_protocols;
    handler->set_uri = set_uri;
}

static gboolean plugin_init(GstPlugin *plugin)
{
    const GType type =
        g_type_register_static_simple(GST_TYPE_PUSH_SRC, "SgCameraStandin", sizeof(GstPushSrcClass),
                                      class_init, sizeof(GstPushSrc), instance_init, 0);
    g_type_add_interface_static(type, GST_TYPE_URI_HANDLER, &(GInterfaceInfo){ handler_init });
    return gst_element_register(plugin, "camerastandin", GST_RANK_PRIMARY + 1, type);
}

/* NOLINTNEXTLINE(clang-diagnostic-cast-qual): the cast is in GStreamer's macro */
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, camerastandin,
                  "A stand-in for a USB camera", plugin_init, "0", "MIT/X11", PACKAGE,
                  "Unknown package origin")
