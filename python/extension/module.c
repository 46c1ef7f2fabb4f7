/* The module itself, and the helpers that all its files use. */
#include <limits.h>

#include "forks.h"
#include "function.h"
#include "run.h"
#include "value.h"

PyObject *error_class, *numpy;
PyTypeObject *graph_class, *run_class, *ticket_class, *value_class, *ndarray_class;

PyObject *text_of(const char *message)
{
    return PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "backslashreplace");
}

PyObject *raise_error(const SgError *error)
{
    PyObject *message = text_of(error->message);
    if (message)
        PyErr_SetObject(error_class, message);
    Py_XDECREF(message);
    return NULL;
}

PyObject *none_or_error(SgStatus status, const SgError *error)
{
    return status ? raise_error(error) : Py_NewRef(Py_None);
}

void free_object(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    (__extension__(freefunc) PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF((PyObject *)type);
}

void append(PyObject **list, PyObject *item)
{
    if (!item || PyList_Append(*list, item))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *list_formats(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return describe_formats();
}

static PyObject *list_types(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return describe_types(sg_types_builtin());
}

static PyObject *find_installed(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name;
    char path[PATH_MAX];
    SgError error;
    if (!PyArg_ParseTuple(args, "y", &name))
        return NULL;
    return sg_graph_find_installed(name, path, sizeof(path), &error) ? raise_error(&error)
                                                                     : PyBytes_FromString(path);
}

static PyObject *in_function(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyBool_FromLong(function_graph_of_thread() != NULL);
}

static PyObject *refuse_functions(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    function_refuse_calls();
    return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    { "formats", list_formats, METH_NOARGS, NULL },
    { "types", list_types, METH_NOARGS, NULL },
    { "find_installed", find_installed, METH_VARARGS, NULL },
    { "load", graph_load, METH_VARARGS, NULL },
    { "create", run_create, METH_VARARGS, NULL },
    { "in_function", in_function, METH_NOARGS, NULL },
    { "refuse_functions", refuse_functions, METH_NOARGS, NULL },
    { 0 },
};

static bool add_class(PyObject *module, PyTypeObject **class, PyType_Spec *spec)
{
    *class = (PyTypeObject *)PyType_FromSpec(spec);
    return *class && !PyModule_AddType(module, *class);
}

static bool fill_module(PyObject *module)
{
    numpy = PyImport_ImportModule("numpy");
    ndarray_class = numpy ? (PyTypeObject *)PyObject_GetAttrString(numpy, "ndarray") : NULL;
    if (!ndarray_class)
        return false;
    error_class = PyErr_NewExceptionWithDoc(
        "streamgraph.Error", "A graph, an input or a run has failed. The message says why.", NULL,
        NULL);
    return !PyModule_AddObjectRef(module, "Error", error_class) &&
           add_class(module, &graph_class, &graph_spec) &&
           add_class(module, &run_class, &run_spec) &&
           add_class(module, &ticket_class, &ticket_spec) &&
           add_class(module, &value_class, &value_spec) &&
           !PyModule_AddStringConstant(module, "VERSION", sg_version()) &&
           !PyModule_AddStringConstant(module, "ABORTED", ABORTED_MESSAGE) &&
           !PyModule_AddIntConstant(module, "FULL_RANGE", SG_SHAPE_FULL_RANGE) &&
           !PyModule_AddIntConstant(module, "OPAQUE", SG_SHAPE_OPAQUE) &&
           !PyModule_AddIntConstant(module, "BT709", SG_SHAPE_BT709) &&
           !PyModule_AddIntConstant(module, "BT2020", SG_SHAPE_BT2020) && watch_for_forks();
}

PyMODINIT_FUNC PyInit__core(void); // NOLINT(clang-diagnostic-reserved-identifier)

PyMODINIT_FUNC PyInit__core(void) // NOLINT(clang-diagnostic-reserved-identifier)
{
    static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "streamgraph._core",
                                      .m_size = -1, .m_methods = functions };
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module))
        Py_CLEAR(module);
    return module;
}
