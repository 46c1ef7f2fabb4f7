#include "nodes/geometry/project_basis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/project/project.h"
#include "nodes/support/file_error.h"

/* `floats` stays NULL for an array of any other type. */
static SgStatus read_floats(FILE *file, SgNpyHeader *header, float **floats, SgError *error)
{
    SG_TRY(sg_npy_read_header(file, header, error));
    if (header->type[0] != 'f' || header->item_bytes < sizeof(float) || !header->items)
        return SG_OK;
    uint8_t *items = malloc(header->items * header->item_bytes);
    *floats = (float *)items;
    if (!items)
        return sg_no_memory(error);
    SG_TRY(sg_npy_read_items(file, header, (SgPlane){ .data = items }, header->items, error));
    for (size_t i = 0; i < header->items; i++) {
        double wide;
        if (header->item_bytes == sizeof(wide)) {
            memcpy(&wide, items + i * sizeof(wide), sizeof(wide));
            (*floats)[i] = (float)wide;
        }
        if (!isfinite((*floats)[i]))
            return sg_error_set(error, SG_ERROR_FILE, "item %zu is not a finite float32", i);
    }
    return SG_OK;
}

static SgStatus read_file(const char *path, SgNpyHeader *header, float **floats, SgError *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return sg_file_error(path, "read", error);
    const SgStatus status = read_floats(file, header, floats, error);
    fclose(file);
    return status ? sg_error_prefix(error, "%s", path) : SG_OK;
}

static SgStatus lay_out(SgBasis *basis, const float *vectors, const float *mean, SgError *error)
{
    const SgNpyHeader *shape = &basis->basis;
    if (!vectors || shape->axes < 2 || shape->axes > 3)
        return SG_OK;
    const size_t dim = basis->dim = shape->shape[shape->axes - 2];
    const size_t components = basis->components = shape->shape[shape->axes - 1];
    const size_t bases = shape->items / (dim * components),
                 means = mean ? basis->mean.items / dim : 1;
    basis->channels = bases > means ? bases : means;
    const bool mean_fits = mean && basis->mean.axes && basis->mean.axes <= 2 &&
                           basis->mean.shape[basis->mean.axes - 1] == dim;
    if (components > SG_MAX_COMPONENTS || (basis->mean.items && !mean_fits) ||
        basis->channels > 3 || bases == 2 || means == 2)
        return SG_OK;

    const size_t floats = sg_project_table_floats(dim, components);
    basis->table_bytes = basis->channels * floats * sizeof(float);
    basis->tables = calloc(1, basis->table_bytes);
    if (!basis->tables)
        return sg_no_memory(error);
    for (size_t channel = 0; channel < basis->channels; channel++) {
        float *table = basis->tables + channel * floats;
        memcpy(table, vectors + channel % bases * dim * components,
               dim * components * sizeof(float));
        for (size_t i = 0; i < dim * components; i++)
            table[dim * components + i % components * dim + i / components] = table[i];
        if (mean)
            memcpy(table + 2 * dim * components, mean + channel % means * dim, dim * sizeof(float));
    }
    return SG_OK;
}

/* Frees `vectors`. */
static SgStatus finish(SgBasis *basis, SgStatus status, float *vectors, const char *mean_path,
                       SgError *error)
{
    float *mean = NULL;
    if (!status && *mean_path)
        status = read_file(mean_path, &basis->mean, &mean, error);
    if (!status)
        status = lay_out(basis, vectors, mean, error);
    free(mean);
    free(vectors);
    return status;
}

SgStatus sg_basis_read(SgBasis *basis, const char *basis_path, const char *mean_path,
                       SgError *error)
{
    float *vectors = NULL;
    const SgStatus status = read_file(basis_path, &basis->basis, &vectors, error);
    return finish(basis, status, vectors, mean_path, error);
}

static double cosine(int frequency, int position, int block)
{
    return sqrt((frequency ? 2.0 : 1.0) / block) *
           cos(M_PI * frequency * (2 * position + 1) / (2 * block));
}

SgStatus sg_basis_of_cosines(SgBasis *basis, int block, int components, const char *mean_path,
                             SgError *error)
{
    const size_t dim = (size_t)block * (size_t)block, count = (size_t)components;
    basis->basis = (SgNpyHeader){ .axes = 2, .shape = { dim, count }, .items = dim * count };
    snprintf(basis->basis.description, sizeof(basis->basis.description), "float32 (%zu, %zu)", dim,
             count);
    float *vectors = malloc(dim * count * sizeof(float));
    for (int sum = 0, made = 0; vectors && made < components; sum++)
        for (int v = sg_max(sum - block + 1, 0); v <= sg_min(sum, block - 1) && made < components;
             v++, made++)
            for (int i = 0; i < block * block; i++)
                vectors[i * components + made] =
                    (float)(cosine(sum - v, i % block, block) * cosine(v, i / block, block));
    return finish(basis, vectors ? SG_OK : sg_no_memory(error), vectors, mean_path, error);
}
