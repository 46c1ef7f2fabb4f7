/* Small things that the files of this module share. */
#ifndef SG_MESSAGES_COMMON_H
#define SG_MESSAGES_COMMON_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "nodes/messages/module.h"

static inline SgStatus sg_lacks_memory(SgError *error)
{
    return sg_error_set(error, SG_ERROR_MEMORY, "out of memory");
}

/* With the reason that errno gives. */
static inline SgStatus sg_spool_error(SgError *error, const char *path, const char *verb)
{
    return sg_error_set(error, SG_ERROR_FILE, "%s: cannot %s the spool: %s", path, verb,
                        strerror(errno));
}

static inline void sg_close_descriptor(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* The thread takes none of the program's signals, and a broken connection is only an error there.
 */
static inline bool sg_start_deaf_thread(pthread_t *thread, void *(*body)(void *), void *argument)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const bool started = !pthread_create(thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

#endif
