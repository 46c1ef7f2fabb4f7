/* Writing packets into a sink's files, and cutting them where the next file can start. */
#ifndef SG_VIDEO_CUTTER_H
#define SG_VIDEO_CUTTER_H

#include "nodes/video/stream.h"

/* Fill in the first two, and leave the rest as zeros. */
typedef struct SgCutter {
    SgNode *node;
    SgVideoFiles files;
    char name[NAME_MAX + 32]; /* of the input */
    double to_frame_time;     /* what to add to a packet's seconds */
    bool has_reordered;       /* the stream has B-frames */

    SgVideoWriter *writer; /* NULL between files */
    char path[PATH_MAX];
    GstCaps *caps;
    gint64 origin, latest_dts;
    bool is_overdue, is_said_overlapping;
    gint64 due_at;
} SgCutter;

/* The length of the group that starts the `count` packets; see SgPacket. */
guint sg_group_length(SgPacket *const *packets, guint count);

/* Writes that group. With `is_first`, it is a key frame's, and those before it were left out.
 * Unless `is_final`, it may return SG_AGAIN to see more packets first. */
SgStatus sg_cutter_write(SgCutter *cutter, SgPacket *const *packets, guint count, bool is_first,
                         bool is_final, SgError *error);

SgStatus sg_cutter_end_file(SgCutter *cutter, bool keep, SgError *error);

#endif
