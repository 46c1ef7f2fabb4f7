/* The streamgraph element: one input, with frames in flight.
 *
 * The streaming thread submits frames, and a task on the source pad pushes each result as soon as
 * it is ready, so no frame waits for the next one to arrive. Whatever is serialized with the frames
 * first waits for those in flight. */
#include "gst-plugin/runner.h"

enum {
    PROPERTY_QOS = SG_PROPERTY_OWN,
    LATENCY_WINDOW = 16, /* frames */
};

typedef struct SgFilter {
    GstElement element;
    SgRunner runner;
    GstPad *sink, *src;

    /* Only the streaming thread uses these. */
    GstSegment segment;
    GstCaps *caps;
    bool refused; /* an error has been posted about these caps */
    bool discont;
    guint64 processed, dropped;

    SgStats window_start; /* only the task uses it */

    GMutex lock; /* for the rest */
    GCond changed;
    GQueue submissions;
    GstFlowReturn flow;
    bool active, flushing, qos, live;
    GstClockTime earliest, latency;
    gdouble proportion;
} SgFilter;
typedef GstElementClass SgFilterClass;

G_DEFINE_TYPE_WITH_CODE(SgFilter, sg_filter, GST_TYPE_ELEMENT,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_CHILD_PROXY, sg_child_proxy_init))

static void raise_latency(SgFilter *self, GstClockTime latency)
{
    g_mutex_lock(&self->lock);
    const bool announce = latency > self->latency && self->live;
    self->latency = MAX(self->latency, latency);
    g_mutex_unlock(&self->lock);
    if (announce)
        gst_element_post_message(&self->element, gst_message_new_latency(GST_OBJECT(self)));
}

/* Raises the reported latency if the last LATENCY_WINDOW frames took longer. The first such frames
 * include the warm-up, and do not count. */
static void watch_latency(SgFilter *self)
{
    const SgStats before = self->window_start;
    SgStats now = { 0 };
    sg_run_read_stats(self->runner.run, &now);
    if (now.frames < before.frames + LATENCY_WINDOW)
        return;
    self->window_start = now;
    const double mean =
        (now.mean_latency * (double)now.frames - before.mean_latency * (double)before.frames) /
        (double)(now.frames - before.frames);
    g_mutex_lock(&self->lock);
    const bool too_low = before.frames && self->live && mean * GST_SECOND > (double)self->latency;
    g_mutex_unlock(&self->lock);
    if (too_low)
        raise_latency(self, (GstClockTime)(1.5 * mean * GST_SECOND));
}

/* Needs the lock. After a failure or in a flush the result is still collected, and then dropped,
 * because the streaming thread may be waiting for room in the run. */
static void forward_oldest(SgFilter *self)
{
    SgSubmission *submission = g_queue_peek_head(&self->submissions);
    const bool wanted =
        !self->flushing && (self->flow == GST_FLOW_OK || self->flow == GST_FLOW_NOT_LINKED);
    g_mutex_unlock(&self->lock);
    GstBuffer *result;
    GstFlowReturn flow = sg_runner_collect(&self->runner, submission, &result);
    watch_latency(self);
    if (result && wanted)
        flow = gst_pad_push(self->src, g_steal_pointer(&result));
    gst_clear_buffer(&result);
    g_mutex_lock(&self->lock);
    self->flow = wanted ? flow : self->flow;
    g_queue_pop_head(&self->submissions);
    g_cond_broadcast(&self->changed);
}

static void output_task(gpointer data)
{
    SgFilter *self = data;
    g_mutex_lock(&self->lock);
    while (self->active || self->submissions.length) {
        if (self->submissions.length)
            forward_oldest(self);
        else
            g_cond_wait(&self->changed, &self->lock);
    }
    g_mutex_unlock(&self->lock);
    gst_pad_pause_task(self->src);
}

/* What became of the results so far. */
static GstFlowReturn current_flow(SgFilter *self)
{
    g_mutex_lock(&self->lock);
    const GstFlowReturn flow = self->flushing ? GST_FLOW_FLUSHING : self->flow;
    g_mutex_unlock(&self->lock);
    return flow;
}

static GstFlowReturn drain(SgFilter *self)
{
    g_mutex_lock(&self->lock);
    while (self->submissions.length && self->active)
        g_cond_wait(&self->changed, &self->lock);
    g_mutex_unlock(&self->lock);
    return current_flow(self);
}

static bool is_flushing(SgFilter *self)
{
    g_mutex_lock(&self->lock);
    const bool flushing = self->flushing;
    g_mutex_unlock(&self->lock);
    return flushing;
}

static void set_flushing(SgFilter *self, bool flushing)
{
    g_mutex_lock(&self->lock);
    self->flushing = flushing;
    g_mutex_unlock(&self->lock);
}

static void begin_stream(SgFilter *self)
{
    sg_run_forget(self->runner.run);
    gst_segment_init(&self->segment, GST_FORMAT_TIME);
    g_mutex_lock(&self->lock);
    self->flow = GST_FLOW_OK;
    self->earliest = GST_CLOCK_TIME_NONE;
    g_mutex_unlock(&self->lock);
}

static gboolean activate_src(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
    SgFilter *self = (SgFilter *)parent;
    if (mode != GST_PAD_MODE_PUSH)
        return FALSE;
    g_mutex_lock(&self->lock);
    self->active = active;
    self->flushing = !active;
    g_cond_broadcast(&self->changed);
    g_mutex_unlock(&self->lock);
    if (active)
        return gst_pad_start_task(pad, output_task, self, NULL);
    /* The task may be stopped before it has run. */
    const gboolean stopped = gst_pad_stop_task(pad);
    g_mutex_lock(&self->lock);
    while (self->submissions.length)
        forward_oldest(self);
    g_mutex_unlock(&self->lock);
    return stopped;
}

/* Needs no submission to be in flight. After a flush has cut it short, the next buffer repeats it.
 */
static GstFlowReturn negotiate(SgFilter *self)
{
    gst_pad_check_reconfigure(self->src);
    g_autoptr(GstCaps) caps = sg_runner_negotiate(&self->runner, &self->caps, self->src);
    g_autoptr(GstCaps) current = gst_pad_get_current_caps(self->src);
    self->refused = !caps;
    if (!caps)
        return GST_FLOW_NOT_NEGOTIATED;
    /* Caps are stored on the pad whatever the next element says, so only a flush fails this. */
    if (!(current && gst_caps_is_equal(caps, current)) && !gst_pad_set_caps(self->src, caps)) {
        gst_pad_mark_reconfigure(self->src);
        return GST_FLOW_FLUSHING;
    }
    /* A graph that keeps up takes at most one frame's time, which serves until it is measured. */
    const GstVideoInfo *in = &self->runner.in[0];
    if (in->fps_n > 0)
        raise_latency(self, gst_util_uint64_scale_int(GST_SECOND, in->fps_d, in->fps_n));
    return GST_FLOW_OK;
}

static bool drop_if_late(SgFilter *self, GstBuffer *buffer)
{
    const GstClockTime time = GST_BUFFER_PTS(buffer), duration = GST_BUFFER_DURATION(buffer);
    if (self->segment.format != GST_FORMAT_TIME)
        return false;
    const GstClockTime running_time =
        gst_segment_to_running_time(&self->segment, GST_FORMAT_TIME, time);
    g_mutex_lock(&self->lock);
    const GstClockTime earliest = self->qos ? self->earliest : GST_CLOCK_TIME_NONE;
    const gdouble proportion = self->proportion;
    const bool live = self->live;
    g_mutex_unlock(&self->lock);
    if (!GST_CLOCK_TIME_IS_VALID(earliest) || !GST_CLOCK_TIME_IS_VALID(running_time) ||
        running_time > earliest)
        return false;
    GstMessage *message = gst_message_new_qos(
        GST_OBJECT(self), live, running_time,
        gst_segment_to_stream_time(&self->segment, GST_FORMAT_TIME, time), time, duration);
    gst_message_set_qos_values(message, GST_CLOCK_DIFF(running_time, earliest), proportion,
                               1000000);
    gst_message_set_qos_stats(message, GST_FORMAT_BUFFERS, self->processed, ++self->dropped);
    gst_element_post_message(&self->element, message);
    self->discont = true;
    return true;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *given)
{
    (void)pad;
    SgFilter *self = (SgFilter *)parent;
    g_autoptr(GstBuffer) buffer = given;
    const bool has_caps = self->caps && !self->refused;
    GstFlowReturn flow = current_flow(self);
    if (!has_caps && flow != GST_FLOW_FLUSHING)
        flow = GST_FLOW_NOT_NEGOTIATED;
    if (has_caps && gst_pad_needs_reconfigure(self->src)) {
        flow = drain(self);
        if (flow == GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED)
            flow = negotiate(self);
    }
    if ((flow != GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED) || drop_if_late(self, buffer))
        return flow;
    if (self->discont) {
        buffer = gst_buffer_make_writable(buffer);
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
        self->discont = false;
    }
    SgSubmission *submission;
    const GstFlowReturn submitted =
        sg_runner_submit(&self->runner, &buffer, &self->segment, &submission);
    if (submitted != GST_FLOW_OK)
        return submitted;
    self->processed++;
    g_mutex_lock(&self->lock);
    g_queue_push_tail(&self->submissions, submission);
    g_cond_broadcast(&self->changed);
    g_mutex_unlock(&self->lock);
    return flow;
}

static GstFlowReturn change_caps(SgFilter *self, GstEvent *event)
{
    GstCaps *caps;
    gst_event_parse_caps(event, &caps);
    /* Upstream repeats caps that were refused, and one error is enough. */
    if (caps == self->caps && self->refused)
        return GST_FLOW_NOT_NEGOTIATED;
    gst_caps_replace(&self->caps, caps);
    return negotiate(self);
}

/* An event that a flush overtakes returns GST_FLOW_FLUSHING, as it would have if the flush had come
 * first. Upstream then sends a sticky one again, where any other failure would be an error. */
static GstFlowReturn sink_event(GstPad *pad, GstObject *parent, GstEvent *given)
{
    SgFilter *self = (SgFilter *)parent;
    g_autoptr(GstEvent) event = given;
    const GstEventType type = GST_EVENT_TYPE(event);
    const GstFlowReturn flow = GST_EVENT_IS_SERIALIZED(event) ? drain(self) : GST_FLOW_OK;
    if (GST_EVENT_IS_SERIALIZED(event) && type != GST_EVENT_FLUSH_STOP && is_flushing(self))
        return GST_FLOW_FLUSHING;
    switch (type) {
    case GST_EVENT_FLUSH_START:
        set_flushing(self, true);
        break;
    case GST_EVENT_FLUSH_STOP:
        set_flushing(self, false);
        begin_stream(self);
        break;
    case GST_EVENT_STREAM_START:
        begin_stream(self);
        break;
    case GST_EVENT_SEGMENT:
        gst_event_copy_segment(event, &self->segment);
        break;
    case GST_EVENT_CAPS:
        return change_caps(self, event);
    case GST_EVENT_EOS:
        self->runner.stream_has_ended = true;
        /* Upstream would post this error after its next push, but it has none left. */
        if (flow == GST_FLOW_NOT_NEGOTIATED)
            GST_ELEMENT_FLOW_ERROR(self, flow);
        break;
    default:
        break;
    }
    if (gst_pad_event_default(pad, parent, g_steal_pointer(&event)))
        return GST_FLOW_OK;
    return GST_PAD_IS_FLUSHING(self->src) ? GST_FLOW_FLUSHING : GST_FLOW_ERROR;
}

static gboolean src_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    SgFilter *self = (SgFilter *)parent;
    if (GST_EVENT_TYPE(event) == GST_EVENT_QOS) {
        GstClockTimeDiff lateness;
        GstClockTime time;
        g_mutex_lock(&self->lock);
        /* A recording can wait, and a slow screen must not make holes in the graph's files. The
         * event ends here, as a decoder would drop frames for it too. */
        const bool needs_every_frame = !self->live && g_atomic_int_get(&self->runner.writes_files);
        gst_event_parse_qos(event, NULL, &self->proportion, &lateness, &time);
        if (!needs_every_frame)
            self->earliest = GST_CLOCK_TIME_IS_VALID(time) ? time + (GstClockTime)lateness : time;
        g_mutex_unlock(&self->lock);
        if (needs_every_frame) {
            gst_event_unref(event);
            return TRUE;
        }
    }
    return gst_pad_event_default(pad, parent, event);
}

static gboolean answer_latency(SgFilter *self, GstQuery *query)
{
    gboolean live;
    GstClockTime least, most;
    if (!gst_pad_peer_query(self->sink, query))
        return FALSE;
    gst_query_parse_latency(query, &live, &least, &most);
    g_mutex_lock(&self->lock);
    self->live = live;
    gst_query_set_latency(query, live, least + self->latency,
                          GST_CLOCK_TIME_IS_VALID(most) ? most + self->latency : most);
    g_mutex_unlock(&self->lock);
    return TRUE;
}

static gboolean answer_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    SgFilter *self = (SgFilter *)parent;
    if (GST_QUERY_IS_SERIALIZED(query))
        drain(self);
    if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
        GstCaps *filter;
        gst_query_parse_caps(query, &filter);
        g_autoptr(GstCaps) caps =
            pad == self->sink ? sg_runner_input_caps(&self->runner, 0, self->src, true, filter)
                              : sg_runner_output_caps(&self->runner, self->sink, filter);
        gst_query_set_caps_result(query, caps);
        return TRUE;
    }
    if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION && pad == self->sink) {
        if (!self->runner.image_sink)
            gst_pad_peer_query(self->src, query);
        sg_runner_propose_allocation(&self->runner, query);
        return TRUE;
    }
    if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY && pad == self->src)
        return answer_latency(self, query);
    return sg_cuda_answer_query(&self->runner, query) || gst_pad_query_default(pad, parent, query);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change)
{
    SgFilter *self = (SgFilter *)element;
    if (change == GST_STATE_CHANGE_READY_TO_PAUSED) {
        self->refused = self->discont = self->live = false;
        self->processed = self->dropped = self->latency = 0;
        self->window_start = (SgStats){ 0 };
        if (!sg_runner_start(&self->runner, NULL))
            return GST_STATE_CHANGE_FAILURE;
        begin_stream(self);
    }
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(sg_filter_parent_class)->change_state(element, change);
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY ||
        (change == GST_STATE_CHANGE_READY_TO_PAUSED && result == GST_STATE_CHANGE_FAILURE)) {
        g_mutex_lock(&self->lock);
        while (self->submissions.length)
            forward_oldest(self);
        g_mutex_unlock(&self->lock);
        sg_runner_stop(&self->runner);
        gst_clear_caps(&self->caps);
    }
    return result;
}

static void set_context(GstElement *element, GstContext *context)
{
    sg_cuda_set_context(element, context);
    GST_ELEMENT_CLASS(sg_filter_parent_class)->set_context(element, context);
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    SgFilter *self = (SgFilter *)object;
    if (id != PROPERTY_QOS) {
        sg_runner_set_property(object, id, value, spec);
        return;
    }
    g_mutex_lock(&self->lock);
    self->qos = g_value_get_boolean(value);
    g_mutex_unlock(&self->lock);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    if (id == PROPERTY_QOS)
        g_value_set_boolean(value, ((SgFilter *)object)->qos);
    else
        sg_runner_get_property(object, id, value, spec);
}

static void finalize(GObject *object)
{
    SgFilter *self = (SgFilter *)object;
    sg_runner_clear(&self->runner);
    g_cond_clear(&self->changed);
    g_mutex_clear(&self->lock);
    G_OBJECT_CLASS(sg_filter_parent_class)->finalize(object);
}

static void sg_filter_class_init(SgFilterClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    sg_runner_class_init(object_class, true);
    g_object_class_install_property(
        object_class, PROPERTY_QOS,
        g_param_spec_boolean("qos", "QoS", "Drop frames that would be late", TRUE,
                             G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS |
                                 GST_PARAM_MUTABLE_PLAYING));
    klass->change_state = change_state;
    klass->set_context = set_context;
    sg_add_pad_template(klass, "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_TYPE_PAD);
    sg_add_pad_template(klass, "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_TYPE_PAD);
    gst_element_class_set_static_metadata(
        klass, "streamgraph", "Filter/Analyzer/Video",
        "Runs a streamgraph YAML graph on each frame, on the CPU or on CUDA",
        "The streamgraph authors");
}

static void sg_filter_init(SgFilter *self)
{
    sg_runner_init(&self->runner, &self->element);
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
    self->qos = true;
    self->sink =
        gst_pad_new_from_template(gst_element_get_pad_template(GST_ELEMENT(self), "sink"), "sink");
    gst_pad_set_chain_function(self->sink, chain);
    gst_pad_set_event_full_function(self->sink, sink_event);
    gst_pad_set_query_function(self->sink, answer_query);
    GST_PAD_SET_ACCEPT_TEMPLATE(self->sink);
    gst_element_add_pad(&self->element, self->sink);
    self->src =
        gst_pad_new_from_template(gst_element_get_pad_template(GST_ELEMENT(self), "src"), "src");
    gst_pad_set_activatemode_function(self->src, activate_src);
    gst_pad_set_event_function(self->src, src_event);
    gst_pad_set_query_function(self->src, answer_query);
    sg_gap_prepare_pad(self->src);
    gst_element_add_pad(&self->element, self->src);
}
