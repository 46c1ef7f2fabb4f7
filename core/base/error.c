#include <stdarg.h>
#include <stdio.h>

#include "core/base/base.h"

SgStatus sg_error_set(SgError *error, SgStatus status, const char *format, ...)
{
    if (!error)
        return status;
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof(error->message), format, args);
    va_end(args);
    sg_hide_passwords(error->message);
    error->is_final = false;
    return error->status = status;
}

SgStatus sg_error_prefix(SgError *error, const char *format, ...)
{
    char prefix[sizeof(error->message) / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof(prefix), format, args);
    va_end(args);
    SgError longer;
    sg_error_set(&longer, error->status, "%s: %s", prefix, error->message);
    memcpy(error->message, longer.message, sizeof(error->message));
    return error->status;
}

SgStatus sg_error_complete(SgError *error, SgStatus status, const char *otherwise)
{
    error->status = status < 0 ? status : SG_ERROR_NODE;
    if (status > 0 || !error->message[0])
        sg_error_set(error, error->status, "%s", otherwise);
    return error->status;
}
