/* The way into one GPU's video decoders, for cameras that drop frames when those are overloaded.
 *
 * The driver serves some streams much more slowly than others, so these would do all the dropping.
 * Here only enough frames to keep it busy get in at once, and the oldest goes next. */
#ifndef SG_VIDEO_TURNSTILE_H
#define SG_VIDEO_TURNSTILE_H

typedef struct SgTurnstile SgTurnstile;

/* It lasts as long as the process. */
SgTurnstile *sg_turnstile_of_gpu(int index);

/* For a frame that has waited `behind` seconds already. It never waits for long, since the
 * decoders that are inside may be stuck. */
void sg_turnstile_enter(SgTurnstile *turnstile, double behind);
void sg_turnstile_leave(SgTurnstile *turnstile);

#endif
