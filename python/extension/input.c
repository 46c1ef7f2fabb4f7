#include "input.h"

#include "deferred.h"
#include "dlpack.h"

enum {
    MOST_PLANES = 3
};

/* The arrays of one image, and the objects that they were read from. */
typedef struct Planes {
    const char *source;
    int count;
    PyObject *objects[MOST_PLANES];
    Array arrays[MOST_PLANES];
} Planes;

static bool has_samples_of(const Array *array, const SgFormatInfo *info)
{
    return array->kind == (info->sample_type == SG_SAMPLE_TYPE_F32 ? 'f' : 'u') &&
           array->item_bytes == info->sample_bytes && (array->rank == 2 || array->rank == 3);
}

static bool guess_format(const Planes *planes, SgFormat *format)
{
    static const SgFormat usual[] = { SG_FORMAT_GRAY8,  SG_FORMAT_RGB, SG_FORMAT_RGBA,
                                      SG_FORMAT_GRAY16, SG_FORMAT_F32, SG_FORMAT_F32X3 };
    const Array *array = planes->arrays;
    for (int i = 0; i < SG_COUNT(usual); i++) {
        const SgFormatInfo *info = sg_format_info(*format = usual[i]);
        if (has_samples_of(array, info) &&
            info->n_channels == (array->rank == 3 ? array->dims[2] : 1))
            return true;
    }
    return PyErr_Format(error_class,
                        "\"%s\" got %s; give uint8, uint16 or float32 of shape (height, width), "
                        "uint8 or float32 of (height, width, 3), or uint8 of (height, width, 4)",
                        planes->source, array_text(array).text);
}

/* OpenCV's users get RGB from image[..., ::-1], whose bytes lie there as BGR. */
static void undo_reversed_channels(Array *array, SgFormat *format)
{
    if ((*format != SG_FORMAT_RGB && *format != SG_FORMAT_BGR) || array->rank != 3 ||
        array->dims[2] != 3 || array->strides[2] != -1)
        return;
    Array forwards = *array;
    forwards.data -= 2;
    forwards.strides[2] = 1;
    if (array_has_plain_rows(&forwards)) {
        *array = forwards;
        *format = *format == SG_FORMAT_RGB ? SG_FORMAT_BGR : SG_FORMAT_RGB;
    }
}

static bool refuse_shape(const Planes *planes, const Array *array, const SgFormatInfo *info)
{
    static const char *const samples[] = { [SG_SAMPLE_TYPE_U8] = "uint8",
                                           [SG_SAMPLE_TYPE_U16] = "uint16",
                                           [SG_SAMPLE_TYPE_F32] = "float32" };
    char packed[64];
    snprintf(packed, sizeof(packed), "(height, width, %d)%s", info->channels[0].step,
             info->chroma_shift_x ? " with an even width" : "");
    return PyErr_Format(error_class, "\"%s\" got %s, but %s is %s of shape %s", planes->source,
                        array_text(array).text, info->name, samples[info->sample_type],
                        info->n_planes > 1 ? "(height * 3 / 2, width) with even sides, or a tuple "
                                             "of its planes, with chroma at half the size"
                        : info->n_channels > 1 ? packed
                                               : "(height, width)");
}

static bool make_rows_plain(Planes *planes, int index, bool without_gaps)
{
    Array *array = &planes->arrays[index];
    const int64_t row_bytes = (int64_t)array_row_bytes(array);
    if (array->dims[0] == 1)
        array->strides[0] = row_bytes;
    if (array_has_plain_rows(array) && (!without_gaps || array->strides[0] == row_bytes))
        return true;
    if (array->device.kind != SG_DEVICE_CPU)
        return PyErr_Format(error_class,
                            "\"%s\" got an array on a device whose pixels do not lie side by side; "
                            "make it contiguous first",
                            planes->source);
    const bool packed = array_pack(array, planes->objects[index]);
    array->strides[0] = row_bytes;
    return packed;
}

/* The chroma lies below the luma in one array, as OpenCV and decoders keep it. */
static bool lay_out_stacked(Planes *planes, SgView *view, const SgFormatInfo *info)
{
    const Array *array = planes->arrays;
    if (array->dims[0] % 3 || array->dims[1] % 2 || (array->rank == 3 && array->dims[2] != 1))
        return refuse_shape(planes, array, info);
    const bool halves_rows = info->n_planes == 3;
    if (!make_rows_plain(planes, 0, halves_rows))
        return false;
    uint8_t *next = array->data;
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(&view->shape, plane, &row_bytes, &rows); plane++) {
        view->data[plane] = next;
        view->stride[plane] = halves_rows ? (ptrdiff_t)row_bytes : array->strides[0];
        next += rows * view->stride[plane];
    }
    return true;
}

static bool lay_out_planes(Planes *planes, SgView *view, const SgFormatInfo *info)
{
    if (planes->count != info->n_planes)
        return PyErr_Format(error_class, "\"%s\" got %d planes, but %s has %d", planes->source,
                            planes->count, info->name, info->n_planes);
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(&view->shape, plane, &row_bytes, &rows); plane++) {
        const Array *array = &planes->arrays[plane];
        if (!has_samples_of(array, info) || array->dims[0] != rows ||
            array_row_bytes(array) != row_bytes)
            return refuse_shape(planes, array, info);
        if (array->device.kind != view->device.kind || array->device.index != view->device.index ||
            array->stream != planes->arrays->stream)
            return PyErr_Format(error_class, "\"%s\" got planes on different devices or streams",
                                planes->source);
        if (!make_rows_plain(planes, plane, false))
            return false;
        view->data[plane] = array->data;
        view->stride[plane] = array->strides[0];
    }
    return true;
}

static int side_of(int64_t length)
{
    return length > INT_MAX ? INT_MAX : (int)length;
}

static bool lay_out(Planes *planes, SgView *view)
{
    SgShape *shape = &view->shape;
    Array *first = planes->arrays;
    if (!shape->format && !guess_format(planes, &shape->format))
        return false;
    const SgFormatInfo *info = sg_format_info(shape->format);
    if (!has_samples_of(first, info))
        return refuse_shape(planes, first, info);
    const bool stacked = planes->count == 1 && info->n_planes > 1;
    shape->width = side_of(first->dims[1]);
    shape->height = side_of(stacked ? first->dims[0] / 3 * 2 : first->dims[0]);
    view->device = first->device;
    SgError error;
    if (sg_shape_check(shape, &error))
        return PyErr_Format(error_class, "\"%s\": %s", planes->source, error.message);
    if (stacked)
        return lay_out_stacked(planes, view, info);
    if (planes->count == 1 && array_row_bytes(first) == 3 * (size_t)shape->width)
        undo_reversed_channels(first, &shape->format);
    return lay_out_planes(planes, view, info);
}

/* `description` is Image._sg_description, which also keeps the name's text. */
static bool read_description(Input *input, Planes *planes, PyObject *description)
{
    SgShape *shape = &input->loan.view.shape;
    PyObject *arrays, *time, **objects = planes->objects;
    int format;
    if (!PyArg_ParseTuple(description, "O!iIOy", &PyTuple_Type, &arrays, &format, &shape->flags,
                          &time, &input->loan.name) ||
        !PyArg_UnpackTuple(arrays, "planes", 1, MOST_PLANES, objects, objects + 1, objects + 2))
        return false;
    shape->format = (SgFormat)format;
    planes->count = (int)PyTuple_Size(arrays);
    input->has_time = time != Py_None;
    if (input->has_time)
        input->timing = (SgTiming){ .time = PyFloat_AsDouble(time) };
    return !PyErr_Occurred();
}

/* The package packs a structured array as a table or a record, and those bytes take its place. */
static bool lay_out_rows(Planes *planes, SgView *view)
{
    Array *array = planes->arrays;
    PyObject *values = PyImport_ImportModule("streamgraph._values"), *bytes, *columns;
    PyObject *packed =
        values ? PyObject_CallMethod(values, "pack_input", "sO", planes->source, array->owner)
               : NULL;
    int format = 0;
    uint32_t row_bytes;
    Py_CLEAR(array->owner);
    const bool laid = packed &&
                      PyArg_ParseTuple(packed, "OiiO!I", &bytes, &format, &view->shape.height,
                                       &PyTuple_Type, &columns, &row_bytes) &&
                      read_row_type(&view->shape.row, columns, row_bytes) &&
                      array_read(array, bytes);
    view->shape.format = (SgFormat)format;
    view->data[0] = array->data;
    Py_XDECREF(packed);
    Py_XDECREF(values);
    return laid;
}

static bool lend(Input *input, Planes *planes, PyObject *description)
{
    const Array *arrays = planes->arrays;
    for (int i = 0; i < planes->count; i++)
        if (!array_read(&planes->arrays[i], planes->objects[i]))
            return false;
    SgView *view = &input->loan.view;
    const bool has_columns = arrays->kind == 'V' && planes->count == 1 && !view->shape.format;
    if (!(has_columns ? lay_out_rows(planes, view) : lay_out(planes, view)))
        return false;
    /* A plane that is missing has no owner, and the tuple ends before it. */
    PyObject *owner = description ? PyTuple_Pack(1 + planes->count, description, arrays[0].owner,
                                                 arrays[1].owner, arrays[2].owner)
                                  : Py_NewRef(arrays->owner);
    input->loan.stream = arrays->stream;
    input->loan.opaque = owner ? hold(owner) : NULL;
    Py_XDECREF(owner);
    return input->loan.opaque;
}

bool input_read(Input *input, const char *source, PyObject *object)
{
    *input = (Input){ .loan = { .release = release_later } };
    Planes planes = { .source = source, .count = 1, .objects = { object } };
    const bool is_image = !PyObject_TypeCheck(object, ndarray_class) && !dlpack_is_direct(object) &&
                          PyObject_HasAttrString(object, "_sg_description");
    PyObject *description = is_image ? PyObject_GetAttrString(object, "_sg_description") : NULL;
    const bool lent =
        (!is_image || (description && read_description(input, &planes, description))) &&
        lend(input, &planes, description);
    for (int i = 0; i < MOST_PLANES; i++)
        Py_XDECREF(planes.arrays[i].owner);
    Py_XDECREF(description);
    return lent;
}

void input_drop(Input *input)
{
    if (input->loan.opaque)
        release_later(input->loan.opaque);
    input->loan.opaque = NULL;
}
