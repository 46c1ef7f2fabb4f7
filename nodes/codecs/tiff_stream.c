#include "nodes/codecs/tiff_stream.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

/* Before 4.5, libtiff's handlers belong to the process and are not told whose file it is. */
static _Thread_local SgTiff *current;

static FILE *file_of(thandle_t handle)
{
    return ((SgTiff *)handle)->file;
}

/* libtiff finds a page by walking from the first, which would make a long file take quadratic time.
 * So the header that it reads points straight at the page. */
static void point_at_page(SgTiff *tiff, uint8_t *bytes, off_t at, size_t count)
{
    if (!at && count >= 4) {
        tiff->big_endian = bytes[0] == 'M';
        tiff->offset_bytes = bytes[2] == '+' || bytes[3] == '+' ? 8 : 4;
    }
    /* The first page's offset is at byte 4 and takes 4 bytes, or in BigTIFF at byte 8 and takes 8.
     */
    for (int i = 0; i < tiff->offset_bytes; i++)
        if ((uint64_t)(tiff->offset_bytes + i - at) < count)
            bytes[tiff->offset_bytes + i - at] =
                (uint8_t)(tiff->page >> 8 * (tiff->big_endian ? tiff->offset_bytes - 1 - i : i));
}

static toff_t size_of(thandle_t handle)
{
    struct stat info;
    return fstat(fileno(file_of(handle)), &info) ? 0 : (toff_t)info.st_size;
}

static tmsize_t read_bytes(thandle_t handle, void *to, tmsize_t bytes)
{
    SgTiff *tiff = handle;
    const off_t at = ftello(tiff->file);
    const size_t count = fread(to, 1, (size_t)bytes, tiff->file);
    /* A read from far past the end comes from a wrong tag, which libtiff passes over. */
    tiff->cut_short |= count < (size_t)bytes && (toff_t)at <= size_of(tiff);
    if (tiff->page)
        point_at_page(tiff, to, at, count);
    return (tmsize_t)count;
}

static tmsize_t write_bytes(thandle_t handle, void *from, tmsize_t bytes)
{
    return (tmsize_t)fwrite(from, 1, (size_t)bytes, file_of(handle));
}

static toff_t seek(thandle_t handle, toff_t offset, int whence)
{
    return fseeko(file_of(handle), (off_t)offset, whence) ? (toff_t)-1
                                                          : (toff_t)ftello(file_of(handle));
}

static int leave_open(thandle_t handle)
{
    current = ((SgTiff *)handle)->outer;
    return 0;
}

__attribute__((format(printf, 2, 0))) static void complain(SgTiff *tiff, const char *format,
                                                           va_list args)
{
    if (!tiff->complaint[0])
        vsnprintf(tiff->complaint, sizeof(tiff->complaint), format, args);
}

/* The fax and JPEG decoders only warn of damage, and then make up the pixels. */
static bool warns_of_damage(const char *module)
{
    return module && (!strncmp(module, "Fax", 3) || !strcmp(module, "JPEGLib"));
}

#if TIFFLIB_VERSION >= 20221213

__attribute__((format(printf, 4, 0))) static int
on_error(TIFF *handle, void *context, const char *module, const char *format, va_list args)
{
    (void)handle, (void)module;
    complain(context, format, args);
    return 1;
}

__attribute__((format(printf, 4, 0))) static int
on_warning(TIFF *handle, void *context, const char *module, const char *format, va_list args)
{
    return warns_of_damage(module) ? on_error(handle, context, module, format, args) : 1;
}

static TIFF *open_quietly(SgTiff *tiff, const char *mode)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return NULL;
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, tiff);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, tiff);
    TIFF *opened = TIFFClientOpenExt("TIFF", mode, tiff, read_bytes, write_bytes, seek, leave_open,
                                     size_of, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return opened;
}

#else

/* The program's own handlers, which still get what is said about its files. */
static _Atomic TIFFErrorHandler their_on_error, their_on_warning;

__attribute__((format(printf, 2, 0))) static void on_error(const char *module, const char *format,
                                                           va_list args)
{
    const TIFFErrorHandler theirs = their_on_error;
    if (current)
        complain(current, format, args);
    else if (theirs)
        theirs(module, format, args);
}

__attribute__((format(printf, 2, 0))) static void on_warning(const char *module, const char *format,
                                                             va_list args)
{
    const TIFFErrorHandler theirs = their_on_warning;
    if (current && warns_of_damage(module))
        complain(current, format, args);
    else if (!current && theirs)
        theirs(module, format, args);
}

static void install_handlers(void)
{
    their_on_error = TIFFSetErrorHandler(on_error);
    their_on_warning = TIFFSetWarningHandler(on_warning);
}

static TIFF *open_quietly(SgTiff *tiff, const char *mode)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    return TIFFClientOpen("TIFF", mode, tiff, read_bytes, write_bytes, seek, leave_open, size_of,
                          NULL, NULL);
}

#endif

SgStatus sg_tiff_open(SgTiff *tiff, FILE *file, uint64_t page, const char *mode, SgError *error)
{
    *tiff = (SgTiff){ .file = file, .page = page, .outer = current };
    current = tiff;
    tiff->tiff = open_quietly(tiff, mode);
    if (!tiff->tiff)
        current = tiff->outer;
    return tiff->tiff ? SG_OK : sg_tiff_fail(tiff, error);
}

SgStatus sg_tiff_fail(const SgTiff *tiff, SgError *error)
{
    sg_error_set(error, SG_ERROR_FILE, "bad TIFF data: %s",
                 tiff->complaint[0] ? tiff->complaint : "it is damaged or cut short");
    return SG_ERROR_FILE;
}
