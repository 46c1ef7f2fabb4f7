#include "nodes/codecs/codecs.h"

#if SG_HAVE_JPEG
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <jerror.h>
#include <jpeglib.h>

#include "nodes/codecs/jpeg_series.h"
#include "nodes/codecs/metadata.h"
#include "nodes/codecs/picture.h"

enum {
    MOST_SCANS = 500, /* each costs a pass over the image; real files have about ten */
    /* Bytes of any value that cameras leave after a scan. libjpeg's count of them is also off by up
     * to this, since it reads ahead. */
    SLACK = 16,
};

typedef struct Guard {
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    SgError *error;
    FILE *file;
    bool in_pixels, ran_out;
} Guard;

static _Noreturn void give_up(Guard *guard, const char *why)
{
    sg_error_set(guard->error, SG_ERROR_FILE, "bad JPEG data: %s", why);
    longjmp(guard->escape, 1);
}

static void on_error(j_common_ptr jpeg)
{
    Guard *guard = (Guard *)jpeg->err;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    give_up(guard, guard->ran_out ? "the file is cut short" : message);
}

/* Whether the bytes that a scan left over, before the marker just read, are padding. A decoder that
 * has lost step leaves varied bytes, and one that took a blanked stretch for data leaves a part. */
static bool is_padding(j_decompress_ptr jpeg, int left_over)
{
    FILE *file = ((Guard *)jpeg->err)->file;
    if (left_over <= SLACK)
        return true;
    /* libjpeg's stored place is at the marker, or one byte into it. */
    const off_t end = ftello(file) - (off_t)jpeg->src->bytes_in_buffer - 1;
    uint8_t block[4096];
    int filler = EOF, run = 0;
    while (run <= left_over + SLACK) {
        const off_t count = end - run < (off_t)sizeof(block) ? end - run : (off_t)sizeof(block);
        if (!count || pread(fileno(file), block, (size_t)count, end - run - count) != count)
            return false;
        filler = run ? filler : block[count - 1];
        for (off_t i = count - 1; i >= 0; i--, run++)
            if (block[i] != filler)
                return abs(run - left_over) <= SLACK;
    }
    return false;
}

/* libjpeg only warns of damage, and then fills the rest of the picture with gray. */
static void on_message(j_common_ptr jpeg, int level)
{
    Guard *guard = (Guard *)jpeg->err;
    const int code = jpeg->err->msg_code;
    if (level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
        code == JWRN_NOT_SEQUENTIAL)
        return;
    /* libjpeg now makes up an end marker. If it needs more data after all, it warns again, but not
     * with arithmetic coding. */
    guard->ran_out |= code == JWRN_JPEG_EOF;
    if (code == JWRN_JPEG_EOF && guard->in_pixels && !((j_decompress_ptr)jpeg)->arith_code)
        return;
    if (code == JWRN_EXTRANEOUS_DATA && !guard->ran_out &&
        (!guard->in_pixels || is_padding((j_decompress_ptr)jpeg, jpeg->err->msg_parm.i[0])))
        return;
    on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg)
{
    Guard *guard = (Guard *)jpeg->err;
    if (((j_decompress_ptr)jpeg)->input_scan_number > MOST_SCANS) {
        sg_error_set(guard->error, SG_ERROR_FILE, "bad JPEG data: more than %d scans", MOST_SCANS);
        longjmp(guard->escape, 1);
    }
}

static struct jpeg_error_mgr *begin_guard(Guard *guard, SgError *error)
{
    *guard = (Guard){ .progress.progress_monitor = on_progress, .error = error };
    jpeg_std_error(&guard->errors);
    guard->errors.error_exit = on_error;
    guard->errors.emit_message = on_message;
    return &guard->errors;
}

static SgStatus read_metadata(SgStored *stored, const struct jpeg_decompress_struct *jpeg,
                              SgError *error)
{
    /* JFIF numbers the units from 0, and TIFF the same ones from 1. */
    stored->density = sg_density_of_tiff(jpeg->X_density, jpeg->Y_density, jpeg->density_unit + 1U);
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        if (marker->data_length > 6 && !memcmp(marker->data, "Exif", 5))
            return sg_exif_read(stored, marker->data, marker->data_length, error);
    return SG_OK;
}

/* A file that is cut between two scans decodes without a warning, but blurred or without colour. */
static bool has_every_scan(const struct jpeg_decompress_struct *jpeg)
{
    for (int channel = 0; channel < jpeg->num_components; channel++) {
        if (!jpeg->comp_info[channel].quant_table)
            return false;
        for (int i = 0; jpeg->coef_bits && i < DCTSIZE2; i++)
            if (jpeg->coef_bits[channel][i])
                return false;
    }
    return true;
}

/* CMYK files follow Adobe, where 255 means no ink. */
static void cmyk_to_rgb(uint8_t *rgb, const uint8_t *cmyk, int width)
{
    for (int x = 0; x < width; x++, cmyk += 4)
        for (int i = 0; i < 3; i++)
            *rgb++ = (uint8_t)((cmyk[i] * cmyk[3] + 127) / 255);
}

static SgStatus decode(SgReader *reader, struct jpeg_decompress_struct *jpeg, Guard *guard)
{
    jpeg_create_decompress(jpeg);
    jpeg->progress = &guard->progress;
    guard->file = reader->file;
    if (fseeko(reader->file, (off_t)reader->page, SEEK_SET))
        give_up(guard, "the file is cut short");
    jpeg_stdio_src(jpeg, reader->file);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(jpeg, TRUE);
    const bool gray = jpeg->num_components == 1, cmyk = jpeg->num_components == 4;
    jpeg->out_color_space = gray ? JCS_GRAYSCALE : cmyk ? JCS_CMYK : JCS_RGB;
    SgStored stored = { .format = gray ? SG_FORMAT_GRAY8 : SG_FORMAT_RGB,
                        .width = jpeg->image_width,
                        .height = jpeg->image_height };
    SG_TRY(read_metadata(&stored, jpeg, reader->error));
    SG_TRY(sg_reader_header(reader, stored));
    guard->in_pixels = true;
    jpeg_start_decompress(jpeg);
    if (guard->ran_out && !has_every_scan(jpeg))
        give_up(guard, "the file is cut short");
    JSAMPARRAY inks =
        cmyk ? jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1)
             : NULL;
    for (int y = 0; y < reader->pixels.height; y++) {
        JSAMPROW row = sg_plane_row(reader->pixels, y);
        jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
        if (inks)
            cmyk_to_rgb(row, inks[0], reader->pixels.width);
    }
    jpeg_finish_decompress(jpeg);
    return SG_OK;
}

static SgStatus try_decode(SgReader *reader, struct jpeg_decompress_struct *jpeg, Guard *guard)
{
    if (setjmp(guard->escape))
        return SG_ERROR_FILE;
    return decode(reader, jpeg, guard);
}

static SgStatus read_jpeg(SgReader *reader)
{
    Guard guard;
    struct jpeg_decompress_struct jpeg = { .err = begin_guard(&guard, reader->error) };
    const SgStatus status = try_decode(reader, &jpeg, &guard);
    const bool plain =
        status == SG_END && reader->stored.orientation == 1 && !jpeg.arith_code &&
        !jpeg.progressive_mode && jpeg.data_precision == 8 &&
        jpeg.comps_in_scan == jpeg.num_components &&
        (jpeg.jpeg_color_space == JCS_GRAYSCALE || jpeg.jpeg_color_space == JCS_YCbCr);
    jpeg_destroy_decompress(&jpeg);
    /* One damaged header must not cost a Motion JPEG file its later pictures. */
    const uint64_t bytes =
        status == SG_END || (!reader->into && reader->page) ? sg_jpeg_find_next_page(reader) : 0;
    reader->facts->plain_jpeg_bytes = plain ? bytes : 0;
    return status;
}
#endif

static bool is_start(const char start[SG_SIGNATURE_BYTES])
{
    return SG_HAS(start, 0, "\xff\xd8\xff");
}

const SgCodec sg_codec_jpeg = {
    .title = "JPEG",
    .extensions = { ".jpg", ".jpeg" },
    .is_start = is_start,
    .formats = SG_ANY_IMAGE,
#if SG_HAVE_JPEG
    .read = read_jpeg,
    .write = sg_jpeg_write,
#endif
};
