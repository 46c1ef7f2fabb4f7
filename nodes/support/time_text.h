/* A frame's time as text, to the microsecond and whatever the locale. */
#ifndef SG_SUPPORT_TIME_TEXT_H
#define SG_SUPPORT_TIME_TEXT_H

#include <stdbool.h>

typedef struct SgTimeText {
    char text[48];
} SgTimeText;

/* The two forms of ISO 8601. */
typedef enum SgUtcForm {
    SG_UTC_EXTENDED, /* 2031-05-04T13:20:06.250000Z */
    SG_UTC_BASIC,    /* 20310504T132006.250000Z, as some file systems allow no colon */
} SgUtcForm;

SgTimeText sg_utc_text(double utc, SgUtcForm form);

/* With at least `digits` before the point. */
SgTimeText sg_seconds_text(double seconds, int digits);

/* How {time} shows a frame, by its `utc` unless that is 0. */
SgTimeText sg_time_in_a_name(double time, double utc);
bool sg_is_time_in_a_name(const char *text);

#endif
