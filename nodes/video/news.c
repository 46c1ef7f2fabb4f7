/* Making sense of the messages on the bus of a reader's pipeline. */
#include <string.h>

#include "nodes/video/reader.h"

/* An element's message is often vague, and the last line of its details has the cause. */
static void describe(SgError *error, GstMessage *message, const GError *failure,
                     const char *details)
{
    const char *newline = details ? strrchr(details, '\n') : NULL;
    const char *cause = newline && failure->domain == GST_RESOURCE_ERROR && !strstr(newline, ".c(")
                            ? newline + 1
                            : NULL;
    /* Its own name has a number, which would make each try's message a new one. */
    GstElementFactory *factory = GST_IS_ELEMENT(message->src) && !GST_IS_PIPELINE(message->src)
                                     ? gst_element_get_factory(GST_ELEMENT(message->src))
                                     : NULL;
    const bool needs_both = cause && !strcasestr(cause, failure->message);
    sg_error_set(error, SG_ERROR_FILE, "%s%s%s%s%s", factory ? GST_OBJECT_NAME(factory) : "",
                 factory ? ": " : "", needs_both ? failure->message : "", needs_both ? " " : "",
                 cause ? cause : failure->message);
}

static void note_error(SgNews *news, GstMessage *message)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *details = NULL;
    gst_message_parse_error(message, &failure, &details);
    SgError *error = &news->failure;
    news->is_unknown =
        news->missing ||
        g_error_matches(failure, GST_STREAM_ERROR, GST_STREAM_ERROR_TYPE_NOT_FOUND) ||
        g_error_matches(failure, GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE);
    if (news->missing)
        sg_error_set(error, SG_ERROR_NODE,
                     "GStreamer has no %s; install a plugin with one, such as gstreamer1.0-libav",
                     news->missing);
    else if (news->is_unknown)
        sg_error_set(error, SG_ERROR_FILE, "not an image or a video of a known kind");
    else if (g_error_matches(failure, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_AUTHORIZED))
        sg_error_set(error, SG_ERROR_NODE, "the user name or the password was refused");
    else if (details && strstr(details, "no suitable plugins"))
        sg_error_set(error, SG_ERROR_NODE, "there is no video in it that GStreamer can read");
    else if (g_error_matches(failure, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN) ||
             g_error_matches(failure, GST_CORE_ERROR, GST_CORE_ERROR_PAD))
        sg_error_set(error, SG_ERROR_NODE, "%s", failure->message);
    else if (details && strstr(details, "not-negotiated"))
        sg_error_set(error, SG_ERROR_FILE,
                     "an element does not take frames of this size or format");
    else
        describe(error, message, failure, details);
}

static void note_warning(SgNews *news, GstMessage *message, const char *label, SgNode *node,
                         bool flowing)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *details = NULL;
    gst_message_parse_warning(message, &failure, &details);
    if (details && g_str_has_suffix(details, SG_NOTICE_DETAILS))
        sg_node_report(node, SG_NOTICE_WARNING, 1, "%s: %s", label, failure->message);
    /* rtspsrc only warns of a broken connection, and then ends the stream as if all were well. */
    if (flowing && failure->domain == GST_RESOURCE_ERROR && GST_IS_ELEMENT(message->src) &&
        sg_element_is(GST_ELEMENT(message->src), "rtspsrc"))
        news->broken = "the server closed the connection";
}

static void note_element_message(SgNews *news, const GstStructure *fields, bool flowing)
{
    if (gst_structure_has_name(fields, "missing-plugin") && !news->missing) {
        news->missing = g_strdup(gst_structure_get_string(fields, "name"));
    } else if (gst_structure_has_name(fields, "GstRTSPSrcTimeout") && flowing) {
        news->broken = "the server has gone silent";
    } else if (gst_structure_has_name(fields, SG_DAMAGE_MESSAGE) && !news->damaged) {
        news->damaged = gst_structure_get_uint64(fields, "time", &news->damage_time);
    }
}

void sg_news_read(SgNews *news, const SgPipeline *pipeline, SgNode *node, bool flowing)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline->bin);
    for (GstMessage *message; (message = gst_bus_pop(bus)); gst_message_unref(message)) {
        if (message->type == GST_MESSAGE_ERROR && !news->failure.status)
            note_error(news, message);
        else if (message->type == GST_MESSAGE_WARNING)
            note_warning(news, message, pipeline->label, node, flowing);
        else if (message->type == GST_MESSAGE_ELEMENT && gst_message_get_structure(message))
            note_element_message(news, gst_message_get_structure(message), flowing);
        else if (message->type == GST_MESSAGE_LATENCY)
            gst_bin_recalculate_latency(GST_BIN(pipeline->bin));
        news->ended |= message->type == GST_MESSAGE_EOS;
    }
}
