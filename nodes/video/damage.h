/* Telling the reader that a recording is damaged. */
#ifndef SG_VIDEO_DAMAGE_H
#define SG_VIDEO_DAMAGE_H

#include <gst/gst.h>
#include <stdbool.h>

/* The name of a message on the bus, which has the stream's `time`. */
#define SG_DAMAGE_MESSAGE "streamgraph-damage"
/* The details of a warning of ours about a lesser flaw, whose words are for the user. */
#define SG_NOTICE_DETAILS "streamgraph-notice"

void sg_damage_post(GstElement *element, GstClockTime time);
/* Whether a frame of H.264 or H.265 holds a sector of zeros. */
bool sg_damage_is_zeroed(const guint8 *bytes, gsize size);
/* GStreamer's decoders hide damage, so this watches the pads of one for its signs. */
void sg_damage_watch(GstPad *sink, GstPad *src);

#endif
