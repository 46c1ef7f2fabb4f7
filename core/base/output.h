/* What a run adds to the outputs of streamgraph/output.h. */
#ifndef SG_CORE_OUTPUT_H
#define SG_CORE_OUTPUT_H

#include <streamgraph/node.h>

/* One who settles what becomes of a file. The paths are absolute. */
typedef struct SgOutputOwner {
    /* The file has another name, as its path was taken. */
    void (*note_name)(void *opaque, const char *path, const char *name);
    /* The file is closed, but it is not complete, or it has yet to replace an `earlier` one. That
     * is "" if there is none. Returns false if there is no memory. */
    bool (*take_over)(void *opaque, const char *name, const char *earlier, bool complete);
    void *opaque;
} SgOutputOwner;

/* If the `owner` takes files over, closing replaces none. It may be NULL. */
SgStatus sg_output_create(SgOutput **output, const char *path, SgOutputParams params,
                          const SgOutputOwner *owner, SgError *error);

/* If stdin, stdout or stderr is closed, the next file would get its number, and with that all that
 * is printed. This gives the number to one that refuses such use. */
void sg_hold_standard_descriptors(void);

#endif
