/* The project node's basis and mean: read from files or built in, and laid out for its kernel. */
#ifndef SG_GEOMETRY_PROJECT_BASIS_H
#define SG_GEOMETRY_PROJECT_BASIS_H

#include "nodes/codecs/npy.h"

typedef struct SgBasis {
    SgNpyHeader basis, mean; /* as read from the files; with no mean, its header has no axes */
    size_t dim, components;
    size_t channels; /* 1 if all share the tables */
    float *tables;   /* as SgProject wants them, or NULL if the arrays cannot be a basis; free it */
    size_t table_bytes;
} SgBasis;

/* `mean_path` may be "". Arrays of the wrong shape or type are no error yet, as the right shape is
 * known only with an image. */
SgStatus sg_basis_read(SgBasis *basis, const char *basis_path, const char *mean_path,
                       SgError *error);

/* The cosines of JPEG on a square block, lowest frequencies first. */
SgStatus sg_basis_of_cosines(SgBasis *basis, int block, int components, const char *mean_path,
                             SgError *error);

#endif
