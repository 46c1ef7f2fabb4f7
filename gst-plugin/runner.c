/* Starting and stopping the run, and choosing the sources and sinks that the pads stand in for. */
#include <string.h>

#include "gst-plugin/runner.h"

/* The elements that are running share their worker threads. */
static struct {
    GMutex lock;
    SgExecutor *executor;
    int users;
} shared;

static SgStatus join_executor(SgRunner *runner, SgError *error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared.lock);
    if (!shared.users)
        SG_TRY(sg_executor_create(&shared.executor, 0, error));
    shared.users++;
    runner->executor = shared.executor;
    return SG_OK;
}

static void leave_executor(SgRunner *runner)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared.lock);
    if (runner->executor && --shared.users == 0)
        sg_executor_destroy(&shared.executor);
    runner->executor = NULL;
}

GstFlowReturn sg_runner_report(SgRunner *runner, const SgError *error)
{
    if (error->status == SG_ERROR_GRAPH || error->status == SG_ERROR_USAGE)
        GST_ELEMENT_ERROR(runner->element, LIBRARY, SETTINGS, ("%s", error->message), (NULL));
    else
        GST_ELEMENT_ERROR(runner->element, RESOURCE, FAILED, ("%s", error->message), (NULL));
    return GST_FLOW_ERROR;
}

static void on_notice(void *opaque, SgNotice notice, const char *message)
{
    const SgRunner *runner = opaque;
    if (notice == SG_NOTICE_BACK)
        GST_ELEMENT_INFO(runner->element, LIBRARY, FAILED, ("%s", message), (NULL));
    else
        GST_ELEMENT_WARNING(runner->element, LIBRARY, FAILED, ("%s", message), (NULL));
    /* Few programs still read the bus while their pipeline shuts down. */
    if (g_atomic_int_get(&runner->is_stopping))
        g_log("streamgraph", G_LOG_LEVEL_MESSAGE, "%s", message);
}

static void on_skip(void *opaque, const char *message)
{
    g_autofree char *text = g_strconcat("skipped ", message, NULL);
    on_notice(opaque, SG_NOTICE_SKIPPED, text);
}

/* Picks `asked` from `names`, or else the only name. `chosen` stays NULL if there are no names. */
static SgStatus choose(const GPtrArray *names, const char *asked, const char *property,
                       char **chosen, SgError *error)
{
    g_autoptr(GString) list = g_string_new("");
    for (guint i = 0; i < names->len; i++) {
        if (asked ? !strcmp(asked, names->pdata[i]) : names->len == 1)
            *chosen = g_strdup(names->pdata[i]);
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    }
    if (*chosen || (!asked && !names->len))
        return SG_OK;
    return sg_error_set(error, SG_ERROR_USAGE, "set the %s property to one of: %s", property,
                        names->len ? list->str : "(there are none)");
}

void sg_runner_wake_output(SgRunner *runner)
{
    SgNodeInfo node = { 0 };
    for (int i = 0; runner->graph && sg_graph_describe_node(runner->graph, i, &node); i++) {
        if (node.activity == SG_ACTIVITY_IDLE && !node.type->n_outputs &&
            !g_strcmp0(node.name, runner->output)) {
            /* If this fails, the start says that there is no such output. */
            g_autofree char *key = g_strconcat(node.name, ".path", NULL);
            sg_graph_set(runner->graph, key, "", NULL);
        }
    }
}

/* Taps, the sinks of included graphs, and those that work only on their own write their files,
 * unless the element is told to take one. */
static bool can_feed_pad(const SgRunner *runner, const SgNodeInfo *node)
{
    return !node->type->n_outputs && node->input_formats & SG_ANY_IMAGE &&
           ((!strchr(node->name, '.') && !node->unbound_param) ||
            !g_strcmp0(node->name, runner->output));
}

static SgStatus choose_bound_nodes(SgRunner *runner, const GPtrArray *given, SgError *error)
{
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) image_sinks = g_ptr_array_new_with_free_func(g_free);
    SgNodeInfo node = { 0 };
    for (int i = 0; sg_graph_describe_node(runner->graph, i, &node); i++) {
        if (node.activity != SG_ACTIVITY_RUNS)
            continue;
        if (!node.type->n_inputs)
            g_ptr_array_add(sources, g_strdup(node.name));
        else if (can_feed_pad(runner, &node))
            g_ptr_array_add(image_sinks, g_strdup(node.name));
        else if (node.writes_stdout)
            g_ptr_array_add(runner->record_sinks, g_strdup(node.name));
    }
    for (guint i = 0; i < (given ? given->len : 1); i++) {
        char *source = NULL;
        SG_TRY(choose(sources, given ? given->pdata[i] : runner->input, "input", &source, error));
        g_ptr_array_add(runner->sources, source);
    }
    if (!runner->sources->len || runner->sources->len > SG_MAX_INPUTS)
        return sg_error_set(error, SG_ERROR_USAGE, "link from 1 to %d inputs", SG_MAX_INPUTS);
    /* A graph that shows several pictures names its main one "out". */
    const bool has_out = g_ptr_array_find_with_equal_func(image_sinks, "out", g_str_equal, NULL);
    return choose(image_sinks,
                  runner->output ? runner->output
                  : has_out      ? "out"
                                 : NULL,
                  "output", &runner->image_sink, error);
}

static SgStatus bind_nodes(SgRunner *runner, SgError *error)
{
    const SgBindParams sink = { .flags = SG_BIND_TELL_HELD_BACK };
    for (guint i = 0; i < runner->sources->len; i++)
        SG_TRY(sg_run_bind(runner->run, runner->sources->pdata[i], NULL, error));
    for (guint i = 0; i < runner->record_sinks->len; i++)
        SG_TRY(sg_run_bind(runner->run, runner->record_sinks->pdata[i], &sink, error));
    return runner->image_sink ? sg_run_bind(runner->run, runner->image_sink, &sink, error) : SG_OK;
}

static bool has_unbound_sink(const SgRunner *runner)
{
    guint sinks = 0;
    SgNodeInfo node = { 0 };
    for (int i = 0; sg_graph_describe_node(runner->graph, i, &node); i++)
        sinks += node.activity == SG_ACTIVITY_RUNS && !node.type->n_outputs;
    return sinks > runner->record_sinks->len + (runner->image_sink != NULL);
}

/* An element that fails ends its stream like any other, so only the pipeline's bus can tell. */
static void watch_for_errors(SgRunner *runner)
{
    g_autoptr(GstObject) top = gst_object_ref(runner->element);
    for (GstObject *parent; (parent = gst_object_get_parent(top)); top = parent)
        gst_object_unref(top);
    sg_errors_start_counting();
    runner->bus = gst_element_get_bus(GST_ELEMENT(top));
    if (runner->bus)
        runner->earlier_errors = sg_errors_on(runner->bus);
}

static SgStatus start(SgRunner *runner, const GPtrArray *sources, void *cuda_context,
                      SgError *error)
{
    *error = runner->problem;
    SG_TRY(error->status);
    if (!runner->graph)
        return sg_error_set(error, SG_ERROR_USAGE, "set the graph property to a YAML file");
    sg_runner_wake_output(runner);
    SG_TRY(join_executor(runner, error));
    const SgRunParams params = { .device = runner->device,
                                 .in_flight = runner->in_flight,
                                 .cuda_context = cuda_context,
                                 .executor = runner->executor,
                                 .on_skip = on_skip,
                                 .on_notice = on_notice,
                                 .opaque = runner };
    SG_TRY(sg_run_create(&runner->run, runner->graph, &params, error));
    const SgDevice device = sg_run_device(runner->run, NULL);
    runner->takes_cuda =
        cuda_context && device.kind == SG_DEVICE_CUDA && device.index == runner->cuda_index;
    runner->cuda_context = runner->takes_cuda ? cuda_context : NULL;
    runner->handle->run = runner->run;
    runner->handle->cuda = runner->cuda ? gst_object_ref(runner->cuda) : NULL;
    SG_TRY(choose_bound_nodes(runner, sources, error));
    SG_TRY(bind_nodes(runner, error));
    g_atomic_int_set(&runner->writes_files, has_unbound_sink(runner));
    if (g_atomic_int_get(&runner->writes_files))
        watch_for_errors(runner);
    /* Negotiation needs the shapes of the unbound sources, which can only be learnt before the
     * start. A source that fails here fails the run too, and is reported then. */
    sg_run_infer(runner->run, NULL, NULL, 0, NULL, NULL, NULL);
    return sg_run_start(runner->run, error);
}

bool sg_runner_start(SgRunner *runner, const GPtrArray *sources)
{
    /* This queries the neighbouring elements, which may query us in turn, so it must not hold the
     * lock. */
    void *cuda_context = sg_cuda_acquire_context(runner);
    SgError error;
    g_rec_mutex_lock(&runner->lock);
    runner->sources = g_ptr_array_new_with_free_func(g_free);
    runner->record_sinks = g_ptr_array_new_with_free_func(g_free);
    runner->handle = g_atomic_rc_box_new0(SgRunHandle);
    g_mutex_init(&runner->handle->lock);
    runner->input_host_copies = 0;
    runner->timekeeper = (SgTimekeeper){ 0 };
    runner->stream_has_ended = false;
    const SgStatus status = start(runner, sources, cuda_context, &error);
    g_rec_mutex_unlock(&runner->lock);
    if (status) {
        sg_runner_report(runner, &error);
        sg_runner_stop(runner);
    }
    return !status;
}

/* Other errors have been posted already, so `error` gets only one from closing the files. */
static void finish(SgRunner *runner, SgError *error)
{
    const bool failed = runner->bus && sg_errors_on(runner->bus) != runner->earlier_errors;
    const bool cut_short = !runner->stream_has_ended && !runner->timekeeper.live;
    if (failed || cut_short)
        sg_run_abort(runner->run,
                     &(SgError){ SG_ERROR_FILE, .message = "the stream did not reach its end" });
    const bool drained = sg_run_drain(runner->run, SG_FOREVER, NULL) == SG_OK;
    sg_run_finish(runner->run, drained ? error : NULL);
}

void sg_runner_stop(SgRunner *runner)
{
    SgError error = { 0 };
    g_rec_mutex_lock(&runner->lock);
    g_atomic_int_set(&runner->is_stopping, TRUE);
    if (runner->pool)
        gst_buffer_pool_set_active(runner->pool, FALSE);
    gst_clear_object(&runner->pool);
    if (runner->handle) {
        g_mutex_lock(&runner->handle->lock);
        runner->handle->run = NULL;
        g_mutex_unlock(&runner->handle->lock);
    }
    if (runner->run) {
        finish(runner, &error);
        g_autoptr(GstStructure) stats = sg_runner_stats(runner);
        GST_INFO_OBJECT(runner->element, "%" GST_PTR_FORMAT, (void *)stats);
    }
    sg_run_destroy(&runner->run);
    g_atomic_int_set(&runner->is_stopping, FALSE);
    leave_executor(runner);
    gst_clear_object(&runner->bus);
    g_clear_pointer(&runner->handle, sg_run_handle_release);
    g_clear_pointer(&runner->sources, g_ptr_array_unref);
    g_clear_pointer(&runner->record_sinks, g_ptr_array_unref);
    g_clear_pointer(&runner->image_sink, g_free);
    gst_clear_object(&runner->cuda);
    g_rec_mutex_unlock(&runner->lock);
    if (error.status)
        sg_runner_report(runner, &error);
}
