/* What stands in for a codec that the build leaves out. */
#include "nodes/codecs/codecs.h"

#define LEFT_OUT(codec, title)                                                                  \
    SgStatus sg_##codec##_write(FILE *file, const SgView *value, SgError *error)                \
    {                                                                                           \
        (void)file, (void)value;                                                                \
        return sg_error_set(error, SG_ERROR_FILE, "this streamgraph was built without " title); \
    }                                                                                           \
    SgStatus sg_##codec##_read(SgReader *reader)                                                \
    {                                                                                           \
        return sg_##codec##_write(NULL, NULL, reader->error);                                   \
    }

#define READER_LEFT_OUT(codec, title)                                               \
    SgStatus sg_##codec##_read(SgReader *reader)                                    \
    {                                                                               \
        return sg_reader_fail(reader, "this streamgraph was built without " title); \
    }

#if !SG_HAVE_BMP
READER_LEFT_OUT(bmp, "BMP")
#endif
#if !SG_HAVE_WEBP
READER_LEFT_OUT(webp, "WebP")
#endif

#define LEFT_OUT_BILEVEL(codec)                                                          \
    SgStatus sg_##codec##_write_bilevel(FILE *file, const SgView *value, SgError *error) \
    {                                                                                    \
        return sg_##codec##_write(file, value, error);                                   \
    }

#if !SG_HAVE_PNG
LEFT_OUT(png, "PNG")
LEFT_OUT_BILEVEL(png)
#endif
#if !SG_HAVE_JPEG
LEFT_OUT(jpeg, "JPEG")
#endif
#if !SG_HAVE_TIFF
LEFT_OUT(tiff, "TIFF")
LEFT_OUT_BILEVEL(tiff)
#endif
