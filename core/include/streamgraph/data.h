/* The values that travel along a graph's edges, and where they live. */
#ifndef STREAMGRAPH_DATA_H
#define STREAMGRAPH_DATA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <streamgraph/status.h>

typedef enum SgDeviceKind {
    SG_DEVICE_CPU,
    SG_DEVICE_CUDA,
    SG_DEVICE_SIM,
} SgDeviceKind;

/* A processor, and the name of its memory. All zeros is the CPU and host memory. */
typedef struct SgDevice {
    SgDeviceKind kind;
    int index;
} SgDevice;

typedef enum SgFormat {
    SG_FORMAT_NONE,
    SG_FORMAT_GRAY8,
    SG_FORMAT_GRAY16, /* little-endian */
    SG_FORMAT_RGB,
    SG_FORMAT_BGR,
    SG_FORMAT_RGBA,
    SG_FORMAT_BGRA,
    SG_FORMAT_NV12,
    SG_FORMAT_I420,
    SG_FORMAT_YUY2,
    SG_FORMAT_F32,
    SG_FORMAT_F32X3,
    SG_FORMAT_ARGB,
    SG_FORMAT_ABGR,
    SG_FORMAT_LAB, /* CIELAB in three bytes: L * 255 / 100, a + 128 and b + 128 */
    SG_FORMAT_HSV, /* three bytes: hue in degrees / 2, and saturation and value from 0 to 255 */

    /* Not images: each is one run of bytes at data[0]. */
    SG_FORMAT_HISTOGRAM = 48, /* a uint32_t for each level; see sg_histogram_levels() */
    SG_FORMAT_SCALAR,         /* int32_t */
    SG_FORMAT_RECORD,         /* one row */
    SG_FORMAT_TABLE,          /* an SgTableHeader, then room for `height` rows */
    SG_FORMAT_TENSOR,         /* items in C order, with no padding; see sg_tensor_shape() */
    SG_FORMAT_STREAM,         /* int64_t: the frame's place in its source's coded video */
} SgFormat;

/* Sets of formats. */
#define SG_FORMAT_BIT(format) (UINT64_C(1) << (format))
#define SG_ANY_IMAGE (SG_FORMAT_BIT(SG_FORMAT_HISTOGRAM) - SG_FORMAT_BIT(SG_FORMAT_GRAY8))
/* But a stream, which goes only from a source to a sink. */
#define SG_ANY_FORMAT (~(SG_FORMAT_BIT(SG_FORMAT_NONE) | SG_FORMAT_BIT(SG_FORMAT_STREAM)))

/* What an image's channels mean, and the order in which they are numbered. */
typedef enum SgColorModel {
    SG_COLOR_NONE, /* not an image */
    SG_COLOR_GRAY,
    SG_COLOR_RGB, /* a fourth channel is alpha; f32x3 counts as RGB, whatever it holds */
    SG_COLOR_YUV,
    SG_COLOR_LAB,
    SG_COLOR_HSV,
} SgColorModel;

/* A sample is the value of one channel at one pixel. */
typedef enum SgSampleType {
    SG_SAMPLE_TYPE_NONE, /* not an image */
    SG_SAMPLE_TYPE_U8,
    SG_SAMPLE_TYPE_U16,
    SG_SAMPLE_TYPE_F32,
} SgSampleType;

/* Where a channel lies: in each row of `plane`, its nth value is sample `offset + n * step`. */
typedef struct SgChannelInfo {
    uint8_t plane, offset, step;
} SgChannelInfo;

/* How a format is laid out. Only the library makes these. */
typedef struct SgFormatInfo {
    const char *name;
    SgColorModel model;
    SgSampleType sample_type;
    int sample_bytes; /* pointers and strides are multiples of this, in every format */
    int n_planes, n_channels;
    SgChannelInfo channels[4]; /* in the model's order, whatever their order in memory */
    /* Channels 1 and 2 have one value for every 2^shift pixels, across and down. */
    int chroma_shift_x, chroma_shift_y;
} SgFormatInfo;

#define SG_MAX_IMAGE_SIDE (1 << 20)
#define SG_MAX_IMAGE_PIXELS (1 << 29)

/* A list such as [car, bus]. Text that does not start with "[" is a list of one. */
typedef struct SgStrings {
    const char *const *items;
    int count;
} SgStrings;

typedef enum SgColumnType {
    SG_COLUMN_INT32,
    SG_COLUMN_FLOAT,
    SG_COLUMN_DOUBLE,
    SG_COLUMN_BOOL, /* an int32_t that is 0 or 1 */
    SG_COLUMN_TEXT, /* `text_bytes` of UTF-8, which end at the first NUL if there is one */
} SgColumnType;

#define SG_MAX_TEXT_BYTES 8192

typedef enum SgCellKind {
    SG_CELL_WHOLE,
    SG_CELL_REAL,
    SG_CELL_TRUTH,
    SG_CELL_TEXT,
} SgCellKind;

/* What a reader has to know of a column's type. Only the library makes these. */
typedef struct SgColumnInfo {
    SgCellKind kind;
    uint32_t bytes; /* of a number, or 1 for text. A column's offset is a multiple of this */
    int digits;     /* the significant ones that tell any two of its numbers apart */
} SgColumnInfo;

typedef struct SgColumn {
    const char *name;
    SgColumnType type;
    uint32_t offset;     /* within the row */
    uint32_t text_bytes; /* of a text column, from 1 to SG_MAX_TEXT_BYTES */
} SgColumn;

/* The layout of a record, or of a table's rows. */
typedef struct SgRowType {
    const SgColumn *columns;
    uint32_t n_columns;
    uint32_t bytes;
    /* If there are any, they name the values of an int32 column `class`, from 0. */
    SgStrings labels;
} SgRowType;

typedef struct SgTableHeader {
    uint32_t count; /* rows that follow; a run refuses a count above the shape's height */
    /* More than `count` if the table overflowed: the true number of rows, or where that is not
     * known, as after a filter, `count` plus SG_TABLE_MAY_LACK_ROWS. */
    uint32_t found;
} SgTableHeader;

#define SG_TABLE_MAY_LACK_ROWS UINT32_C(0x80000000)

typedef struct SgRows {
    const SgRowType *type;
    const uint8_t *data; /* the first row */
    uint32_t count;
    bool overflowed;
} SgRows;

/* What one row holds in one column. */
typedef struct SgCell {
    double number; /* NaN for text */
    /* NULL for a number. It lies in the row, so it may lack a NUL, and it is only as valid as the
     * row's maker left it. */
    const char *text;
    size_t length; /* in bytes */
} SgCell;

/* What a tensor is made of. */
typedef enum SgItemType {
    SG_ITEM_NONE,
    SG_ITEM_F32,
    SG_ITEM_F16,
    SG_ITEM_F64,
    SG_ITEM_U8,
    SG_ITEM_U16,
    SG_ITEM_U32,
    SG_ITEM_U64,
    SG_ITEM_I8,
    SG_ITEM_I16,
    SG_ITEM_I32,
    SG_ITEM_I64,
    SG_ITEM_BOOL, /* a byte that is 0 or 1 */
} SgItemType;

/* Only the library makes these. */
typedef struct SgItemInfo {
    const char *name; /* "f32" */
    int bytes;        /* a tensor's pointer is a multiple of this */
} SgItemInfo;

#define SG_MAX_RANK 8

/* What a model's scores are. */
typedef enum SgScores {
    SG_SCORES_UNKNOWN,
    SG_SCORES_PROBABILITIES, /* one for each class */
    SG_SCORES_FOR_SOFTMAX,
    SG_SCORES_FOR_SIGMOID,
} SgScores;

typedef struct SgTensorType {
    SgItemType item;
    int rank;
    int64_t dims[SG_MAX_RANK];
    /* What is known of the model that gives or takes the tensor, or NULL, "" or 0: a preset of the
     * infer node, a layout of the detect node, and the names of the classes, one to a line. */
    const char *preset, *layout, *labels;
    bool is_assumed; /* the preset and the layout give way to params that were set */
    SgScores scores;
    int extras; /* numbers that follow each box's scores, such as its keypoints */
    /* Its first dimension has places for the rows of a table. Those that are left over are zeros.
     */
    bool per_row;
} SgTensorType;

typedef struct SgTensorText {
    char text[192];
} SgTensorText;

enum {
    SG_SHAPE_FULL_RANGE = 1 << 0,   /* YUV whose luma spans 0..255, not 16..235 */
    SG_SHAPE_UNIT_VECTORS = 1 << 1, /* f32x3 from -1 to 1, which a picture shows as 0 to 255 */
    /* The matrix that turns a YUV image into RGB. With neither, it is BT.601. */
    SG_SHAPE_BT709 = 1 << 2,
    SG_SHAPE_BT2020 = 1 << 3,
    SG_SHAPE_DPI = 1 << 4,    /* the density counts pixels to the inch */
    SG_SHAPE_OPAQUE = 1 << 5, /* the fourth channel is padding, as in BGRx, and not alpha */
};

typedef struct SgShape {
    SgFormat format;
    int width, height;
    uint32_t flags;
    const SgRowType *row; /* of a record or a table */
    /* Pixels to a unit of length, across and down, or zeros if that is not known. A pixel's width
     * over its height is y_density / x_density. An output that leaves these zero takes them from
     * its node's first input, if that is an image of the same size. */
    float x_density, y_density;
    SgTensorType tensor; /* for sg_tensor_shape() to set */
} SgShape;

/* A value in memory. Only `device` may follow the pointers. Strides are positive, and like the
 * pointers they are multiples of the format's sample_bytes. */
typedef struct SgView {
    SgShape shape;
    SgDevice device;
    uint8_t *data[4]; /* one for each plane */
    ptrdiff_t stride[4];
} SgView;

/* Memory that stays its owner's while a run uses it. */
typedef struct SgLoan {
    size_t size; /* not read */
    SgView view;
    /* An input's name, for records and {name}. It is copied, and may be NULL. */
    const char *name;
    /* Called once, from any thread, when the memory is no longer in use. It may be NULL, and must
     * not call the run. */
    void (*release)(void *opaque);
    void *opaque;
    /* For CUDA memory: the run waits, on the GPU, for the work queued so far on this cudaStream_t.
     * NULL means that the memory is ready; cudaStreamLegacy names the default stream. */
    void *stream;
} SgLoan;

/* The description lasts as long as the library. Returns NULL for an unknown format. */
SG_API const SgFormatInfo *sg_format_info(SgFormat format);

/* "gray8", "histogram" and so on, or NULL for an unknown format. */
SG_API const char *sg_format_name(SgFormat format);

/* The extent of a plane. Returns false if the shape has no such plane. */
SG_API bool sg_shape_plane(const SgShape *shape, int plane, size_t *row_bytes, int *rows);

/* Of all its planes, without padding. */
SG_API size_t sg_shape_bytes(const SgShape *shape);

/* A histogram has 65536 levels if that is its shape's width, and otherwise 256. A scalar that was
 * picked from those levels has their number as its width. */
static inline int sg_histogram_levels(const SgShape *shape)
{
    return shape->width == 65536 ? 65536 : 256;
}

/* Returns NULL for an unknown type. */
SG_API const SgItemInfo *sg_item_info(SgItemType item);

/* The only way to make the shape of a tensor. It copies the type's text, and the copy lasts as long
 * as the library. Fails if the tensor would be empty, or take 2 GiB or more. */
SG_API SgStatus sg_tensor_shape(SgShape *shape, const SgTensorType *type, SgError *error);

/* Points into the shape, and its text is never NULL. Returns NULL for any other format. */
SG_API const SgTensorType *sg_tensor_type(const SgShape *shape);

/* "f32 [1, 3, 416, 416]". A dimension below 0 shows as "?". */
SG_API SgTensorText sg_tensor_text(const SgTensorType *type);

/* Fails if an image is empty or too large, or the shape makes no sense. */
SG_API SgStatus sg_shape_check(const SgShape *shape, SgError *error);

/* Buffers may outlive a run, so a shape's row type is either static or comes from here. This gives
 * a copy of `row` that lasts as long as the library, and the same pointer for the same contents.
 * It has `labels`, which may be empty, in place of the row's own. They are then one block, from
 * `items` to the end of the last one's text, so they can be a node's `kept_data`. */
SG_API SgStatus sg_row_type_make(const SgRowType **made, const SgRowType *row, SgStrings labels,
                                 SgError *error);

/* NULL has none. */
SG_API SgStrings sg_row_type_labels(const SgRowType *row);

/* The name of a row's `class`, such as "person", or "" if that class has none. Returns NULL if the
 * type has no labels at all. The row is in host memory, and the text lasts as long as the library.
 */
SG_API const char *sg_row_label(const SgRowType *type, const void *row);

/* The rows of a table in host memory, or the one row of a record. A scalar is a row with the column
 * `value`. */
SG_API SgRows sg_view_rows(const SgView *view);

/* Returns NULL for an unknown type. */
SG_API const SgColumnInfo *sg_column_info(SgColumnType type);

SG_API uint32_t sg_column_bytes(const SgColumn *column);

/* Returns NULL if there is no such column, or no `type`. */
SG_API const SgColumn *sg_column_find(const SgRowType *type, const char *name);

/* A whole-number column takes the nearest that it holds, and 0 for NaN. Text that is too long is
 * cut between two characters, and this then returns false. */
SG_API bool sg_cell_write(const SgColumn *column, void *row, SgCell cell);

#ifdef __CUDACC__
#define SG_ANYWHERE static __host__ __device__ inline
#else
#define SG_ANYWHERE static inline
#endif

/* A CUDA kernel may call this too, with a copy of the column among its arguments. */
SG_ANYWHERE SgCell sg_cell_read(const SgColumn *column, const void *row)
{
    const void *at = (const uint8_t *)row + column->offset;
    SgCell cell = { __builtin_nan(""), NULL, 0 };
    if (column->type == SG_COLUMN_TEXT)
        cell.text = (const char *)at;
    else if (column->type == SG_COLUMN_DOUBLE)
        cell.number = *(const double *)at;
    else if (column->type == SG_COLUMN_FLOAT)
        cell.number = (double)*(const float *)at;
    else
        cell.number = *(const int32_t *)at;
    while (cell.text && cell.length < column->text_bytes && cell.text[cell.length])
        cell.length++;
    return cell;
}

/* The part of an image that starts at (x, y) and has the shape `inner`. It has to lie within the
 * image, and in YUV to start with the first of the pixels that share a colour. */
SG_API SgView sg_view_rectangle(const SgView *whole, const SgShape *inner, int x, int y);

/* Draws a host image into another of its size, as a sink would for a file. `to` is gray8, rgb, rgba
 * or the same format, which for YUV may have another matrix or range. */
SG_API SgStatus sg_view_render(const SgView *to, const SgView *from, SgError *error);

/* A counted value, tagged with where it lives. It may outlive its run, and any thread may use it.
 */
typedef struct SgBuffer SgBuffer;

SG_API SgBuffer *sg_buffer_ref(SgBuffer *buffer);
/* Accepts a NULL buffer, and clears the pointer. */
SG_API void sg_buffer_unref(SgBuffer **buffer);
SG_API SgDevice sg_buffer_device(const SgBuffer *buffer);

/* Each fails, leaving `view` zeroed, if the buffer is in the other kind of memory. */
SG_API SgStatus sg_buffer_view_host(const SgBuffer *buffer, SgView *view, SgError *error);
SG_API SgStatus sg_buffer_view_device(const SgBuffer *buffer, SgView *view, SgError *error);

#endif
