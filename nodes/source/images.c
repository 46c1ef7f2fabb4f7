#include "nodes/source/playlist.h"

#include <inttypes.h>
#include <string.h>

/* A cookie holds a page's place. For a plain JPEG it has this bit, and the length above the place.
 */
static const uint64_t PLAIN_JPEG = UINT64_C(1) << 63;
enum {
    PLACE_BITS = 36,
    LENGTH_BITS = 63 - PLACE_BITS,
};

static uint64_t pack_place(uint64_t place, uint64_t plain_jpeg_bytes)
{
    const bool fits = !(place >> PLACE_BITS) && !(plain_jpeg_bytes >> LENGTH_BITS);
    return plain_jpeg_bytes && fits ? PLAIN_JPEG | plain_jpeg_bytes << PLACE_BITS | place : place;
}

typedef struct Tally {
    int64_t count;
    const char *first;
} Tally;

/* Returns how many files that was. */
static int64_t report_passed_over(SgNode *node, const Tally tallies[SG_FILE_KINDS])
{
    static const struct {
        const char *one, *several, *advice;
    } words[SG_FILE_KINDS] = {
        [SG_FILE_KIND_FOREIGN] = { "picture in a format that cannot be read",
                                   "pictures in formats that cannot be read",
                                   "convert each to PNG or TIFF" },
        [SG_FILE_KIND_VIDEO] = { "video", "videos", "give each as the path of a run of its own" },
        [SG_FILE_KIND_PARTIAL] = { "picture from a run that did not finish",
                                   "pictures from a run that did not finish",
                                   "remove or rename each" },
    };
    int64_t total = 0;
    for (int kind = 0; kind < SG_FILE_KINDS; kind++) {
        const int64_t count = words[kind].one ? tallies[kind].count : 0;
        if (count)
            sg_node_report(node, SG_NOTICE_PASSED_OVER, count,
                           "passed over %" PRId64 " %s, %s%s; %s", count,
                           count == 1 ? words[kind].one : words[kind].several,
                           count == 1 ? "" : "such as ", tallies[kind].first, words[kind].advice);
        total += count;
    }
    return total;
}

SgStatus sg_playlist_open(SgPlaylist *playlist, SgNode *node, const char *path,
                          SgBackground background, SgError *error)
{
    SgListing *listing = &playlist->listing;
    playlist->node = node;
    playlist->background = background;
    SG_TRY(sg_listing_make(listing, path, error));
    size_t images = 0;
    Tally tallies[SG_FILE_KINDS] = { 0 };
    for (size_t i = 0; i < listing->count; i++) {
        char *file = listing->paths[i];
        const SgFileKind kind = listing->named_outright ? SG_FILE_KIND_IMAGE : sg_file_kind(file);
        if (!tallies[kind].count++)
            tallies[kind].first = file;
        if (kind != SG_FILE_KIND_IMAGE)
            continue;
        listing->paths[i] = listing->paths[images];
        listing->paths[images++] = file;
        SG_TRY(sg_node_claim_file(node, file, SG_FILE_READ, error));
    }
    listing->count = images;
    const int64_t passed_over = report_passed_over(node, tallies);
    return images ? SG_OK
                  : sg_error_set(error, SG_ERROR_FILE, "%s: there are no images here%s", path,
                                 passed_over ? " that can be read" : "");
}

void sg_playlist_close(SgPlaylist *playlist)
{
    sg_listing_release(&playlist->listing);
}

static void name_frame(SgPlaylist *playlist, const char *path)
{
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path,
               *dot = strrchr(base, '.');
    const int stem = (int)(dot && dot != base ? (size_t)(dot - base) : strlen(base));
    if (playlist->has_several_pages)
        snprintf(playlist->name, sizeof(playlist->name), "%.*s-%d", stem, base, playlist->page + 1);
    else
        snprintf(playlist->name, sizeof(playlist->name), "%.*s", stem, base);
}

static void leave_page(SgPlaylist *playlist, uint64_t next_page)
{
    const bool more = ++playlist->page < playlist->most_pages && next_page;
    playlist->next_page = more ? next_page : 0;
    playlist->page = more ? playlist->page : 0;
    playlist->file += !more;
}

SgStatus sg_playlist_next(SgPlaylist *playlist, SgArrival *arrival, SgError *error)
{
    if (playlist->file == playlist->listing.count)
        return SG_END;
    const char *path = playlist->listing.paths[playlist->file];
    SgImageFacts facts;
    const SgPage page = { .path = path,
                          .place = playlist->next_page,
                          .index = playlist->page,
                          .background = playlist->background,
                          .as_tensor = playlist->as_tensors };
    const SgStatus status = sg_image_file_read(page, &facts, NULL, error);
    if (!playlist->page) {
        playlist->most_pages = facts.most_pages;
        playlist->has_several_pages = facts.next_page;
    }
    if (status) {
        leave_page(playlist, facts.next_page);
        return status;
    }
    if (facts.passed_over && !playlist->rewound)
        sg_node_report(playlist->node, SG_NOTICE_PASSED_OVER, facts.passed_over,
                       "%s: passed over %" PRId64 " picture%s %s; save each as a file of its own",
                       path, facts.passed_over, facts.passed_over == 1 ? "" : "s",
                       facts.passed_over_kind);
    name_frame(playlist, path);
    arrival->loan.view.shape = facts.shape;
    arrival->loan.name = playlist->name;
    arrival->cookie[0] = (uint64_t)playlist->page << 32 | playlist->file;
    arrival->cookie[1] = pack_place(playlist->next_page, facts.plain_jpeg_bytes);
    leave_page(playlist, facts.next_page);
    return SG_OK;
}

int64_t sg_playlist_count_left(const SgPlaylist *playlist, bool last_unused, int64_t most_pages)
{
    const int64_t files = (int64_t)(playlist->listing.count - playlist->file);
    const int64_t ahead = files < most_pages ? files : most_pages;
    const bool last_is_among_them = playlist->page && ahead;
    return ahead + (last_unused && !last_is_among_them);
}

void sg_playlist_rewind(SgPlaylist *playlist)
{
    playlist->rewound = true;
    playlist->file = 0;
    playlist->page = 0;
    playlist->next_page = 0;
}

bool sg_playlist_is_single(const SgPlaylist *playlist)
{
    return playlist->listing.count == 1 && !playlist->has_several_pages;
}

SgPage sg_playlist_page(const SgPlaylist *playlist, const uint64_t cookie[2])
{
    const uint64_t length = cookie[1] & PLAIN_JPEG ? (cookie[1] ^ PLAIN_JPEG) >> PLACE_BITS : 0;
    return (SgPage){ .path = playlist->listing.paths[(uint32_t)cookie[0]],
                     .place = length ? cookie[1] % (UINT64_C(1) << PLACE_BITS) : cookie[1],
                     .plain_jpeg_bytes = length,
                     .index = (int)(cookie[0] >> 32),
                     .background = playlist->background,
                     .as_tensor = playlist->as_tensors };
}
