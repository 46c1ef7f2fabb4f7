/* The properties that both elements have. */
#include "gst-plugin/runner.h"

enum {
    PROPERTY_GRAPH = 1,
    PROPERTY_DEVICE,
    PROPERTY_IN_FLIGHT,
    PROPERTY_INPUT,
    PROPERTY_OUTPUT,
    PROPERTY_POST_MESSAGES,
    PROPERTY_STATS,
};

static const char RUNNER_KEY[] = "streamgraph-runner";

void sg_runner_init(SgRunner *runner, GstElement *element)
{
    runner->element = element;
    runner->children = g_ptr_array_new();
    g_rec_mutex_init(&runner->lock);
    g_object_set_data(G_OBJECT(element), RUNNER_KEY, runner);
}

void sg_runner_clear(SgRunner *runner)
{
    sg_children_release(runner);
    g_ptr_array_unref(runner->children);
    sg_graph_destroy(&runner->graph);
    gst_clear_object(&runner->cuda);
    g_free(runner->path);
    g_free(runner->device);
    g_free(runner->input);
    g_free(runner->output);
    g_rec_mutex_clear(&runner->lock);
}

SgRunner *sg_runner_of(gpointer element)
{
    return g_object_get_data(element, RUNNER_KEY);
}

void sg_runner_class_init(GObjectClass *klass, bool one_input)
{
    const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS,
                      stopped = flags | GST_PARAM_MUTABLE_READY;
    g_object_class_install_property(
        klass, PROPERTY_GRAPH,
        g_param_spec_string(
            "graph", "Graph",
            "The YAML file. Its nodes become children, so that node::param=value sets a param, "
            "also while playing; \"sgrun --describe TYPE\" lists those",
            NULL, stopped));
    g_object_class_install_property(
        klass, PROPERTY_DEVICE,
        g_param_spec_string("device", "Device",
                            "auto, cpu, cuda[:N] or sim[:N]; the default is the graph's", NULL,
                            stopped));
    g_object_class_install_property(
        klass, PROPERTY_OUTPUT,
        g_param_spec_string("output", "Output",
                            "The image sink that feeds the source pad, if there are several", NULL,
                            stopped));
    g_object_class_install_property(
        klass, PROPERTY_POST_MESSAGES,
        g_param_spec_boolean("post-messages", "Post messages",
                             "Post the records of \"-\" sinks as \"streamgraph\" element "
                             "messages. They are always on the buffer, in a " SG_META_NAME,
                             FALSE, flags | GST_PARAM_MUTABLE_PLAYING));
    g_object_class_install_property(
        klass, PROPERTY_STATS,
        g_param_spec_boxed(
            "stats", "Statistics",
            "frames, copies and copied-bytes between memory spaces, input-host-copies, and "
            "mean-latency and p99-latency in seconds",
            GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
    if (!one_input)
        return;
    g_object_class_install_property(
        klass, PROPERTY_INPUT,
        g_param_spec_string("input", "Input",
                            "The source that the sink pad feeds, if there are several", NULL,
                            stopped));
    g_object_class_install_property(
        klass, PROPERTY_IN_FLIGHT,
        g_param_spec_int("in-flight", "In flight",
                         "Frames at work at once; 0 leaves it to the graph", 0, 64, 0, stopped));
}

static void replace(char **text, const GValue *value)
{
    g_free(*text);
    *text = g_value_dup_string(value);
}

/* The graph is loaded as soon as it is named, because node::param settings need its children. */
static void load_graph(SgRunner *runner)
{
    sg_graph_destroy(&runner->graph);
    runner->problem.status = SG_OK;
    if (runner->path)
        sg_graph_load_file(&runner->graph, runner->path, NULL, &runner->problem);
    sg_children_rebuild(runner);
}

void sg_runner_set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    SgRunner *runner = sg_runner_of(object);
    g_rec_mutex_lock(&runner->lock);
    if (id == PROPERTY_POST_MESSAGES) {
        g_atomic_int_set(&runner->post_messages, g_value_get_boolean(value));
    } else if (runner->run) {
        GST_ELEMENT_WARNING(runner->element, LIBRARY, SETTINGS,
                            ("%s can change only in the READY state", spec->name), (NULL));
    } else if (id == PROPERTY_IN_FLIGHT) {
        runner->in_flight = g_value_get_int(value);
    } else if (id == PROPERTY_GRAPH) {
        replace(&runner->path, value);
        load_graph(runner);
    } else {
        replace(id == PROPERTY_DEVICE  ? &runner->device
                : id == PROPERTY_INPUT ? &runner->input
                                       : &runner->output,
                value);
    }
    g_rec_mutex_unlock(&runner->lock);
}

GstStructure *sg_runner_stats(SgRunner *runner)
{
    if (runner->run)
        sg_run_read_stats(runner->run, &runner->stats);
    GST_OBJECT_LOCK(runner->element);
    const guint64 host_copies = runner->input_host_copies;
    GST_OBJECT_UNLOCK(runner->element);
    return gst_structure_new("stats", "frames", G_TYPE_INT64, runner->stats.frames, "copies",
                             G_TYPE_INT64, runner->stats.copies, "copied-bytes", G_TYPE_INT64,
                             runner->stats.copied_bytes, "input-host-copies", G_TYPE_INT64,
                             host_copies, "mean-latency", G_TYPE_DOUBLE, runner->stats.mean_latency,
                             "p99-latency", G_TYPE_DOUBLE, runner->stats.p99_latency, NULL);
}

void sg_runner_get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    (void)spec;
    SgRunner *runner = sg_runner_of(object);
    g_rec_mutex_lock(&runner->lock);
    if (id == PROPERTY_POST_MESSAGES)
        g_value_set_boolean(value, runner->post_messages);
    else if (id == PROPERTY_IN_FLIGHT)
        g_value_set_int(value, runner->in_flight);
    else if (id == PROPERTY_STATS)
        g_value_take_boxed(value, sg_runner_stats(runner));
    else
        g_value_set_string(value, id == PROPERTY_GRAPH    ? runner->path
                                  : id == PROPERTY_DEVICE ? runner->device
                                  : id == PROPERTY_INPUT  ? runner->input
                                                          : runner->output);
    g_rec_mutex_unlock(&runner->lock);
}
