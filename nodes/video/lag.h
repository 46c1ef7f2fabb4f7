/* How far a decoder is behind its camera, and when to skip to the next key frame. Times are
 * seconds.
 *
 * Only the decoder's own time counts, against the time that its frames span. So neither a network's
 * bursts nor a camera's clock can make it seem late. */
#ifndef SG_VIDEO_LAG_H
#define SG_VIDEO_LAG_H

#include <stdbool.h>

/* It starts as zeros. */
typedef struct SgLag {
    double behind; /* the caller adds the time that the decoder takes */
    bool has_begun, has_caught_up;
    double latest, latest_key; /* the times of frames */
    double between_keys;       /* or 0 if that is not known yet */
} SgLag;

/* For each frame that comes, after the decoder has been `idle` for that long. Returns whether it is
 * better left out, with all up to a key frame. */
bool sg_lag_note_frame(SgLag *lag, double time, double idle, bool is_key);

#endif
