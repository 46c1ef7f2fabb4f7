/* The graph's nodes as GstChildProxy children. Each node type gets a GObject class whose properties
 * come from its descriptor. An included graph is a child too, through which its nodes are reached.
 */
#include <string.h>

#include "gst-plugin/runner.h"

/* After its type's params, each child has those of these keys that suit it. */
enum {
    KEY_DEVICE,
    KEY_IN,
    KEY_TAP,
    KEY_ENABLED,
    KEY_EVERY,
    N_KEYS,
};

static const SgParam keys[N_KEYS] = {
    [KEY_DEVICE] = { "device", SG_PARAM_STRING, .help = "Where this node runs" },
    [KEY_IN] = { "in", SG_PARAM_STRING,
                 .help = "Rewires the first input to NODE, or another with PORT=NODE" },
    [KEY_TAP] = { "tap", SG_PARAM_STRING,
                  .help = "Also writes the first output to PATH, or another with PORT=PATH; auto "
                          "picks a path" },
    [KEY_ENABLED] = { "enabled", SG_PARAM_BOOL, SG_PARAM_FIXED, .initial = "true",
                      .help = "Whether this sink runs, with the nodes that only it needs" },
    [KEY_EVERY] = { "every", SG_PARAM_INT, SG_PARAM_FIXED, .initial = "1",
                    .help = "Runs only on frames 0, N, 2N and so on" },
};

static const SgNodeType included_graph = { .name = "graph", .n_inputs = 1 };

typedef struct Child {
    GstObject object;
    const SgNodeType *type;
    GValue *values; /* the params, and then the keys */
} Child;

static GObjectClass *parent_class;

static char *text_of(const GValue *value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (G_VALUE_HOLDS_STRING(value))
        return g_strdup(g_value_get_string(value) ? g_value_get_string(value) : "");
    if (G_VALUE_HOLDS_DOUBLE(value))
        return g_strdup(g_ascii_dtostr(number, sizeof(number), g_value_get_double(value)));
    return gst_value_serialize(value);
}

/* The library's key for a property. It takes any "PORT=" off the front of `text`. */
static char *key_of(const Child *child, guint id, const char **text)
{
    const char *node = GST_OBJECT_NAME(child);
    const int key = (int)id - 1 - child->type->n_params;
    const size_t length = strcspn(*text, "=/");
    if ((key != KEY_IN && key != KEY_TAP) || (*text)[length] != '=')
        return g_strconcat(node, ".", key < 0 ? child->type->params[id - 1].name : keys[key].name,
                           NULL);
    g_autofree char *port = g_strndup(*text, length);
    *text += length + 1;
    return key == KEY_IN ? g_strconcat(node, ".in.", port, NULL)
                         : g_strconcat(node, ".", port, ".tap", NULL);
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    (void)spec;
    Child *child = (Child *)object;
    g_autoptr(GstObject) element = gst_object_get_parent(&child->object);
    if (!element)
        return;
    SgRunner *runner = sg_runner_of(element);
    g_autofree char *given = text_of(value);
    const char *text = given;
    g_autofree char *key = key_of(child, id, &text);
    SgError error;
    g_rec_mutex_lock(&runner->lock);
    const bool running = runner->run;
    const bool refused = (running && sg_run_set(runner->run, key, text, &error)) ||
                         sg_graph_set(runner->graph, key, text, &error);
    if (!refused)
        g_value_copy(value, &child->values[id - 1]);
    /* Setting a property cannot fail, so a value that is refused before the start fails the start,
     * unless a good value for the same param follows. */
    if (refused && !running)
        sg_error_set(&runner->problem, SG_ERROR_GRAPH, "%s: %s", key, error.message);
    else if (!refused && g_str_has_prefix(runner->problem.message, key) &&
             runner->problem.message[strlen(key)] == ':')
        runner->problem.status = SG_OK;
    g_rec_mutex_unlock(&runner->lock);
    if (refused && running)
        GST_ELEMENT_WARNING(runner->element, LIBRARY, SETTINGS, ("%s: %s", key, error.message),
                            (NULL));
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    (void)spec;
    g_autoptr(GstObject) element = gst_object_get_parent(GST_OBJECT(object));
    if (!element)
        return;
    SgRunner *runner = sg_runner_of(element);
    g_rec_mutex_lock(&runner->lock);
    g_value_copy(&((Child *)object)->values[id - 1], value);
    g_rec_mutex_unlock(&runner->lock);
}

static void finalize(GObject *object)
{
    Child *child = (Child *)object;
    for (int i = 0; i < child->type->n_params + N_KEYS; i++)
        g_value_unset(&child->values[i]);
    g_free(child->values);
    parent_class->finalize(object);
}

/* The library checks ranges, because GLib would only log a vague warning. */
static GParamSpec *spec_of(const SgParam *param)
{
    const bool fixed = param->flags & SG_PARAM_FIXED || param->type == SG_PARAM_STRING;
    const GParamFlags flags =
        G_PARAM_READWRITE | (fixed ? GST_PARAM_MUTABLE_READY : GST_PARAM_MUTABLE_PLAYING);
    const double initial = param->initial ? g_ascii_strtod(param->initial, NULL) : 0;
    g_autofree char *name =
        g_strcanon(g_strdup(param->name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-');
    switch (param->type) {
    case SG_PARAM_INT:
        return g_param_spec_int(name, name, param->help, G_MININT, G_MAXINT, (int)initial, flags);
    case SG_PARAM_FLOAT:
        return g_param_spec_double(name, name, param->help, -G_MAXDOUBLE, G_MAXDOUBLE, initial,
                                   flags);
    case SG_PARAM_BOOL:
        return g_param_spec_boolean(name, name, param->help, !g_strcmp0(param->initial, "true"),
                                    flags);
    default:
        return g_param_spec_string(name, name, param->help, param->initial, flags);
    }
}

static bool has_key(const SgNodeType *type, int key)
{
    for (int i = 0; i < type->n_params; i++)
        if (!strcmp(type->params[i].name, keys[key].name))
            return false;
    return key == KEY_IN        ? type->n_inputs > 0
           : key == KEY_TAP     ? type->n_outputs > 0
           : key == KEY_ENABLED ? !type->n_outputs && type != &included_graph
                                : true;
}

static void class_init(gpointer klass, gpointer data)
{
    const SgNodeType *type = data;
    GObjectClass *object_class = klass;
    parent_class = g_type_class_peek_parent(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    for (int i = 0; i < type->n_params; i++)
        g_object_class_install_property(klass, (guint)i + 1, spec_of(&type->params[i]));
    for (int key = 0; key < N_KEYS; key++)
        if (has_key(type, key))
            g_object_class_install_property(klass, (guint)(type->n_params + key) + 1,
                                            spec_of(&keys[key]));
}

/* A class outlives the descriptor that it was made from, so it is looked up by the type's name and
 * params, and not by the descriptor's address. */
static GType class_for(const SgNodeType *type)
{
    static GMutex registering;
    guint signature = (type->n_inputs > 0) + 2U * (type->n_outputs > 0);
    for (int i = 0; i < type->n_params; i++)
        signature = (signature * 31 + g_str_hash(type->params[i].name)) * 7 + type->params[i].type;
    g_autofree char *name = g_strdup_printf("GstStreamgraphNode-%s-%x", type->name, signature);
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-');
    const GTypeInfo info = { .class_size = sizeof(GstObjectClass),
                             .class_init = class_init,
                             .class_data = type,
                             .instance_size = sizeof(Child) };
    g_mutex_lock(&registering);
    GType found = g_type_from_name(name);
    if (!found) {
        found = g_type_register_static(GST_TYPE_OBJECT, name, &info, 0);
        if (type == &included_graph)
            g_type_add_interface_static(found, GST_TYPE_CHILD_PROXY,
                                        &(GInterfaceInfo){ .interface_init = sg_inner_proxy_init });
        g_type_class_ref(found);
    }
    g_mutex_unlock(&registering);
    return found;
}

static void read_param(GValue *value, const SgParam *param, const void *params)
{
    const void *field = (const char *)params + param->offset;
    if (param->type == SG_PARAM_INT) {
        g_value_set_int(g_value_init(value, G_TYPE_INT), *(const int *)field);
    } else if (param->type == SG_PARAM_FLOAT) {
        g_value_set_double(g_value_init(value, G_TYPE_DOUBLE), *(const double *)field);
    } else if (param->type == SG_PARAM_BOOL) {
        g_value_set_boolean(g_value_init(value, G_TYPE_BOOLEAN), *(const bool *)field);
    } else {
        g_autofree char *text = sg_param_format(param, params);
        g_value_set_string(g_value_init(value, G_TYPE_STRING), text);
    }
}

void sg_children_release(SgRunner *runner)
{
    while (runner->children->len)
        gst_object_unparent(g_ptr_array_steal_index(runner->children, runner->children->len - 1));
}

static void add_child(SgRunner *runner, const SgNodeInfo *node)
{
    const SgNodeType *type = node->type;
    Child *child = g_object_new(class_for(type), NULL);
    gst_object_set_name(&child->object, node->name);
    child->type = type;
    child->values = g_new0(GValue, (gsize)type->n_params + N_KEYS);
    for (int i = 0; i < type->n_params; i++)
        read_param(&child->values[i], &type->params[i], node->params);
    GValue *key_values = child->values + type->n_params;
    for (int key = 0; key < N_KEYS; key++)
        g_value_init(&key_values[key], key == KEY_ENABLED ? G_TYPE_BOOLEAN
                                       : key == KEY_EVERY ? G_TYPE_INT
                                                          : G_TYPE_STRING);
    g_value_set_boolean(&key_values[KEY_ENABLED], node->activity == SG_ACTIVITY_RUNS);
    g_value_set_int(&key_values[KEY_EVERY], node->every);
    gst_object_set_parent(&child->object, GST_OBJECT(runner->element));
    g_ptr_array_add(runner->children, child);
}

/* Adds the graphs that a node is in, unless the node before it is in them too. */
static void add_graphs_around(SgRunner *runner, const char *name, const char *previous)
{
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
        g_autofree char *graph = g_strndup(name, (gsize)(dot - name));
        if (strncmp(name, previous, (size_t)(dot + 1 - name)) != 0)
            add_child(runner, &(SgNodeInfo){ .name = graph, .type = &included_graph, .every = 1 });
    }
}

void sg_children_rebuild(SgRunner *runner)
{
    GstChildProxy *proxy = GST_CHILD_PROXY(runner->element);
    for (guint i = 0; i < runner->children->len; i++)
        gst_child_proxy_child_removed(proxy, runner->children->pdata[i],
                                      GST_OBJECT_NAME(runner->children->pdata[i]));
    sg_children_release(runner);
    SgNodeInfo node = { 0 };
    const char *previous = "";
    for (int i = 0; runner->graph && sg_graph_describe_node(runner->graph, i, &node); i++) {
        add_graphs_around(runner, node.name, previous);
        add_child(runner, &node);
        previous = node.name;
    }
    /* A listener may look for any of them, or set a tap, so they are announced at the end. */
    for (guint i = 0; i < runner->children->len; i++)
        gst_child_proxy_child_added(proxy, runner->children->pdata[i],
                                    GST_OBJECT_NAME(runner->children->pdata[i]));
}
