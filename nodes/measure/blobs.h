/* For the nodes that give a table of SgBlob. */
#ifndef SG_MEASURE_BLOBS_H
#define SG_MEASURE_BLOBS_H

#include "nodes/support/nodes.h"

/* Checks the params of these names, and makes the first output such a table. */
SgStatus sg_configure_blobs(SgSetup *setup, int min_area, int max_area, int max_blobs);

#endif
