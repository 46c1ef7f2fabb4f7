/* The bytes of a recording, in a file or behind a URL. One thread at a time reads them. */
#ifndef SG_VIDEO_BYTES_H
#define SG_VIDEO_BYTES_H

#include <glib.h>

typedef struct SgBytes {
    /* Gives up to `count` bytes and returns how many: 0 at the end, and -1 after a failure. */
    gssize (*read)(struct SgBytes *bytes, guint64 offset, guint8 *to, gsize count);
    void (*destroy)(struct SgBytes *bytes);
    gint64 size;     /* or -1 if a server has not said */
    guint64 at_hand; /* so many from the start can be read again at no cost */
    gint cancelled;  /* any thread may set it, to make a read that waits fail */
} SgBytes;

/* NULL if the file cannot be opened. */
SgBytes *sg_bytes_of_file(const char *path);

#endif
