#include "nodes/support/time_text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SORTED_DIGITS = 6 /* names then sort by time for the first eleven days of a video */
};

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

SgTimeText sg_time_in_a_name(double time, double utc)
{
    return utc > 0 ? sg_utc_text(utc, SG_UTC_BASIC) : sg_seconds_text(time, SORTED_DIGITS);
}

/* It is one if it comes out the same after being read. */
bool sg_is_time_in_a_name(const char *text)
{
    struct tm date = { 0 };
    const char *point = strchr(text, '.');
    if (!point)
        return false;
    const double fraction = (double)strtol(point + 1, NULL, 10) * 1e-6;
    const bool is_date = strptime(text, "%4Y%2m%2dT%2H%2M%2S", &date) == point;
    const double seconds = is_date ? (double)timegm(&date) : fabs((double)strtoll(text, NULL, 10));
    const double time = *text == '-' ? -seconds - fraction : seconds + fraction;
    return fabs(time) < 1e12 && !strcmp(text, sg_time_in_a_name(time, is_date ? time : 0).text);
}
