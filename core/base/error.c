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
    const SgError inner = *error;
    char prefix[sizeof(inner.message) / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof(prefix), format, args);
    va_end(args);
    sg_error_set(error, inner.status, "%s: %s", prefix, inner.message);
    error->is_final = inner.is_final;
    return inner.status;
}

SgStatus sg_error_complete(SgError *error, SgStatus status, const char *otherwise)
{
    error->status = status < 0 ? status : SG_ERROR_NODE;
    if (status > 0 || !error->message[0])
        sg_error_set(error, error->status, "%s", otherwise);
    return error->status;
}
