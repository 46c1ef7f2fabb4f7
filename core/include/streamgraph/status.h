/* How every streamgraph call reports its outcome. The library never prints or exits. */
#ifndef STREAMGRAPH_STATUS_H
#define STREAMGRAPH_STATUS_H

#include <stdbool.h>

#ifdef __cplusplus
#define SG_API extern "C" __attribute__((visibility("default")))
#else
#define SG_API extern __attribute__((visibility("default")))
#endif

/* Errors are negative. */
typedef enum SgStatus {
    SG_OK = 0,
    SG_AGAIN = 1, /* not yet: the timeout passed */
    SG_END = 2,   /* there are no more frames */
    SG_SKIP = 3,  /* go on without this frame; a source's error says why */

    SG_ERROR_USAGE = -1,  /* a wrong argument, or a call at the wrong time */
    SG_ERROR_GRAPH = -2,  /* the graph is wrong, or cannot take this input */
    SG_ERROR_FILE = -3,   /* data could not be read or written */
    SG_ERROR_DEVICE = -4, /* a device is missing or has failed */
    SG_ERROR_MEMORY = -5,
    SG_ERROR_NODE = -6, /* a node failed for a reason of its own */
} SgStatus;

/* Filled in when a call returns an error. Any SgError argument may be NULL. */
typedef struct SgError {
    SgStatus status;
    char message[1020];
    /* A node may set this after the message: opening its live part again would not help. */
    bool is_final;
} SgError;

/* Fills in `error` and returns `status`. */
SG_API SgStatus sg_error_set(SgError *error, SgStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts the text and ": " before the message, and returns the error's status. */
SG_API SgStatus sg_error_prefix(SgError *error, const char *format, ...)
    __attribute__((format(printf, 2, 3), nonnull(1)));

#endif
