/* NumPy arrays of plain numbers, in either byte order and either axis order. */
#ifndef SG_CODECS_NPY_H
#define SG_CODECS_NPY_H

#include <stdio.h>

#include "nodes/support/nodes.h"

enum {
    SG_NPY_MAX_AXES = 8
};

typedef struct SgNpyHeader {
    char type[8]; /* as NumPy writes it, less the byte order: "f4" */
    size_t item_bytes;
    bool big_endian, fortran_order;
    int axes;
    size_t shape[SG_NPY_MAX_AXES];
    size_t items;
    size_t gap; /* bytes between the items of a slice in Fortran order; 0 for a whole array */
    char description[200]; /* "float32 (64, 8)" */
} SgNpyHeader;

/* Also checks that the file is long enough, so `items` is safe to allocate. */
SgStatus sg_npy_read_header(FILE *file, SgNpyHeader *header, SgError *error);

/* Reads the items in C order and native byte order, `row_items` to each row of `to`. */
SgStatus sg_npy_read_items(FILE *file, const SgNpyHeader *header, SgPlane to, size_t row_items,
                           SgError *error);

#endif
