/* Finding the pictures in a file of several JPEGs, without decoding them. */
#ifndef SG_CODECS_JPEG_SERIES_H
#define SG_CODECS_JPEG_SERIES_H

#include "nodes/codecs/reader.h"

/* Sets the reader's next page, if there is one. Returns this page's length if it ends after one
 * scan with no marker out of place, and otherwise 0. */
uint64_t sg_jpeg_find_next_page(SgReader *reader);

#endif
