/* NumPy arrays as tensors, which keep their type and their dimensions. */
#include <stdio.h>

#include "nodes/codecs/codecs.h"
#include "nodes/codecs/npy.h"

_Static_assert(SG_NPY_MAX_AXES <= SG_MAX_RANK, "a tensor holds any array's axes");

/* NumPy's letter for each kind of number is the first of our name for it. */
static SgItemType item_of(const SgNpyHeader *header)
{
    for (SgItemType item = SG_ITEM_F32; sg_item_info(item); item++)
        if (*sg_item_info(item)->name == *header->type &&
            (size_t)sg_item_info(item)->bytes == header->item_bytes)
            return item;
    return SG_ITEM_NONE;
}

SgStatus sg_npy_read_tensor(SgReader *reader)
{
    SgNpyHeader header;
    if (fseeko(reader->file, (off_t)reader->page, SEEK_SET))
        return sg_reader_fail(reader, "the file changed while it was being read");
    SG_TRY(sg_npy_read_header(reader->file, &header, reader->error));
    SgTensorType type = { .item = item_of(&header), .rank = header.axes };
    for (int i = 0; i < header.axes; i++)
        type.dims[i] = (int64_t)header.shape[i];
    SgShape *shape = &reader->facts->shape;
    if (sg_tensor_shape(shape, &type, reader->error))
        return reader->error->status = SG_ERROR_FILE;
    if (!reader->into)
        return sg_reader_ends_at(reader, (uint64_t)ftello(reader->file) + sg_shape_bytes(shape));
    const SgTensorType *room = &reader->into->shape.tensor;
    if (room->item != type.item || memcmp(room->dims, type.dims, sizeof(type.dims)) != 0)
        return sg_reader_fail(reader, "the file changed while it was being read");
    return sg_npy_read_items(reader->file, &header, (SgPlane){ .data = reader->into->data[0] },
                             header.items, reader->error);
}
