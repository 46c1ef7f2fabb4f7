#include "nodes/support/file_error.h"

#include <errno.h>
#include <string.h>

SgStatus sg_file_error(const char *path, const char *verb, SgError *error)
{
    const SgStatus status = errno == ENOMEM ? SG_ERROR_MEMORY : SG_ERROR_FILE;
    sg_error_set(error, status, "%s: cannot %s: %s", path, verb, strerror(errno));
    return status;
}
