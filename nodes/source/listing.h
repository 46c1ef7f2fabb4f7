/* The files that a source's path stands for. */
#ifndef SG_SOURCE_LISTING_H
#define SG_SOURCE_LISTING_H

#include <glob.h>

#include "nodes/support/nodes.h"

typedef struct SgListing {
    glob_t found;
    char **paths; /* in natural order */
    size_t count;
    bool named_outright; /* one file, which then has to be an image */
} SgListing;

/* A path that exists is taken as it is, whatever characters it holds. Release after a failure too.
 */
SgStatus sg_listing_make(SgListing *listing, const char *path, SgError *error);

/* The same, but only the images, which it claims for the node. It reports what it passes over. */
SgStatus sg_listing_of_images(SgListing *listing, SgNode *node, const char *path, SgError *error);

void sg_listing_release(SgListing *listing);

#endif
