/* The frames of a set of image files. Stepping through them reads only headers, so that the frames
 * can then be decoded side by side. */
#ifndef SG_SOURCE_PLAYLIST_H
#define SG_SOURCE_PLAYLIST_H

#include <limits.h>

#include "nodes/codecs/reader.h"
#include "nodes/source/listing.h"

typedef struct SgPlaylist {
    SgNode *node;
    SgBackground background;
    bool as_tensors; /* may be set after opening */
    SgListing listing;
    size_t file;
    int page, most_pages; /* of that file */
    bool has_several_pages;
    bool rewound;       /* what the files leave out has been said */
    uint64_t next_page; /* as its codec finds it */
    char name[NAME_MAX + 16];
} SgPlaylist;

/* Close after a failure too. */
SgStatus sg_playlist_open(SgPlaylist *playlist, SgNode *node, const char *path,
                          SgBackground background, SgError *error);
void sg_playlist_close(SgPlaylist *playlist);

/* Leaves `arrival` alone at SG_END. After an error, it goes on with the next file. */
SgStatus sg_playlist_next(SgPlaylist *playlist, SgArrival *arrival, SgError *error);

/* The files with a page that has not been given, among the next `most_pages`. With `last_unused`,
 * the page that was given last counts as such a page too. */
int64_t sg_playlist_count_left(const SgPlaylist *playlist, bool last_unused, int64_t most_pages);

void sg_playlist_rewind(SgPlaylist *playlist);

/* After the first frame: whether it is the only one. */
bool sg_playlist_is_single(const SgPlaylist *playlist);

/* The page of an arrival. Any thread may call this. */
SgPage sg_playlist_page(const SgPlaylist *playlist, const uint64_t cookie[2]);

#endif
