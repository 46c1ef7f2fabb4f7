#include "nodes/codecs/tiff_pages.h"

#include <stdlib.h>
#include <string.h>

static bool is_page(TIFF *tiff)
{
    uint32_t kind = 0;
    TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind);
    return !(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
}

static bool turn_page(TIFF *tiff)
{
    while (TIFFReadDirectory(tiff))
        if (is_page(tiff))
            return true;
    return false;
}

static SgStatus open_at(SgTiff *tiff, FILE *file, uint64_t directory, SgError *error)
{
    rewind(file);
    return sg_tiff_open(tiff, file, directory, "rm", error);
}

/* Counts the whole pictures that hang from the current directory as sub-IFDs, and finds the first.
 */
static SgStatus find_children(const SgTiff *tiff, int *count, uint64_t *first, SgError *error)
{
    uint16_t children = 0;
    const uint64_t *offsets = NULL;
    TIFFGetField(tiff->tiff, TIFFTAG_SUBIFD, &children, &offsets);
    *count = 0;
    for (int i = 0; i < children && offsets[i]; i++) {
        SgTiff child;
        SG_TRY(open_at(&child, tiff->file, offsets[i], error));
        if (is_page(child.tiff) && !(*count)++)
            *first = offsets[i];
        TIFFClose(child.tiff);
    }
    return SG_OK;
}

/* Where a file starts with a thumbnail, the picture follows it or hangs from it. `directory` stays
 * 0 if there is only the thumbnail. */
static SgStatus look_past_thumbnail(SgTiff *tiff, uint64_t *directory, SgReader *reader)
{
    int children;
    SG_TRY(find_children(tiff, &children, directory, reader->error));
    tiff->complaint[0] = '\0';
    const bool followed = turn_page(tiff->tiff);
    if (followed)
        *directory = TIFFCurrentDirOffset(tiff->tiff);
    sg_reader_pass_over(reader, children - !followed, "in sub-IFDs");
    return tiff->complaint[0] ? sg_tiff_fail(tiff, reader->error) : SG_OK;
}

SgStatus sg_tiff_open_page(SgTiff *tiff, SgReader *reader)
{
    SG_TRY(open_at(tiff, reader->file, reader->page, reader->error));
    if (reader->page || is_page(tiff->tiff))
        return SG_OK;
    uint64_t directory = 0;
    const SgStatus status = look_past_thumbnail(tiff, &directory, reader);
    TIFFClose(tiff->tiff);
    return status ? status : open_at(tiff, reader->file, directory, reader->error);
}

/* ImageJ gives a stack of over 4 GiB one directory, and says how many pictures follow its own. */
static int64_t pictures_declared(TIFF *tiff)
{
    static const char key[] = "\nimages=";
    const char *text = "";
    TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text);
    const char *found = strncmp(text, "ImageJ=", 7) ? NULL : strstr(text, key);
    const int64_t count = found ? strtoll(found + strlen(key), NULL, 10) : 0;
    return count > 0 && count <= INT_MAX ? count : 0;
}

SgStatus sg_tiff_find_next_page(SgTiff *tiff, SgReader *reader)
{
    int children;
    uint64_t first_child;
    SG_TRY(find_children(tiff, &children, &first_child, reader->error));
    sg_reader_pass_over(reader, children, "in sub-IFDs");
    uint32_t depth = 1;
    TIFFGetField(tiff->tiff, TIFFTAG_IMAGEDEPTH, &depth);
    sg_reader_pass_over(reader, (int64_t)depth - 1, "after the first slice of a volume");
    const int64_t declared = reader->page ? 0 : pictures_declared(tiff->tiff);

    SgImageFacts *facts = reader->facts;
    tiff->complaint[0] = '\0';
    facts->most_pages = 1;
    if (turn_page(tiff->tiff)) {
        facts->next_page = TIFFCurrentDirOffset(tiff->tiff);
        for (facts->most_pages = 2; !reader->page && turn_page(tiff->tiff);)
            facts->most_pages++;
    }
    sg_reader_pass_over(reader, declared - facts->most_pages, "of an ImageJ stack");
    if (!tiff->complaint[0] && !tiff->cut_short)
        return SG_END;
    facts->next_page = 0;
    return sg_tiff_fail(tiff, reader->error);
}
