/* Turns at one GPU's video decoders, for cameras that drop frames when those are overloaded.
 *
 * The driver serves some streams much more slowly than others, so these would do all the dropping.
 * Here only enough frames to keep it busy get in at once, and the oldest goes next. */
#ifndef SG_VIDEO_TURNS_H
#define SG_VIDEO_TURNS_H

typedef struct SgTurns SgTurns;

/* They last as long as the process. */
SgTurns *sg_turns_of_gpu(int index);

/* For a frame that has waited `behind` seconds already. It never waits for long, since the
 * decoders that have the turns may be stuck. */
void sg_turns_enter(SgTurns *turns, double behind);
void sg_turns_leave(SgTurns *turns);

#endif
