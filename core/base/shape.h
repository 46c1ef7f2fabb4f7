/* Sizes and layouts of values. */
#ifndef SG_CORE_SHAPE_H
#define SG_CORE_SHAPE_H

#include <streamgraph/data.h>

/* Text that is returned by value, to be used within one expression. */
typedef struct SgLabel {
    char text[512];
} SgLabel;

static inline bool sg_format_is_image(SgFormat format)
{
    return format != SG_FORMAT_NONE && format < SG_FORMAT_HISTOGRAM;
}

bool sg_shape_equal(const SgShape *a, const SgShape *b);

/* The same, but for the density, the YUV matrix and padding, which only describe the bytes. */
bool sg_shape_alike(const SgShape *a, const SgShape *b);

/* Replaces a list with a copy that lasts as long as the library. Equal lists get the same copy. */
SgStatus sg_strings_keep(SgStrings *strings, SgError *error);

/* The parts of sg_shape_check(). */
SgStatus sg_row_type_check(const SgRowType *row, SgError *error);
SgStatus sg_tensor_check(const SgTensorType *type, SgError *error);

/* Lays a value out at `memory` with aligned rows, and returns the bytes that it takes. Both `view`
 * and `memory` may be NULL. */
size_t sg_view_lay_out(SgView *view, const SgShape *shape, SgDevice device, uint8_t *memory);

/* Checks a view that comes from outside. */
SgStatus sg_view_check(const SgView *view, SgError *error);
/* Fails for a table in host memory that counts more rows than it has room for. */
SgStatus sg_table_check(const SgView *view, SgError *error);

/* The rectangle of an image that starts at (x, y) and has the shape `inner`. */
SgStatus sg_shape_check_rectangle(const SgShape *whole, const SgShape *inner, int x, int y,
                                  SgError *error);

/* Copies one of several slices between two host views of one shape. */
void sg_view_copy_slice(const SgView *to, const SgView *from, int slice, int slices);

SgLabel sg_shape_label(const SgShape *shape); /* "rgb 640x480" */
SgLabel sg_formats_label(uint64_t formats);   /* "gray8, rgb or bgr" */

#endif
