/* The library's descriptions of formats, node types and rows, as plain tuples. */
#include "binding.h"

enum {
    FORMAT_SET_BITS = 64
};

PyObject *describe_device(SgDevice device)
{
    return device.kind == SG_DEVICE_CPU
               ? PyUnicode_FromString("cpu")
               : PyUnicode_FromFormat("%s:%d", device.kind == SG_DEVICE_CUDA ? "cuda" : "sim",
                                      device.index);
}

static PyObject *describe_format(SgFormat format)
{
    static const char *const models[] = {
        [SG_COLOR_NONE] = "",   [SG_COLOR_GRAY] = "gray", [SG_COLOR_RGB] = "rgb",
        [SG_COLOR_YUV] = "yuv", [SG_COLOR_LAB] = "lab",   [SG_COLOR_HSV] = "hsv",
    };
    static const char *const samples[] = { [SG_SAMPLE_TYPE_NONE] = "",
                                           [SG_SAMPLE_TYPE_U8] = "|u1",
                                           [SG_SAMPLE_TYPE_U16] = "<u2",
                                           [SG_SAMPLE_TYPE_F32] = "<f4" };
    const SgFormatInfo *info = sg_format_info(format);
    PyObject *channels = PyList_New(0);
    for (const SgChannelInfo *channel = info->channels;
         channels && channel < info->channels + info->n_channels; channel++)
        append(&channels, Py_BuildValue("iii", channel->plane, channel->offset, channel->step));
    return Py_BuildValue("isssN", (int)format, info->name, models[info->model],
                         samples[info->sample_type], channels);
}

PyObject *describe_formats(void)
{
    PyObject *list = PyList_New(0);
    for (int format = 0; list && format < FORMAT_SET_BITS; format++)
        if (sg_format_info((SgFormat)format))
            append(&list, describe_format((SgFormat)format));
    return list;
}

static PyObject *describe_ports(const SgPort *ports, int count)
{
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < count; i++)
        append(&list,
               Py_BuildValue("sKNz", ports[i].name, (unsigned long long)ports[i].formats,
                             PyBool_FromLong(ports[i].flags & SG_PORT_OPTIONAL), ports[i].help));
    return list;
}

static const char *kind_of(const SgParam *param)
{
    static const char *const kinds[] = {
        [SG_PARAM_INT] = "int",         [SG_PARAM_FLOAT] = "float",
        [SG_PARAM_BOOL] = "bool",       [SG_PARAM_CHOICE] = "choice",
        [SG_PARAM_STRING] = "string",   [SG_PARAM_VECTOR3] = "vector3",
        [SG_PARAM_NUMBERS] = "numbers", [SG_PARAM_STRINGS] = "strings",
    };
    return kinds[param->type];
}

static PyObject *describe_param(const SgParam *param)
{
    PyObject *choices = PyList_New(0);
    for (int i = 0; choices && param->choices && param->choices[i]; i++)
        append(&choices, text_of(param->choices[i]));
    const bool fixed = param->flags & SG_PARAM_FIXED || param->type == SG_PARAM_STRING;
    return Py_BuildValue("sszddNNNz", param->name, kind_of(param), param->initial, param->min,
                         param->max, choices, PyBool_FromLong(param->flags & SG_PARAM_ODD),
                         PyBool_FromLong(fixed), param->help);
}

static PyObject *describe_type(const SgNodeType *type)
{
    PyObject *params = PyList_New(0);
    for (int i = 0; params && i < type->n_params; i++)
        append(&params, describe_param(&type->params[i]));
    return Py_BuildValue(
        "szNNNN", type->name, type->help, describe_ports(type->inputs, type->n_inputs),
        describe_ports(type->outputs, type->n_outputs), params,
        PyBool_FromLong(type->run_cuda || type->flags & (SG_NODE_VIEW | SG_NODE_LOADS_CUDA)));
}

PyObject *describe_types(const SgNodeType *const *types)
{
    PyObject *list = PyList_New(0);
    for (; list && *types; types++)
        append(&list, describe_type(*types));
    return list;
}

static PyObject *describe_setting(const SgParam *param, const void *params)
{
    char *text = sg_param_format(param, params);
    PyObject *setting =
        text ? Py_BuildValue("ssN", param->name, kind_of(param), text_of(text)) : PyErr_NoMemory();
    free(text);
    return setting;
}

PyObject *describe_node(const SgNodeInfo *node)
{
    const SgNodeType *type = node->type;
    PyObject *settings = PyList_New(0);
    for (int i = 0; settings && i < type->n_params; i++)
        append(&settings, describe_setting(&type->params[i], node->params));
    return Py_BuildValue("sssNzzKN", node->name, type->name,
                         !type->n_inputs    ? "source"
                         : !type->n_outputs ? "sink"
                                            : "",
                         PyBool_FromLong(node->activity == SG_ACTIVITY_RUNS), node->input_node,
                         node->input_port, (unsigned long long)node->input_formats, settings);
}

PyObject *describe_row(const SgRowType *row)
{
    PyObject *columns = PyList_New(0), *labels = PyList_New(0);
    for (const SgColumn *column = row->columns; columns && column < row->columns + row->n_columns;
         column++)
        append(&columns, Py_BuildValue("siII", column->name, (int)column->type, column->offset,
                                       sg_column_bytes(column)));
    const SgStrings names = row->labels;
    for (int i = 0; labels && i < names.count; i++)
        append(&labels, text_of(names.items[i]));
    return Py_BuildValue("NIN", columns, row->bytes, labels);
}

bool read_row_type(const SgRowType **made, PyObject *fields, uint32_t bytes)
{
    const Py_ssize_t count = PyTuple_Size(fields);
    SgColumn *columns = calloc((size_t)count, sizeof(*columns));
    bool read = columns || PyErr_NoMemory();
    for (Py_ssize_t i = 0; columns && read && i < count; i++) {
        int type = 0;
        read = PyArg_ParseTuple(PyTuple_GetItem(fields, i), "siII", &columns[i].name, &type,
                                &columns[i].offset, &columns[i].text_bytes);
        columns[i].type = (SgColumnType)type;
    }
    const SgRowType row = { columns, (uint32_t)count, .bytes = bytes };
    SgError error;
    read = read && (!sg_row_type_make(made, &row, (SgStrings){ 0 }, &error) || raise_error(&error));
    free(columns);
    return read;
}
