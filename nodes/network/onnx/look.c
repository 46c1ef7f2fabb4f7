/* Tells apart models whose outputs have the same shape, by what they give for a blank picture. */
#include <math.h>

#include "kernels/detect/detect.h"
#include "nodes/network/onnx/inputs.h"

/* YOLOX gives the logarithm of a size in cells, and this one would be over a thousand cells. */
static const float HUGE_LOGARITHM = 7;

typedef struct Range {
    float low, high; /* the second is NaN if any number is */
} Range;

typedef struct Matrix {
    SgFloats floats;
    int64_t rows, columns;
} Matrix;

static float number_at(const Matrix *matrix, int64_t row, int64_t column)
{
    return sg_float_at(matrix->floats, row * matrix->columns + column);
}

static Range range_of(const Matrix *matrix, int64_t first_column, int64_t end_column)
{
    Range range = { INFINITY, -INFINITY };
    for (int64_t row = 0; row < matrix->rows; row++) {
        for (int64_t column = first_column; column < end_column; column++) {
            const float number = number_at(matrix, row, column);
            range.low = fminf(range.low, number);
            range.high = number > range.high || isnan(number) ? number : range.high;
        }
    }
    return range;
}

static bool lies_in_unit(Range range)
{
    return sg_is_probability(range.low) && sg_is_probability(range.high);
}

static SgLook look_at_grids(const Matrix *matrix)
{
    const bool has_fractions = lies_in_unit(range_of(matrix, 0, 2)) &&
                               number_at(matrix, 0, 0) < 0.2F &&
                               number_at(matrix, matrix->rows - 1, 0) > 0.8F;
    if (has_fractions || !lies_in_unit(range_of(matrix, 4, matrix->columns)))
        return SG_LOOK_OTHER;
    if (range_of(matrix, 2, 4).high < HUGE_LOGARITHM)
        return SG_LOOK_YOLOX;
    /* YOLOv6's objectness is always 1. */
    return range_of(matrix, 4, 5).low < 1 ? SG_LOOK_DECODED_YOLOX : SG_LOOK_OTHER;
}

static bool sums_to_one(const Matrix *matrix)
{
    double sum = 0;
    for (int64_t column = 0; column < matrix->columns; column++)
        sum += (double)number_at(matrix, 0, column);
    return fabs(sum - 1) < 0.002 && lies_in_unit(range_of(matrix, 0, matrix->columns));
}

SgLook sg_look_of(const SgTensorType *output, const void *items, const SgTensorType *image)
{
    if (output->rank < 2 || image->rank != 4 ||
        (output->item != SG_ITEM_F32 && output->item != SG_ITEM_F16))
        return SG_LOOK_OTHER;
    int64_t count = 1;
    for (int i = 1; i < output->rank; i++)
        count *= output->dims[i];
    if (!count || !output->dims[0])
        return SG_LOOK_OTHER;
    const int64_t columns = output->rank == 3 ? output->dims[2] : count,
                  *size = image->dims + sg_height_axis(image);
    const Matrix matrix = { { items, output->item == SG_ITEM_F16 }, count / columns, columns };
    if (columns > 5 && sg_cells_fill_grids(matrix.rows, (int)size[1], (int)size[0]))
        return look_at_grids(&matrix);
    if (matrix.rows == 1)
        return sums_to_one(&matrix) ? SG_LOOK_PROBABILITIES : SG_LOOK_OTHER;
    for (int64_t row = 0; columns == 6 && row < matrix.rows; row++)
        if (number_at(&matrix, row, 5) != rintf(number_at(&matrix, row, 5)))
            return SG_LOOK_TWO_SCORES;
    return SG_LOOK_OTHER;
}
