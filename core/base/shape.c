#include "core/base/shape.h"

#include <math.h>
#include <stdio.h>

#include "core/base/base.h"

enum {
    ROW_ALIGNMENT = 32,
    FORMAT_SET_BITS = 64,
};

static size_t tensor_bytes(const SgTensorType *type)
{
    const SgItemInfo *item = sg_item_info(type->item);
    size_t bytes = item ? (size_t)item->bytes : 0;
    for (int i = 0; i < type->rank; i++)
        bytes *= (size_t)type->dims[i];
    return bytes;
}

/* The size of a value that is not an image. */
static size_t value_bytes(const SgShape *shape)
{
    switch (shape->format) {
    case SG_FORMAT_HISTOGRAM:
        return (size_t)sg_histogram_levels(shape) * sizeof(uint32_t);
    case SG_FORMAT_SCALAR:
        return sizeof(int32_t);
    case SG_FORMAT_STREAM:
        return sizeof(int64_t);
    case SG_FORMAT_TENSOR:
        return tensor_bytes(&shape->tensor);
    case SG_FORMAT_RECORD:
        return shape->row->bytes;
    default:
        return sizeof(SgTableHeader) + (size_t)shape->height * shape->row->bytes;
    }
}

/* A last pixel with no partner still gets a chroma value. */
static size_t subsampled(int pixels, int shift)
{
    return ((size_t)pixels + (1U << shift) - 1) >> shift;
}

bool sg_shape_plane(const SgShape *shape, int plane, size_t *row_bytes, int *rows)
{
    const SgFormatInfo *info = sg_format_info(shape->format);
    if (!info || plane < 0 || plane >= info->n_planes)
        return false;
    if (!sg_format_is_image(shape->format)) {
        *row_bytes = value_bytes(shape);
        *rows = 1;
        return true;
    }
    size_t samples = 0;
    for (int i = 0; i < info->n_channels; i++) {
        const int shift = i == 1 || i == 2 ? info->chroma_shift_x : 0;
        const size_t spanned = subsampled(shape->width, shift) * info->channels[i].step;
        if (info->channels[i].plane == plane && spanned > samples)
            samples = spanned;
    }
    *row_bytes = samples * (size_t)info->sample_bytes;
    *rows = (int)subsampled(shape->height, plane ? info->chroma_shift_y : 0);
    return true;
}

SgStatus sg_shape_check(const SgShape *shape, SgError *error)
{
    const int width = shape->width, height = shape->height;
    if (!sg_format_name(shape->format))
        return sg_error_set(error, SG_ERROR_USAGE, "%d is not a format", (int)shape->format);
    if (shape->format == SG_FORMAT_TENSOR)
        return sg_tensor_check(&shape->tensor, error);
    if (shape->format == SG_FORMAT_STREAM)
        return SG_OK;
    if (shape->format >= SG_FORMAT_RECORD && (!shape->row || !shape->row->bytes || height < 0))
        return sg_error_set(error, SG_ERROR_USAGE, "a record or a table needs a row type");
    if (!sg_format_is_image(shape->format))
        return shape->format >= SG_FORMAT_RECORD ? sg_row_type_check(shape->row, error) : SG_OK;
    if (width < 1 || height < 1)
        return sg_error_set(error, SG_ERROR_USAGE, "an image of %dx%d is empty", width, height);
    if (width > SG_MAX_IMAGE_SIDE || height > SG_MAX_IMAGE_SIDE ||
        (int64_t)width * height > SG_MAX_IMAGE_PIXELS)
        return sg_error_set(
            error, SG_ERROR_USAGE,
            "an image of %dx%d is too large; the limits are %d a side and %d pixels", width, height,
            SG_MAX_IMAGE_SIDE, SG_MAX_IMAGE_PIXELS);
    if (shape->flags & SG_SHAPE_BT709 && shape->flags & SG_SHAPE_BT2020)
        return sg_error_set(error, SG_ERROR_USAGE, "an image is BT.709 or BT.2020, not both");
    if (!isfinite(shape->x_density + shape->y_density) || shape->x_density < 0 ||
        shape->y_density < 0)
        return sg_error_set(error, SG_ERROR_USAGE, "an image's density is a positive number, or 0");
    return SG_OK;
}

/* Equal text has one address, and the dimensions beyond the rank are 0. */
static bool same_tensor(const SgTensorType *a, const SgTensorType *b)
{
    return a->item == b->item && a->rank == b->rank && !memcmp(a->dims, b->dims, sizeof(a->dims)) &&
           a->preset == b->preset && a->is_assumed == b->is_assumed && a->layout == b->layout &&
           a->labels == b->labels && a->scores == b->scores && a->extras == b->extras &&
           a->per_row == b->per_row;
}

bool sg_shape_alike(const SgShape *a, const SgShape *b)
{
    const uint32_t descriptive = SG_SHAPE_BT709 | SG_SHAPE_BT2020 | SG_SHAPE_DPI | SG_SHAPE_OPAQUE;
    return a->format == b->format && a->width == b->width && a->height == b->height &&
           !((a->flags ^ b->flags) & ~descriptive) && a->row == b->row &&
           (a->format != SG_FORMAT_TENSOR || same_tensor(&a->tensor, &b->tensor));
}

bool sg_shape_equal(const SgShape *a, const SgShape *b)
{
    return sg_shape_alike(a, b) && a->flags == b->flags && a->x_density == b->x_density &&
           a->y_density == b->y_density;
}

size_t sg_shape_bytes(const SgShape *shape)
{
    size_t total = 0, row_bytes;
    for (int plane = 0, rows; sg_shape_plane(shape, plane, &row_bytes, &rows); plane++)
        total += row_bytes * (size_t)rows;
    return total;
}

size_t sg_view_lay_out(SgView *view, const SgShape *shape, SgDevice device, uint8_t *memory)
{
    SgView laid = { .shape = *shape, .device = device };
    size_t total = 0, row_bytes;
    for (int plane = 0, rows; sg_shape_plane(shape, plane, &row_bytes, &rows); plane++) {
        const size_t stride = sg_round_up(row_bytes, ROW_ALIGNMENT);
        laid.data[plane] = memory ? memory + total : NULL;
        laid.stride[plane] = (ptrdiff_t)stride;
        total += stride * (size_t)rows;
    }
    if (view)
        *view = laid;
    return total;
}

SgStatus sg_view_check(const SgView *view, SgError *error)
{
    SG_TRY(sg_shape_check(&view->shape, error));
    const SgTensorType *tensor = sg_tensor_type(&view->shape);
    const int sample_bytes = tensor ? sg_item_info(tensor->item)->bytes
                                    : sg_format_info(view->shape.format)->sample_bytes;
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(&view->shape, plane, &row_bytes, &rows); plane++) {
        const ptrdiff_t stride = view->stride[plane];
        if (!view->data[plane])
            return sg_error_set(error, SG_ERROR_USAGE, "plane %d has no data", plane);
        if (sg_format_is_image(view->shape.format) && stride < (ptrdiff_t)row_bytes)
            return sg_error_set(error, SG_ERROR_USAGE,
                                "plane %d has a stride of %td, but its rows take %zu bytes", plane,
                                stride, row_bytes);
        if (((uintptr_t)view->data[plane] | (uintptr_t)stride) % (uintptr_t)sample_bytes)
            return sg_error_set(error, SG_ERROR_USAGE,
                                "%s needs a pointer and a stride that are multiples of %d",
                                sg_format_name(view->shape.format), sample_bytes);
    }
    return SG_OK;
}

SgStatus sg_table_check(const SgView *view, SgError *error)
{
    if (view->shape.format != SG_FORMAT_TABLE || view->device.kind != SG_DEVICE_CPU)
        return SG_OK;
    const uint32_t count = ((const SgTableHeader *)view->data[0])->count;
    if (count <= (uint32_t)view->shape.height)
        return SG_OK;
    return sg_error_set(
        error, SG_ERROR_USAGE,
        "a table has a count of %u, but its shape's height gives it room for %d rows", count,
        view->shape.height);
}

SgStatus sg_shape_check_rectangle(const SgShape *whole, const SgShape *inner, int x, int y,
                                  SgError *error)
{
    if (!sg_format_is_image(whole->format) || inner->format != whole->format)
        return sg_error_set(error, SG_ERROR_GRAPH, "a view is of an image, and keeps its format");
    if (x < 0 || y < 0 || inner->width > whole->width - x || inner->height > whole->height - y)
        return sg_error_set(error, SG_ERROR_GRAPH, "%dx%d from (%d, %d) does not fit in %s",
                            inner->width, inner->height, x, y, sg_shape_label(whole).text);
    const SgFormatInfo *info = sg_format_info(whole->format);
    if (x % (1 << info->chroma_shift_x) || y % (1 << info->chroma_shift_y))
        return sg_error_set(
            error, SG_ERROR_GRAPH,
            "%s shares its colour between pixels, so %s be even; or convert it to rgb first",
            info->name, info->chroma_shift_y ? "x and y must" : "x must");
    return SG_OK;
}

SgView sg_view_rectangle(const SgView *whole, const SgShape *inner, int x, int y)
{
    SgView view = *whole;
    view.shape = *inner;
    /* What lies above and to the left takes as much room as an image of that size. */
    const SgShape skipped = { .format = inner->format, .width = x, .height = y };
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(&skipped, plane, &row_bytes, &rows); plane++)
        view.data[plane] += rows * view.stride[plane] + (ptrdiff_t)row_bytes;
    return view;
}

void sg_view_copy_slice(const SgView *to, const SgView *from, int slice, int slices)
{
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(&from->shape, plane, &row_bytes, &rows); plane++)
        for (int64_t y = (int64_t)rows * slice / slices; y < (int64_t)rows * (slice + 1) / slices;
             y++)
            memcpy(to->data[plane] + y * to->stride[plane],
                   from->data[plane] + y * from->stride[plane], row_bytes);
}

/* Limited BT.601 goes without saying. */
static const char *yuv_label(const SgShape *shape)
{
    if (sg_format_info(shape->format)->model != SG_COLOR_YUV)
        return "";
    const bool full = shape->flags & SG_SHAPE_FULL_RANGE;
    if (shape->flags & SG_SHAPE_BT709)
        return full ? " bt709 full" : " bt709";
    if (shape->flags & SG_SHAPE_BT2020)
        return full ? " bt2020 full" : " bt2020";
    return full ? " full" : "";
}

SgLabel sg_shape_label(const SgShape *shape)
{
    SgLabel label;
    const char *name = sg_format_name(shape->format);
    if (sg_format_is_image(shape->format))
        snprintf(label.text, sizeof(label.text), "%s %dx%d%s", name, shape->width, shape->height,
                 yuv_label(shape));
    else if (shape->format == SG_FORMAT_TABLE)
        snprintf(label.text, sizeof(label.text), "table of up to %d rows", shape->height);
    else if (shape->format == SG_FORMAT_HISTOGRAM && sg_histogram_levels(shape) > 256)
        snprintf(label.text, sizeof(label.text), "histogram of %d levels", shape->width);
    else if (sg_tensor_type(shape))
        snprintf(label.text, sizeof(label.text), "tensor of %s",
                 sg_tensor_text(sg_tensor_type(shape)).text);
    else
        snprintf(label.text, sizeof(label.text), "%s", name);
    return label;
}

SgLabel sg_formats_label(uint64_t set)
{
    const char *names[FORMAT_SET_BITS];
    int count = 0;
    if ((set & SG_ANY_IMAGE) == SG_ANY_IMAGE) {
        names[count++] = "an image";
        set &= ~SG_ANY_IMAGE;
    }
    for (SgFormat format = SG_FORMAT_NONE; (int)format < FORMAT_SET_BITS; format++)
        if (set & SG_FORMAT_BIT(format) && sg_format_name(format))
            names[count++] = sg_format_name(format);
    SgLabel label = { "" };
    for (int i = 0; i < count; i++) {
        const size_t used = strlen(label.text);
        const char *separator = !i ? "" : i == count - 1 ? " or " : ", ";
        snprintf(label.text + used, sizeof(label.text) - used, "%s%s", separator, names[i]);
    }
    return label;
}
