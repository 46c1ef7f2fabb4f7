#include "core/formula/reading.h"

static __global__ void read_all(SgReadingBatch batch)
{
    const SgReadingSource source = batch.sources[threadIdx.x];
    if (source.rows)
        batch.results[threadIdx.x] = float(sg_reading_value(&source));
}

const void *sg_reading_kernel()
{
    return reinterpret_cast<const void *>(read_all);
}
