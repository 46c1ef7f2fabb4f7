/* Settings for the elements that talk to a server, the same for a `path` and in a description. */
#include "nodes/video/reader.h"

enum {
    RTSP_LATENCY_MS = 200 /* how long a late packet is waited for; the default is 2 s */
};

/* An element cannot tell a default from the same value that was typed. */
static bool is_typed(const SgConnection *connection, const char *properties)
{
    g_autofree char *pattern = g_strdup_printf("(^|\\s)(%s)\\s*=", properties);
    return g_regex_match_simple(pattern, connection->description, 0, 0);
}

static bool is_video(const GstCaps *caps)
{
    return !g_strcmp0(gst_structure_get_string(gst_caps_get_structure(caps, 0), "media"), "video");
}

/* A description that names its elements may have a branch for the sound. */
static gboolean select_video(GstElement *source, guint index, GstCaps *caps, gpointer connection)
{
    (void)source, (void)index;
    return is_video(caps) || is_typed(connection, "name");
}

static gboolean note_offer(GstElement *source, guint index, GstCaps *caps, gpointer data)
{
    SgConnection *connection = data;
    if (is_video(caps))
        g_atomic_int_set(&connection->offers_udp, !connection->by_udp);
    return select_video(source, index, caps, connection);
}

static void set_up_rtsp(GstElement *source, SgConnection *connection)
{
    g_autofree char *url = NULL;
    g_object_get(source, "location", &url, NULL);
    if (!is_typed(connection, "latency"))
        g_object_set(source, "latency", (guint)RTSP_LATENCY_MS, NULL);
    /* Left to reconnect by itself, it would wait for a session that the server has forgotten. */
    if (!is_typed(connection, "udp[-_]reconnect"))
        g_object_set(source, "udp-reconnect", FALSE, NULL);
    /* It would ask for UDP first, which loses packets on a busy network. */
    const bool is_open = url && !is_typed(connection, "protocols") &&
                         (gst_uri_has_protocol(url, "rtsp") || gst_uri_has_protocol(url, "rtsps"));
    if (is_open)
        gst_util_set_object_arg(G_OBJECT(source), "protocols",
                                connection->by_udp ? "udp+udp-mcast" : "tcp");
    g_signal_connect(source, "select-stream", G_CALLBACK(is_open ? note_offer : select_video),
                     connection);
}

void sg_connection_set_up(GstElement *element, SgConnection *connection)
{
    if (sg_element_is(element, "rtspsrc"))
        set_up_rtsp(element, connection);
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), "tls-database") &&
        !is_typed(connection, "(tls|ssl)[-_]\\S+"))
        g_object_set(element, "tls-database", connection->trust, NULL);
}
