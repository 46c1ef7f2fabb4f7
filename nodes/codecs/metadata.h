/* What image formats say about a picture's orientation and density. */
#ifndef SG_CODECS_METADATA_H
#define SG_CODECS_METADATA_H

#include "nodes/codecs/reader.h"

#define SG_METRES_PER_INCH 0.0254
#define SG_CENTIMETRES_PER_INCH 2.54

/* From pixels to some unit. With `units_per_inch` 0, they give only the pixels' aspect. Values that
 * say nothing, or nonsense, give zeros. */
SgDensity sg_density_of(double x, double y, double units_per_inch);

/* The same with the ResolutionUnit of TIFF and EXIF. */
SgDensity sg_density_of_tiff(double x, double y, unsigned unit);

/* Takes the orientation from an EXIF block, and the density unless `stored` has one in inches. The
 * block may start with "Exif", as in a JPEG, or not. */
SgStatus sg_exif_read(SgStored *stored, const uint8_t *exif, size_t bytes, SgError *error);

#endif
