/* Reads every page of an image file. The seeds decide which codec gets the exercise. */
#include "nodes/codecs/reader.h"
#include "tests/fuzz/fuzz.h"

enum {
    MOST_BYTES = 1 << 20,
    MOST_PAGES = 8,
};

/* The two passes start from different bytes, so a pixel that a codec leaves unset shows. */
static void decode_twice(SgPage page, SgShape shape)
{
    size_t row_bytes;
    int rows;
    require(sg_shape_plane(&shape, 0, &row_bytes, &rows));
    const size_t bytes = row_bytes * (size_t)rows;
    if (bytes > MOST_BYTES)
        return;
    uint8_t *pixels[2];
    bool sound = true;
    for (int pass = 0; pass < 2; pass++) {
        pixels[pass] = memset(malloc(bytes), pass * 255, bytes);
        const SgView into = { .shape = shape,
                              .data = { pixels[pass] },
                              .stride = { (ptrdiff_t)row_bytes } };
        SgImageFacts facts;
        SgError error;
        sound = sound && succeeded(sg_image_file_read(page, &facts, &into, &error), &error);
    }
    require(!sound || !memcmp(pixels[0], pixels[1], bytes));
    free(pixels[0]);
    free(pixels[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = as_file(data, size);
    SgImageFacts facts = { 0 };
    SgError error;
    for (int pages = 0; pages < MOST_PAGES && (!pages || facts.next_page); pages++) {
        const SgPage page = { .path = path,
                              .place = facts.next_page,
                              .index = pages,
                              .background = (SgBackground)(size % 3) };
        if (!succeeded(sg_image_file_read(page, &facts, NULL, &error), &error))
            break;
        decode_twice(page, facts.shape);
    }
    return 0;
}
