#include "function.h"

#include <stdatomic.h>

#include "array.h"
#include "value.h"

/* A function's params are an array of these. */
typedef union Setting {
    int whole;
    double number;
    bool flag;
    const char *text;
} Setting;

static _Thread_local const Graph *graph_of_thread;
static atomic_bool refusing;

const Graph *function_graph_of_thread(void)
{
    return graph_of_thread;
}

void function_refuse_calls(void)
{
    refusing = true;
}

static SgStatus open_node(SgNode *node, SgError *Py_UNUSED(error))
{
    *(const Function **)node->state = (const Function *)node->inputs;
    return SG_OK;
}

/* The format of the array that the function gets for such a value. */
static SgFormat format_in_python(const SgShape *shape)
{
    const SgFormatInfo *info = sg_format_info(shape->format);
    if (info->sample_type != SG_SAMPLE_TYPE_U8 ||
        (info->model != SG_COLOR_RGB && info->model != SG_COLOR_YUV))
        return shape->format;
    return info->n_channels == 4 && !(shape->flags & SG_SHAPE_OPAQUE) ? SG_FORMAT_RGBA
                                                                      : SG_FORMAT_RGB;
}

static SgStatus configure(SgSetup *setup)
{
    const SgShape *in = setup->in[0], *gives = &(*(const Function *const *)setup->state)->gives;
    SgShape *out = setup->out;
    *out = *gives;
    if (!gives->format) {
        out->format = format_in_python(in);
        out->row = in->row;
        out->tensor = in->tensor;
        out->flags = in->flags & SG_SHAPE_UNIT_VECTORS;
    }
    const bool sized_as_input = !gives->format || SG_FORMAT_BIT(gives->format) & SG_ANY_IMAGE;
    if (sized_as_input && !gives->height) {
        out->width = in->width;
        out->height = in->height;
    }
    return SG_OK;
}

static PyObject *list_settings(const SgNodeType *type, const Setting *settings)
{
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < type->n_params; i++) {
        const SgParamType kind = type->params[i].type;
        append(&list, kind == SG_PARAM_INT     ? PyLong_FromLong(settings[i].whole)
                      : kind == SG_PARAM_FLOAT ? PyFloat_FromDouble(settings[i].number)
                      : kind == SG_PARAM_BOOL  ? PyBool_FromLong(settings[i].flag)
                                               : PyUnicode_DecodeFSDefault(settings[i].text));
    }
    return list;
}

/* They are copies, since the function, or the traceback of its exception, may keep them. */
static PyObject *list_inputs(const SgNodeType *type, const SgJob *job)
{
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < type->n_inputs; i++)
        append(&list, value_from_view(job->in[i]));
    return list;
}

/* The package has checked the result, and packed its bytes. A table's may end early. */
static bool store(const SgView *out, PyObject *bytes)
{
    Array array;
    const bool read = array_read(&array, bytes);
    size_t row_bytes, left = read ? (size_t)array.dims[0] : 0;
    int rows;
    sg_shape_plane(&out->shape, 0, &row_bytes, &rows);
    for (int y = 0; y < rows && left; y++) {
        const size_t count = left < row_bytes ? left : row_bytes;
        memcpy(out->data[0] + y * out->stride[0], array.data + (size_t)y * row_bytes, count);
        left -= count;
    }
    Py_XDECREF(array.owner);
    return read;
}

/* The package keeps the function's exception, and answers with a line about it. */
static SgStatus call(const Function *function, const SgJob *job)
{
    const SgShape *shape = &job->out[0]->shape;
    PyObject *answer =
        PyObject_CallFunction(function->call, "NN(iii)", list_inputs(&function->type, job),
                              list_settings(&function->type, job->params), (int)shape->format,
                              shape->width, shape->height);
    SgStatus status = SG_OK;
    if (answer && PyBytes_Check(answer))
        status = sg_error_set(job->error, SG_ERROR_NODE, "%s", PyBytes_AsString(answer));
    else if (!answer || !store(job->out[0], answer))
        status = sg_error_set(job->error, SG_ERROR_MEMORY, "out of memory for Python's arrays");
    PyErr_Clear();
    Py_XDECREF(answer);
    return status;
}

static SgStatus run_cpu(const SgJob *job)
{
    const Function *function = *(const Function **)job->state;
    SgStatus status;
    if (refusing) {
        status = sg_error_set(job->error, SG_ERROR_NODE, "Python is exiting");
    } else {
        graph_of_thread = function->graph;
        const PyGILState_STATE gil = PyGILState_Ensure();
        status = call(function, job);
        PyGILState_Release(gil);
        graph_of_thread = NULL;
    }
    /* The caller has to see the exception, in a live part too. */
    job->error->is_final = status != SG_OK;
    return status;
}

static bool read_inputs(Function *function, PyObject *names)
{
    for (int i = 0; i < function->type.n_inputs; i++) {
        function->inputs[i].formats = SG_ANY_FORMAT;
        if (!PyArg_Parse(PyTuple_GetItem(names, i), "s", &function->inputs[i].name))
            return false;
    }
    return true;
}

static bool read_params(Function *function, PyObject *params)
{
    for (int i = 0; i < function->type.n_params; i++) {
        SgParam *param = &function->params[i];
        const char *kind;
        if (!PyArg_ParseTuple(PyTuple_GetItem(params, i), "ssy", &param->name, &kind,
                              &param->initial))
            return false;
        param->offset = (size_t)i * sizeof(Setting);
        param->type = !strcmp(kind, "int")     ? SG_PARAM_INT
                      : !strcmp(kind, "float") ? SG_PARAM_FLOAT
                      : !strcmp(kind, "bool")  ? SG_PARAM_BOOL
                                               : SG_PARAM_STRING;
    }
    return true;
}

bool function_init(Function *function, const Graph *graph, PyObject *description)
{
    SgNodeType *type = &function->type;
    *type = (SgNodeType){ .abi = SG_NODE_ABI,
                          .flags = SG_NODE_ORDERED,
                          .inputs = function->inputs,
                          .outputs = &function->output,
                          .n_outputs = 1,
                          .params = function->params,
                          .state_size = sizeof(Function *),
                          .open = open_node,
                          .configure = configure,
                          .run_cpu = run_cpu };
    SgShape *gives = &function->gives;
    PyObject *inputs, *params, *columns;
    int format;
    uint32_t row_bytes;
    if (!PyArg_ParseTuple(description, "ssOO!O!(iii)O!I", &type->name, &type->help, &function->call,
                          &PyTuple_Type, &inputs, &PyTuple_Type, &params, &format, &gives->width,
                          &gives->height, &PyTuple_Type, &columns, &row_bytes))
        return false;
    type->n_inputs = (int)PyTuple_Size(inputs);
    type->n_params = (int)PyTuple_Size(params);
    type->params_size = (size_t)type->n_params * sizeof(Setting);
    if (!type->n_inputs || type->n_inputs > SG_MAX_PORTS || type->n_params > MOST_PARAMS)
        return PyErr_Format(error_class,
                            "%s needs 1 to %d arguments without a default, for its inputs, and may "
                            "have %d more as params",
                            type->name, SG_MAX_PORTS, MOST_PARAMS);
    gives->format = (SgFormat)format;
    function->graph = graph;
    function->output = (SgPort){ .name = "out",
                                 .formats = format ? SG_FORMAT_BIT(format) : SG_ANY_FORMAT,
                                 .flags = SG_PORT_MAY_OVERFLOW };
    return read_inputs(function, inputs) && read_params(function, params) &&
           (!row_bytes || read_row_type(&gives->row, columns, row_bytes));
}
