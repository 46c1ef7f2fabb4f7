#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

#include "nodes/codecs/codecs.h"
#include "nodes/codecs/density.h"
#include "nodes/codecs/picture.h"

enum {
    QUALITY = 95,
    MOST_SEGMENT_BYTES = 65533,
};

typedef struct Comment {
    const char *text;
    size_t length;
} Comment;

typedef struct Guard {
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    SgError *error;
} Guard;

static void on_error(j_common_ptr jpeg)
{
    Guard *guard = (Guard *)jpeg->err;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    sg_error_set(guard->error, SG_ERROR_FILE, "cannot encode a JPEG: %s", message);
    longjmp(guard->escape, 1);
}

static void encode(FILE *file, const SgPicture *picture, Comment comment,
                   struct jpeg_compress_struct *jpeg)
{
    const SgShape *shape = &picture->view->shape;
    jpeg_create_compress(jpeg);
    jpeg_stdio_dest(jpeg, file);
    jpeg->image_width = (JDIMENSION)shape->width;
    jpeg->image_height = (JDIMENSION)shape->height;
    jpeg->input_components = picture->channels;
    jpeg->in_color_space = picture->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    const SgWholeDensity density = sg_whole_density(shape, 1, UINT16_MAX);
    if (density.x) {
        jpeg->density_unit = density.has_unit; /* 1 is the inch */
        jpeg->X_density = (UINT16)density.x;
        jpeg->Y_density = (UINT16)density.y;
    }
    jpeg_start_compress(jpeg, TRUE);
    for (size_t done = 0; done < comment.length; done += MOST_SEGMENT_BYTES) {
        const size_t rest = comment.length - done;
        jpeg_write_marker(jpeg, JPEG_COM, (const JOCTET *)comment.text + done,
                          rest < MOST_SEGMENT_BYTES ? (unsigned)rest : MOST_SEGMENT_BYTES);
    }
    for (int y = 0; y < shape->height; y++) {
        JSAMPROW row = sg_picture_copy_row(picture, y);
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
}

static SgStatus try_encode(FILE *file, const SgPicture *picture, Comment comment,
                           struct jpeg_compress_struct *jpeg, Guard *guard)
{
    if (setjmp(guard->escape))
        return SG_ERROR_FILE;
    encode(file, picture, comment, jpeg);
    return SG_OK;
}

SgStatus sg_jpeg_write_with_comment(FILE *file, const SgView *value, const char *comment,
                                    size_t length, SgError *error)
{
    SgPicture picture;
    SG_TRY(sg_picture_begin(&picture, value, FORMAT(GRAY8) | FORMAT(RGB), error));
    Guard guard = { .error = error };
    struct jpeg_compress_struct jpeg = { .err = jpeg_std_error(&guard.errors) };
    guard.errors.error_exit = on_error;
    const SgStatus status = try_encode(file, &picture, (Comment){ comment, length }, &jpeg, &guard);
    jpeg_destroy_compress(&jpeg);
    free(picture.spare);
    return status;
}

SgStatus sg_jpeg_write(FILE *file, const SgView *value, SgError *error)
{
    return sg_jpeg_write_with_comment(file, value, NULL, 0, error);
}
