/* The streamgraphmux element: a pad for each source, and frames paired by their running time. The
 * first pad gives the output its timestamps, and passes through if there is no image sink. */
#include <string.h>

#include <gst/base/gstaggregator.h>

#include "gst-plugin/runner.h"

static const char PAD_PREFIX[] = "sink_";

typedef struct SgMux {
    GstAggregator aggregator;
    SgRunner runner;
    GPtrArray *pads; /* those that the run started with, in the order of the runner's sources */
    GstCaps *caps[SG_MAX_INPUTS];
    bool caps_changed;
    /* A frame that was taken off its pad's queue to see the one after it, or NULL. */
    GstBuffer *held[SG_MAX_INPUTS];
} SgMux;
typedef GstAggregatorClass SgMuxClass;

G_DEFINE_TYPE_WITH_CODE(SgMux, sg_mux, GST_TYPE_AGGREGATOR,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_CHILD_PROXY, sg_child_proxy_init))

#define PARENT GST_AGGREGATOR_CLASS(sg_mux_parent_class)

/* A pad that is asked for with no name gets the first source that has none. */
static GstAggregatorPad *create_new_pad(GstAggregator *aggregator, GstPadTemplate *template,
                                        const gchar *asked, const GstCaps *caps)
{
    (void)caps;
    SgRunner *runner = &((SgMux *)aggregator)->runner;
    g_autofree char *name = asked && !strchr(asked, '%') ? g_strdup(asked) : NULL;
    SgNodeInfo node = { 0 };
    g_rec_mutex_lock(&runner->lock);
    sg_runner_wake_output(runner);
    for (int i = 0; !name && runner->graph && sg_graph_describe_node(runner->graph, i, &node);
         i++) {
        g_autofree char *candidate = g_strconcat(PAD_PREFIX, node.name, NULL);
        g_autoptr(GstPad) taken = gst_element_get_static_pad(runner->element, candidate);
        if (!node.type->n_inputs && node.activity == SG_ACTIVITY_RUNS && !taken)
            name = g_steal_pointer(&candidate);
    }
    /* With a bad graph any name will do, so that linking succeeds and the start can say why. */
    if (!name && !runner->graph)
        name = g_strdup_printf("%s%u", PAD_PREFIX, runner->element->numsinkpads);
    const bool possible = name && !runner->run;
    g_rec_mutex_unlock(&runner->lock);
    return possible ? g_object_new(GST_TYPE_AGGREGATOR_PAD, "name", name, "direction", GST_PAD_SINK,
                                   "template", template, NULL)
                    : NULL;
}

static gboolean list_pad(GstElement *element, GstPad *pad, gpointer sources)
{
    g_ptr_array_add(((SgMux *)element)->pads, gst_object_ref(pad));
    g_ptr_array_add(sources, GST_PAD_NAME(pad) + strlen(PAD_PREFIX));
    return TRUE;
}

static gboolean start(GstAggregator *aggregator)
{
    SgMux *self = (SgMux *)aggregator;
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    gst_element_foreach_sink_pad(GST_ELEMENT(self), list_pad, sources);
    const bool started = sg_runner_start(&self->runner, sources);
    if (!started)
        g_ptr_array_set_size(self->pads, 0);
    return started;
}

static void release_held(SgMux *self)
{
    for (int i = 0; i < SG_MAX_INPUTS; i++)
        gst_clear_buffer(&self->held[i]);
}

static gboolean stop(GstAggregator *aggregator)
{
    SgMux *self = (SgMux *)aggregator;
    sg_runner_stop(&self->runner);
    g_ptr_array_set_size(self->pads, 0);
    for (int i = 0; i < SG_MAX_INPUTS; i++)
        gst_clear_caps(&self->caps[i]);
    release_held(self);
    return TRUE;
}

static GstFlowReturn flush(GstAggregator *aggregator)
{
    SgRun *run = ((SgMux *)aggregator)->runner.run;
    if (run)
        sg_run_forget(run);
    release_held((SgMux *)aggregator);
    return GST_FLOW_OK;
}

static gboolean sink_event(GstAggregator *aggregator, GstAggregatorPad *pad, GstEvent *event)
{
    SgMux *self = (SgMux *)aggregator;
    guint index;
    const GstEventType type = GST_EVENT_TYPE(event);
    if ((type == GST_EVENT_CAPS || type == GST_EVENT_SEGMENT) &&
        g_ptr_array_find(self->pads, pad, &index)) {
        /* A held frame would be misread from here on. */
        gst_clear_buffer(&self->held[index]);
        if (type == GST_EVENT_CAPS) {
            GstCaps *caps;
            gst_event_parse_caps(event, &caps);
            self->caps_changed |= gst_caps_replace(&self->caps[index], caps);
        }
    }
    return PARENT->sink_event(aggregator, pad, event);
}

static gboolean sink_query(GstAggregator *aggregator, GstAggregatorPad *pad, GstQuery *query)
{
    SgMux *self = (SgMux *)aggregator;
    if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
        GstCaps *filter;
        GST_OBJECT_LOCK(self);
        const guint index = (guint)g_list_index(GST_ELEMENT(self)->sinkpads, pad);
        GST_OBJECT_UNLOCK(self);
        gst_query_parse_caps(query, &filter);
        g_autoptr(GstCaps) caps =
            sg_runner_input_caps(&self->runner, index, aggregator->srcpad, index == 0, filter);
        gst_query_set_caps_result(query, caps);
        return TRUE;
    }
    if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
        sg_runner_propose_allocation(&self->runner, query);
        return TRUE;
    }
    return sg_cuda_answer_query(&self->runner, query) || PARENT->sink_query(aggregator, pad, query);
}

static gboolean src_query(GstAggregator *aggregator, GstQuery *query)
{
    return sg_cuda_answer_query(&((SgMux *)aggregator)->runner, query) ||
           PARENT->src_query(aggregator, query);
}

/* Negotiation is put off until aggregate() has a buffer, and so caps, from every pad. */
static gboolean negotiate(GstAggregator *aggregator)
{
    ((SgMux *)aggregator)->caps_changed = true;
    return TRUE;
}

static GstClockTime running_time_of(GstAggregatorPad *pad, GstBuffer *buffer)
{
    return pad->segment.format == GST_FORMAT_TIME
               ? gst_segment_to_running_time(&pad->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer))
               : GST_CLOCK_TIME_NONE;
}

/* By the stated rate, or 0. */
static GstClockTime frame_time(const GstCaps *caps)
{
    GstVideoInfo info;
    return caps && gst_video_info_from_caps(&info, caps) && info.fps_n > 0
               ? gst_util_uint64_scale_int(GST_SECOND, info.fps_d, info.fps_n)
               : 0;
}

/* Moves a pad on from its oldest frame. */
static void pass(SgMux *self, guint index)
{
    if (self->held[index])
        gst_clear_buffer(&self->held[index]);
    else
        gst_aggregator_pad_drop_buffer(self->pads->pdata[index]);
}

/* Returns whether `frame`, a pad's oldest, is the nearest to `wanted` that the pad will have. If
 * not, it is dropped. If it has no duration, only the next frame can tell, and it is held. */
static bool settle(SgMux *self, guint index, GstBuffer *frame, GstClockTime wanted)
{
    GstAggregatorPad *pad = self->pads->pdata[index];
    const GstClockTime time = running_time_of(pad, frame);
    GstClockTime interval = GST_BUFFER_DURATION(frame);
    if (!GST_CLOCK_TIME_IS_VALID(time) || time >= wanted)
        return true;
    if (self->held[index]) {
        g_autoptr(GstBuffer) next = gst_aggregator_pad_peek_buffer(pad);
        const GstClockTime next_time = next ? running_time_of(pad, next) : GST_CLOCK_TIME_NONE;
        if (!next && !gst_aggregator_pad_is_eos(pad))
            return false;
        interval = GST_CLOCK_TIME_IS_VALID(next_time) && next_time > time
                       ? next_time - time
                       : frame_time(self->caps[index]);
    } else if (!GST_CLOCK_TIME_IS_VALID(interval)) {
        self->held[index] = gst_aggregator_pad_pop_buffer(pad);
        return false;
    }
    if (time + interval / 2 >= wanted)
        return true;
    pass(self, index);
    return false;
}

/* Returns whether `frames` belong together. If not, some are dropped or held. */
static bool pair_up(SgMux *self, GstBuffer *const *frames)
{
    GstClockTime latest = 0;
    for (guint i = 0; i < self->pads->len; i++) {
        const GstClockTime time = running_time_of(self->pads->pdata[i], frames[i]);
        if (sg_is_gap(frames[i])) {
            pass(self, i);
            return false;
        }
        latest = GST_CLOCK_TIME_IS_VALID(time) ? MAX(latest, time) : latest;
    }
    bool paired = true;
    for (guint i = 0; i < self->pads->len; i++)
        paired &= settle(self, i, frames[i], latest);
    return paired;
}

static GstFlowReturn process(SgMux *self, GstBuffer *const *frames)
{
    GstAggregator *aggregator = &self->aggregator;
    if (self->caps_changed) {
        g_autoptr(GstCaps) caps =
            sg_runner_negotiate(&self->runner, self->caps, aggregator->srcpad);
        if (!caps)
            return GST_FLOW_NOT_NEGOTIATED;
        const GstClockTime frame = frame_time(self->caps[0]);
        gst_aggregator_set_src_caps(aggregator, caps);
        /* One frame of waiting for a partner, and one of work. */
        gst_aggregator_set_latency(aggregator, 2 * frame, 2 * frame);
        self->caps_changed = false;
    }
    GstAggregatorPad *first = self->pads->pdata[0];
    const GstClockTime time = running_time_of(first, frames[0]);
    SgSubmission *submission;
    GstBuffer *result = NULL;
    GstFlowReturn flow = sg_runner_submit(&self->runner, frames, &first->segment, &submission);
    for (guint i = 0; i < self->pads->len; i++)
        pass(self, i);
    if (flow == GST_FLOW_OK)
        flow = sg_runner_collect(&self->runner, submission, &result);
    if (flow != GST_FLOW_OK)
        return flow;
    GstSegment *segment = &GST_AGGREGATOR_PAD(aggregator->srcpad)->segment;
    segment->position = GST_BUFFER_PTS(result) =
        gst_segment_position_from_running_time(segment, GST_FORMAT_TIME, time);
    GST_BUFFER_DTS(result) = GST_CLOCK_TIME_NONE;
    return gst_aggregator_finish_buffer(aggregator, result);
}

static GstFlowReturn aggregate(GstAggregator *aggregator, gboolean timeout)
{
    (void)timeout;
    SgMux *self = (SgMux *)aggregator;
    GstBuffer *frames[SG_MAX_INPUTS] = { 0 };
    GstFlowReturn flow = GST_FLOW_OK;
    bool complete = true;
    for (guint i = 0; i < self->pads->len; i++) {
        frames[i] = self->held[i] ? gst_buffer_ref(self->held[i])
                                  : gst_aggregator_pad_peek_buffer(self->pads->pdata[i]);
        complete &= frames[i] != NULL;
        if (!frames[i] && (gst_aggregator_pad_is_eos(self->pads->pdata[i]) ||
                           !GST_OBJECT_PARENT(self->pads->pdata[i])))
            flow = GST_FLOW_EOS;
    }
    self->runner.stream_has_ended |= flow == GST_FLOW_EOS;
    if (complete && frames[0] && pair_up(self, frames))
        flow = process(self, frames);
    for (guint i = 0; i < self->pads->len; i++)
        gst_clear_buffer(&frames[i]);
    return flow;
}

static void set_context(GstElement *element, GstContext *context)
{
    sg_cuda_set_context(element, context);
    GST_ELEMENT_CLASS(PARENT)->set_context(element, context);
}

static void finalize(GObject *object)
{
    SgMux *self = (SgMux *)object;
    sg_runner_clear(&self->runner);
    g_ptr_array_unref(self->pads);
    G_OBJECT_CLASS(PARENT)->finalize(object);
}

static void sg_mux_class_init(SgMuxClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    object_class->set_property = sg_runner_set_property;
    object_class->get_property = sg_runner_get_property;
    object_class->finalize = finalize;
    sg_runner_class_init(object_class, false);
    element_class->set_context = set_context;
    sg_add_pad_template(element_class, "sink_%s", GST_PAD_SINK, GST_PAD_REQUEST,
                        GST_TYPE_AGGREGATOR_PAD);
    sg_add_pad_template(element_class, "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_TYPE_AGGREGATOR_PAD);
    gst_element_class_set_static_metadata(element_class, "streamgraph with several inputs",
                                          "Filter/Analyzer/Video",
                                          "Runs a streamgraph YAML graph on frames from several "
                                          "streams; the pad sink_NAME feeds the source NAME",
                                          "The streamgraph authors");
    klass->create_new_pad = create_new_pad;
    klass->start = start;
    klass->stop = stop;
    klass->flush = flush;
    klass->sink_event = sink_event;
    klass->sink_query = sink_query;
    klass->src_query = src_query;
    klass->negotiate = negotiate;
    klass->aggregate = aggregate;
}

static void sg_mux_init(SgMux *self)
{
    sg_runner_init(&self->runner, GST_ELEMENT(self));
    sg_gap_prepare_pad(self->aggregator.srcpad);
    self->pads = g_ptr_array_new_with_free_func(gst_object_unref);
}
