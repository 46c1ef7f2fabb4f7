/* Image formats, as the kernels want them described. */
#ifndef SG_SUPPORT_PIXELS_H
#define SG_SUPPORT_PIXELS_H

#include "kernels/convert/convert.h"
#include "kernels/gray/gray.h"
#include "nodes/support/nodes.h"

SgSample sg_sample_of(const SgShape *shape);

/* An image for the convert kernels. sg_layout_of() leaves the planes empty. */
SgPixels sg_layout_of(const SgShape *shape);
SgPixels sg_pixels_of(const SgView *view);

/* To a format that has one plane. Lab also needs its tables, and a deeper image its scale. */
SgConvert sg_conversion_of(const SgView *image, SgFormat format, SgPlane result);

/* An image for the kernels that turn it to gray as they read it. */
SgGrayLayout sg_gray_layout_of(const SgShape *shape);

/* For nodes that treat each plane as an image of its own: how many there are, and one's pixels, its
 * width, and the samples in each of its pixels. A plane past the last has no data. */
int sg_planes_of(const SgShape *shape);
SgPlane sg_plane_at(const SgView *view, int index);
int sg_width_at(const SgShape *shape, int index);
int sg_channels_at(const SgShape *shape, int index);

/* The size of a pixel in the first plane. */
int sg_pixel_bytes(const SgShape *shape);

/* As sg_plane_at(), but for a value of any kind, and with a width that counts bytes. */
SgPlane sg_bytes_at(const SgView *view, int index);

#endif
