#include "graph.h"

#include "function.h"

static bool make_types(Graph *graph)
{
    const Py_ssize_t count = PyTuple_Size(graph->descriptions);
    graph->functions = calloc((size_t)count + 1, sizeof(Function));
    graph->types = calloc((size_t)count + 1, sizeof(SgNodeType *));
    if (!graph->functions || !graph->types)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!function_init(&graph->functions[i], graph, PyTuple_GetItem(graph->descriptions, i)))
            return false;
        graph->types[i] = &graph->functions[i].type;
    }
    return true;
}

static bool load(Graph *graph, const char *text, bool is_path)
{
    SgError error;
    SgStatus status;
    WITHOUT_GIL(status = is_path ? sg_graph_load_file(&graph->graph, text, graph->types, &error)
                                 : sg_graph_load_string(&graph->graph, text, graph->types, &error));
    return !status || raise_error(&error);
}

PyObject *graph_load(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *text;
    int is_path;
    PyObject *descriptions;
    if (!PyArg_ParseTuple(args, "ypO!", &text, &is_path, &PyTuple_Type, &descriptions))
        return NULL;
    Graph *graph = (Graph *)PyType_GenericAlloc(graph_class, 0);
    if (!graph)
        return NULL;
    graph->descriptions = Py_NewRef(descriptions);
    if (make_types(graph) && load(graph, text, is_path))
        return &graph->base;
    Py_DECREF(&graph->base);
    return NULL;
}

static void destroy(PyObject *self)
{
    Graph *graph = (Graph *)self;
    PyObject_GC_UnTrack(self);
    sg_graph_destroy(&graph->graph);
    free((void *)graph->types);
    free(graph->functions);
    Py_XDECREF(graph->descriptions);
    free_object(self);
}

/* A function may well refer to its own run. */
static int traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((Graph *)self)->descriptions);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static PyObject *set(PyObject *self, PyObject *args)
{
    const char *key, *value;
    SgError error;
    if (!PyArg_ParseTuple(args, "sy", &key, &value))
        return NULL;
    return none_or_error(sg_graph_set(((Graph *)self)->graph, key, value, &error), &error);
}

static PyObject *mute_sinks(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    SgError error;
    return none_or_error(sg_graph_mute_sinks(((Graph *)self)->graph, &error), &error);
}

static PyObject *list_nodes(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    PyObject *list = PyList_New(0);
    SgNodeInfo node = { 0 };
    for (int i = 0; list && sg_graph_describe_node(((Graph *)self)->graph, i, &node); i++)
        append(&list, describe_node(&node));
    return list;
}

static PyObject *list_types(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return describe_types(sg_graph_types(((Graph *)self)->graph));
}

static PyMethodDef methods[] = {
    { "set", set, METH_VARARGS, NULL },
    { "mute_sinks", mute_sinks, METH_NOARGS, NULL },
    { "nodes", list_nodes, METH_NOARGS, NULL },
    { "types", list_types, METH_NOARGS, NULL },
    { 0 },
};

static PyType_Slot slots[] = {
    SLOT(Py_tp_dealloc, destroy), SLOT(Py_tp_traverse, traverse), { Py_tp_methods, methods }, { 0 }
};

PyType_Spec graph_spec = { "streamgraph._core.Graph", sizeof(Graph), 0,
                           PRIVATE_TYPE | Py_TPFLAGS_HAVE_GC, slots };
