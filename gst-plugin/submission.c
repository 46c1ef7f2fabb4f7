/* Handing buffers to the run and collecting the result. The input buffers and the output buffer are
 * mapped and lent to the run, so the element itself copies nothing. */
#include "gst-plugin/runner.h"

struct SgSubmission {
    GstVideoFrame in[SG_MAX_INPUTS], out;
    GstBuffer *surfaces[SG_MAX_INPUTS]; /* in place of a frame, for an input in NVMM */
    guint n_mapped;
    GstBuffer *first, *result;
    GstClockTime running_time, stream_time;
    bool timed;
    SgTiming timing;
    SgPlace place; /* of the result, if the graph makes it */
};

static SgDevice gpu_of(const SgRunner *runner)
{
    return (SgDevice){ SG_DEVICE_CUDA, runner->cuda_index };
}

static void unmap(SgSubmission *submission)
{
    while (submission->n_mapped) {
        const guint index = --submission->n_mapped;
        if (submission->surfaces[index])
            gst_clear_buffer(&submission->surfaces[index]);
        else
            gst_video_frame_unmap(&submission->in[index]);
    }
    if (submission->out.buffer)
        gst_video_frame_unmap(&submission->out);
    submission->out.buffer = NULL;
}

static GstFlowReturn free_submission(SgRunner *runner, SgSubmission *submission, SgStatus status,
                                     const SgError *error)
{
    unmap(submission);
    gst_clear_buffer(&submission->first);
    gst_clear_buffer(&submission->result);
    g_free(submission);
    return status < 0 ? sg_runner_report(runner, error) : status ? GST_FLOW_EOS : GST_FLOW_OK;
}

static SgStatus map_surface(SgRunner *runner, SgSubmission *submission, GstBuffer *buffer,
                            SgLoan *loan, SgError *error)
{
    const SgNvmmReader reader = { sg_run_device(runner->run, NULL), runner->cuda_context,
                                  runner->cuda };
    *loan = (SgLoan){ 0 };
    SG_TRY(sg_nvmm_view(buffer, &runner->in[submission->n_mapped], &reader, &loan->view, error));
    submission->surfaces[submission->n_mapped++] = gst_buffer_ref(buffer);
    return SG_OK;
}

static SgStatus map_input(SgRunner *runner, SgSubmission *submission, GstBuffer *buffer,
                          SgLoan *loan, SgError *error)
{
    const guint index = submission->n_mapped;
    const GstMapFlags on_gpu = sg_cuda_memory_map_flag(buffer, runner->cuda_context);
    if (!gst_buffer_n_memory(buffer) ||
        !gst_video_frame_map(&submission->in[index], &runner->in[index], buffer,
                             GST_MAP_READ | on_gpu))
        return sg_error_set(error, SG_ERROR_FILE,
                            "a buffer does not hold the frame that its caps describe");
    submission->n_mapped++;
    *loan = (SgLoan){ .view = sg_view_from_gst(&submission->in[index],
                                               on_gpu ? gpu_of(runner) : (SgDevice){ 0 }) };

    GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
    const bool staged =
        sg_run_device(runner->run, NULL).kind != SG_DEVICE_CPU && !sg_memory_is_pinned(memory);
    GST_OBJECT_LOCK(runner->element);
    runner->input_host_copies +=
        !on_gpu && (staged || gst_memory_is_type(memory, "gst.cuda.memory"));
    GST_OBJECT_UNLOCK(runner->element);
    return SG_OK;
}

/* GStreamer has no format for floats, Lab or HSV, so those results are drawn into the output
 * buffer. */
static bool is_rendered(const SgRunner *runner)
{
    return sg_format_from_gst(sg_format_to_gst(
               runner->out_shape.format, GST_VIDEO_FORMAT_UNKNOWN)) != runner->out_shape.format;
}

static SgStatus lend_output(SgRunner *runner, SgSubmission *submission, SgError *error)
{
    if (!runner->pool ||
        gst_buffer_pool_acquire_buffer(runner->pool, &submission->result, NULL) != GST_FLOW_OK)
        return sg_error_set(error, SG_ERROR_MEMORY, "cannot get an output buffer");
    const GstMapFlags on_gpu = sg_cuda_memory_map_flag(submission->result, runner->cuda_context);
    if (!gst_video_frame_map(&submission->out, &runner->out, submission->result,
                             GST_MAP_WRITE | on_gpu))
        return sg_error_set(error, SG_ERROR_MEMORY, "cannot map an output buffer");
    if (is_rendered(runner))
        return SG_OK;
    SgLoan loan = { .view = sg_view_from_gst(&submission->out,
                                             on_gpu ? gpu_of(runner) : (SgDevice){ 0 }) };
    if (loan.view.shape.format != runner->out_shape.format &&
        !sg_cuda_clear_chroma(runner, &submission->out, &loan.stream))
        return sg_error_set(error, SG_ERROR_DEVICE, "CUDA failed to fill a chroma plane");
    loan.view.shape = runner->out_shape;
    return sg_run_lend(runner->run, runner->image_sink, &loan, error);
}

static SgStatus submit(SgRunner *runner, SgSubmission *submission, GstBuffer *const *inputs,
                       SgError *error)
{
    SgLoan loans[SG_MAX_INPUTS];
    for (guint i = 0; i < runner->sources->len; i++)
        SG_TRY((runner->in_nvmm[i] ? map_surface : map_input)(runner, submission, inputs[i],
                                                              &loans[i], error));
    if (runner->image_sink)
        SG_TRY(lend_output(runner, submission, error));
    for (guint i = 0; i < runner->sources->len; i++)
        SG_TRY(sg_run_push_timed(runner->run, runner->sources->pdata[i], &loans[i],
                                 submission->timed ? &submission->timing : NULL, SG_FOREVER,
                                 error));
    /* Pulling a result shows that the run is done with the inputs. Without one, we wait here. */
    return runner->image_sink || runner->record_sinks->len
               ? SG_OK
               : sg_run_drain(runner->run, SG_FOREVER, error);
}

GstFlowReturn sg_runner_submit(SgRunner *runner, GstBuffer *const *inputs,
                               const GstSegment *segment, SgSubmission **out)
{
    SgSubmission *submission = g_new0(SgSubmission, 1);
    runner->stream_has_ended = false;
    const GstClockTime time =
        segment->format == GST_FORMAT_TIME ? GST_BUFFER_PTS(inputs[0]) : GST_CLOCK_TIME_NONE;
    submission->first = gst_buffer_ref(inputs[0]);
    submission->running_time = gst_segment_to_running_time(segment, segment->format, time);
    submission->stream_time = gst_segment_to_stream_time(segment, segment->format, time);
    submission->timed = sg_runner_time_frame(runner, submission->running_time,
                                             GST_BUFFER_DURATION(inputs[0]), &submission->timing);
    SgError error;
    const SgStatus status = submit(runner, submission, inputs, &error);
    *out = status ? NULL : submission;
    return status ? free_submission(runner, submission, status, &error) : GST_FLOW_OK;
}

typedef struct MetaCopy {
    SgRunner *runner;
    GstBuffer *to;
} MetaCopy;

/* Copies a meta to the output buffer, scaling any position in it. Metas about the input's memory or
 * colours do not hold for the output, and are left out. */
static gboolean copy_meta(GstBuffer *from, GstMeta **meta, gpointer data)
{
    const MetaCopy *copy = data;
    const GstMetaInfo *info = (*meta)->info;
    GstVideoInfo *in = &copy->runner->in[0], *out = &copy->runner->out;
    const bool recoloured =
        GST_VIDEO_INFO_FORMAT(in) != GST_VIDEO_INFO_FORMAT(out) &&
        gst_meta_api_type_has_tag(info->api,
                                  g_quark_from_static_string(GST_META_TAG_VIDEO_COLORSPACE_STR));
    if (!info->transform_func || recoloured || info->api == GST_PARENT_BUFFER_META_API_TYPE ||
        gst_meta_api_type_has_tag(info->api, g_quark_from_static_string(GST_META_TAG_MEMORY_STR)))
        return TRUE;
    if ((in->width != out->width || in->height != out->height) &&
        gst_meta_api_type_has_tag(info->api,
                                  g_quark_from_static_string(GST_META_TAG_VIDEO_SIZE_STR)))
        info->transform_func(copy->to, *meta, from, gst_video_meta_transform_scale_get_quark(),
                             &(GstVideoMetaTransform){ in, out });
    else
        info->transform_func(copy->to, *meta, from, g_quark_from_static_string("gst-copy"),
                             &(GstMetaTransformCopy){ FALSE, 0, (gsize)-1 });
    return TRUE;
}

static SgStatus pull_image(SgRunner *runner, SgSubmission *submission, SgError *error)
{
    SgBuffer *buffer;
    SgView floats;
    SG_TRY(sg_run_pull(runner->run, runner->image_sink, &buffer, NULL, SG_FOREVER, error));
    submission->place = *sg_buffer_place(buffer);
    const SgView picture = sg_view_from_gst(&submission->out, (SgDevice){ 0 });
    const bool failed = is_rendered(runner) && (sg_buffer_view_host(buffer, &floats, error) ||
                                                sg_view_render(&picture, &floats, error));
    sg_buffer_unref(&buffer);
    return failed ? error->status : SG_OK;
}

static SgStatus pull_record(SgRunner *runner, const SgSubmission *submission, const char *sink,
                            GstStructure *all, SgPlace *place, SgError *error)
{
    SgBuffer *buffer;
    SgView value;
    int64_t frame;
    SG_TRY(sg_run_pull(runner->run, sink, &buffer, &frame, SG_FOREVER, error));
    *place = *sg_buffer_place(buffer);
    const SgStatus status = sg_buffer_view_host(buffer, &value, error);
    g_autoptr(GstStructure) record = status ? NULL : sg_record_structure(sink, &value);
    sg_buffer_unref(&buffer);
    SG_TRY(status);
    gst_structure_set(record, "frame", G_TYPE_INT64, frame, "timestamp", G_TYPE_UINT64,
                      GST_BUFFER_PTS(submission->first), "running-time", G_TYPE_UINT64,
                      submission->running_time, "stream-time", G_TYPE_UINT64,
                      submission->stream_time, NULL);
    if (submission->timed)
        sg_record_set_timing(record, &submission->timing);
    gst_structure_set(all, sink, GST_TYPE_STRUCTURE, record, NULL);
    if (g_atomic_int_get(&runner->post_messages))
        gst_element_post_message(
            runner->element,
            gst_message_new_element(GST_OBJECT(runner->element), g_steal_pointer(&record)));
    return SG_OK;
}

static gboolean copy_field(GQuark name, const GValue *value, gpointer to)
{
    gst_structure_id_set_value(to, name, value);
    return TRUE;
}

static SgStatus unless_held_back(SgStatus pulled)
{
    return pulled == SG_SKIP ? SG_OK : pulled;
}

/* Boxes that were measured in another picture than the buffer's are left off it. */
static void attach_regions(const SgRunner *runner, const SgSubmission *submission,
                           const GValue *record, const SgPlace *place)
{
    if (!record)
        return;
    const GstStructure *table = gst_value_get_structure(record);
    if (runner->image_sink && place->source == submission->place.source)
        sg_regions_attach(submission->result, &runner->out,
                          sg_place_transform(place, &submission->place), table);
    else if (!runner->image_sink && place->source > 0 && runner->sources->len == 1)
        sg_regions_attach(submission->result, &runner->in[0], place->to_source, table);
}

static SgStatus collect(SgRunner *runner, SgSubmission *submission, SgError *error)
{
    g_autoptr(GstStructure) records = gst_structure_new_empty("records");
    g_autoptr(GArray) held = g_array_new(FALSE, TRUE, sizeof(SgPlace));
    SgPlace *places = (void *)g_array_set_size(held, runner->record_sinks->len)->data;
    const SgStatus image = runner->image_sink ? pull_image(runner, submission, error) : SG_OK;
    SG_TRY(unless_held_back(image));
    for (guint i = 0; i < runner->record_sinks->len; i++)
        SG_TRY(unless_held_back(pull_record(runner, submission, runner->record_sinks->pdata[i],
                                            records, &places[i], error)));
    unmap(submission);

    if (image == SG_SKIP) {
        gst_buffer_unref(submission->result);
        submission->result = sg_gap_new(submission->first);
        return SG_OK;
    }
    if (runner->image_sink) {
        gst_buffer_copy_into(submission->result, submission->first,
                             GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, (gsize)-1);
        gst_buffer_foreach_meta(submission->first, copy_meta,
                                &(MetaCopy){ runner, submission->result });
    } else {
        submission->result = gst_buffer_make_writable(g_steal_pointer(&submission->first));
    }
    if (gst_structure_n_fields(records)) {
        /* An earlier streamgraph element may have left its own records. */
        GstCustomMeta *meta = gst_buffer_get_custom_meta(submission->result, SG_META_NAME);
        meta = meta ? meta : gst_buffer_add_custom_meta(submission->result, SG_META_NAME);
        gst_structure_foreach(records, copy_field, gst_custom_meta_get_structure(meta));
    }
    for (guint i = 0; i < runner->record_sinks->len; i++)
        attach_regions(runner, submission,
                       gst_structure_get_value(records, runner->record_sinks->pdata[i]),
                       &places[i]);
    return SG_OK;
}

GstFlowReturn sg_runner_collect(SgRunner *runner, SgSubmission *submission, GstBuffer **result)
{
    SgError error;
    const SgStatus status = collect(runner, submission, &error);
    *result = status ? NULL : g_steal_pointer(&submission->result);
    return free_submission(runner, submission, status, &error);
}
