#include <glob.h>
#include <string.h>

#include "nodes/video/video.h"

SgStatus sg_video_init(SgError *error)
{
    g_autoptr(GError) failure = NULL;
    if (!gst_init_check(NULL, NULL, &failure))
        return sg_error_set(error, SG_ERROR_FILE, "GStreamer cannot start: %s", failure->message);
    return SG_OK;
}

static bool has_word(const char *text, const char *word, size_t length)
{
    for (const char *at = text; (at = memmem(at, strlen(at), word, length)); at++)
        if ((at == text || !g_ascii_isalnum(at[-1])) && !g_ascii_isalnum(at[length]))
            return true;
    return false;
}

SgStatus sg_pipeline_fail(const SgPipeline *pipeline, SgStatus status, const char *words,
                          SgError *error)
{
    SgError shown;
    sg_error_set(&shown, status, "%s", pipeline->label);
    g_autoptr(GString) safe = g_string_new("");
    for (size_t length; *words; words += length) {
        for (length = 0; g_ascii_isalnum(words[length]);)
            length++;
        const bool is_secret = length && has_word(pipeline->label, words, length) &&
                               !has_word(shown.message, words, length);
        length = MAX(length, 1);
        g_string_append_len(safe, is_secret ? "*" : words, is_secret ? 1 : (gssize)length);
    }
    return sg_error_set(error, status, "%s: %s", shown.message, safe->str);
}

SgStatus sg_pipeline_parse(SgPipeline *pipeline, const char *text, const char *path,
                           const char *description, SgError *error)
{
    g_autoptr(GError) failure = NULL;
    pipeline->label = g_strdup(*description ? description : path);
    pipeline->bin = gst_parse_launch_full(text, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &failure);
    if (!pipeline->bin) {
        g_autofree char *words = g_strconcat("GStreamer: ", failure->message, NULL);
        return sg_pipeline_fail(pipeline, *description ? SG_ERROR_GRAPH : SG_ERROR_FILE, words,
                                error);
    }
    gst_object_ref_sink(pipeline->bin);
    g_autoptr(GstElement) file = gst_bin_get_by_name(GST_BIN(pipeline->bin), "file");
    if (file && !*description)
        g_object_set(file, "location", path, NULL);
    return SG_OK;
}

static char *text_property(GstElement *element, const char *name)
{
    const GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name);
    char *text = NULL;
    if (spec && spec->value_type == G_TYPE_STRING && spec->flags & G_PARAM_READABLE)
        g_object_get(element, name, &text, NULL);
    return text;
}

/* NULL unless the element names a file on this machine. */
static char *file_of(GstElement *element)
{
    char *location = text_property(element, "location");
    if (location && !strstr(location, "://"))
        return location;
    g_autofree char *uri = location ? location : text_property(element, "uri");
    return uri ? g_filename_from_uri(uri, NULL, NULL) : NULL;
}

/* multifilesrc reads a numbered sequence, and splitfilesrc a glob. */
static SgStatus claim_inputs(SgNode *node, const char *location, SgError *error)
{
    g_autoptr(GRegex) number = g_regex_new("%[0-9]*[diu]", 0, 0, NULL);
    g_autofree char *pattern = g_regex_replace_literal(number, location, -1, 0, "[0-9]*", 0, NULL);
    glob_t found = { 0 };
    SgStatus status = sg_node_claim_file(node, location, SG_FILE_READ, error);
    if (pattern)
        glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !status; i++)
        status = sg_node_claim_file(node, found.gl_pathv[i], SG_FILE_READ, error);
    globfree(&found);
    return status;
}

SgStatus sg_pipeline_claim_files(const SgPipeline *pipeline, SgNode *node, SgError *error)
{
    for (const GList *each = GST_BIN_CHILDREN(pipeline->bin); each; each = each->next) {
        g_autofree char *file = file_of(each->data);
        /* splitmuxsink is a bin, whose flags say nothing until it runs. */
        const bool writes = g_str_has_suffix(G_OBJECT_TYPE_NAME(each->data), "Sink");
        /* Such an element would start its files again, over what it has written. */
        node->opens_once |= file && writes;
        if (file)
            SG_TRY(writes ? sg_node_claim_file(node, file, SG_FILE_WRITE, error)
                          : claim_inputs(node, file, error));
    }
    return SG_OK;
}

SgStatus sg_pipeline_play(SgPipeline *pipeline, SgError *error)
{
    if (gst_element_set_state(pipeline->bin, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
        return SG_OK;
    pipeline->failed = true;
    SG_TRY(sg_pipeline_check(pipeline, 0, error));
    return sg_error_set(error, SG_ERROR_FILE, "%s: GStreamer cannot start it", pipeline->label);
}

static SgStatus explain(const SgPipeline *pipeline, GstMessage *message, SgError *error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *detail = NULL;
    gst_message_parse_error(message, &failure, &detail);
    if (detail && strstr(detail, "not-negotiated"))
        return sg_error_set(error, SG_ERROR_FILE,
                            "%s: an element does not take frames of this size or format",
                            pipeline->label);
    g_autofree char *words =
        g_strconcat(GST_MESSAGE_SRC_NAME(message), ": ", failure->message, NULL);
    sg_pipeline_fail(pipeline, SG_ERROR_FILE, words, error);
    /* This is how a display says that the user has closed its window. */
    if (error)
        error->is_final =
            GST_IS_VIDEO_SINK(message->src) &&
            g_error_matches(failure, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND);
    return SG_ERROR_FILE;
}

SgStatus sg_pipeline_check(SgPipeline *pipeline, GstClockTime timeout, SgError *error)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline->bin);
    for (;; timeout = 0) {
        g_autoptr(GstMessage) message = gst_bus_timed_pop(bus, timeout);
        if (!message)
            return SG_OK;
        pipeline->failed |= GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR;
        if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
            return explain(pipeline, message, error);
        pipeline->ended |= GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS;
        if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_LATENCY)
            gst_bin_recalculate_latency(GST_BIN(pipeline->bin));
    }
}

void sg_pipeline_clear(SgPipeline *pipeline)
{
    if (pipeline->bin)
        gst_element_set_state(pipeline->bin, GST_STATE_NULL);
    gst_clear_object(&pipeline->bin);
    g_free(pipeline->label);
}
