/* The error for a file that the system refuses. */
#ifndef SG_SUPPORT_FILE_ERROR_H
#define SG_SUPPORT_FILE_ERROR_H

#include "nodes/support/nodes.h"

/* "path: cannot verb: " and what errno says. */
SgStatus sg_file_error(const char *path, const char *verb, SgError *error);

#endif
