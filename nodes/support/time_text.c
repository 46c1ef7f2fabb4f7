#include "nodes/support/time_text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static lldiv_t split_microseconds(double seconds)
{
    return lldiv(llround(fabs(seconds) * 1e6), 1000000);
}

SgTimeText sg_utc_text(double utc, SgUtcForm form)
{
    const lldiv_t parts = split_microseconds(utc);
    struct tm date = { 0 };
    gmtime_r(&(time_t){ (time_t)parts.quot }, &date);
    SgTimeText result;
    const size_t used = strftime(result.text, sizeof(result.text),
                                 form == SG_UTC_BASIC ? "%Y%m%dT%H%M%S" : "%FT%T", &date);
    snprintf(result.text + used, sizeof(result.text) - used, ".%06lldZ", parts.rem);
    return result;
}

SgTimeText sg_seconds_text(double seconds, int digits)
{
    const lldiv_t parts = split_microseconds(seconds);
    SgTimeText result;
    snprintf(result.text, sizeof(result.text), "%s%0*lld.%06lld", seconds < 0 ? "-" : "", digits,
             parts.quot, parts.rem);
    return result;
}
