/* Which of a TIFF's directories are pages. Thumbnails, smaller copies and masks are not. */
#ifndef SG_CODECS_TIFF_PAGES_H
#define SG_CODECS_TIFF_PAGES_H

#include "nodes/codecs/reader.h"
#include "nodes/codecs/tiff_stream.h"

/* Opens the file at the reader's page. */
SgStatus sg_tiff_open_page(SgTiff *tiff, SgReader *reader);

/* Sets the reader's facts about other pictures, and leaves the page. Returns SG_END or an error. */
SgStatus sg_tiff_find_next_page(SgTiff *tiff, SgReader *reader);

#endif
