/* Keeps a reader for each frame that is read at the same time. */
#include "nodes/measure/zxing/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_IDLE = 64
};

typedef struct Reader {
    pid_t process;
    int socket;
} Reader;

struct SgCodeReaders {
    char program[PATH_MAX + sizeof("-reader")];
    pthread_mutex_t lock; /* guards the rest */
    Reader idle[MOST_IDLE];
    int n_idle;
};

/* Closing would not end it while a forked copy of this process has the socket too. */
static void end_reader(Reader reader)
{
    shutdown(reader.socket, SHUT_RDWR);
    close(reader.socket);
    while (waitpid(reader.process, NULL, 0) < 0 && errno == EINTR)
        continue;
}

/* Its signals are blocked, so that Ctrl-C leaves it to finish the run's last frames. Returns an
 * errno. */
static int spawn(pid_t *process, char *program, int socket)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&files);
    int failure = posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
    if (!failure)
        failure = posix_spawn(process, program, &files, &attributes, (char *[]){ program, NULL },
                              environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static SgStatus cannot_start(const SgCodeReaders *readers, int failure, SgError *error)
{
    sg_error_set(error, SG_ERROR_FILE, "cannot start %s: %s", readers->program,
                 failure ? strerror(failure)
                         : "it has ended at once; reinstall streamgraph-barcode");
    return SG_ERROR_FILE;
}

static SgStatus start_reader(SgCodeReaders *readers, Reader *reader, SgCodeFormats *formats,
                             SgError *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return cannot_start(readers, errno, error);
    const int failure = spawn(&reader->process, readers->program, ends[1]);
    close(ends[1]);
    reader->socket = ends[0];
    if (failure)
        close(reader->socket);
    else if (sg_receive_all(reader->socket, formats, sizeof(*formats)))
        return SG_OK;
    else
        end_reader(*reader);
    return cannot_start(readers, failure, error);
}

static SgStatus take_reader(SgCodeReaders *readers, Reader *reader, SgError *error)
{
    pthread_mutex_lock(&readers->lock);
    const bool has_idle = readers->n_idle;
    if (has_idle)
        *reader = readers->idle[--readers->n_idle];
    pthread_mutex_unlock(&readers->lock);
    /* An idle one has nothing to say, unless it was killed. */
    if (has_idle && !poll(&(struct pollfd){ .fd = reader->socket, .events = POLLIN }, 1, 0))
        return SG_OK;
    if (has_idle)
        end_reader(*reader);
    SgCodeFormats formats;
    return start_reader(readers, reader, &formats, error);
}

static void keep_reader(SgCodeReaders *readers, Reader reader)
{
    pthread_mutex_lock(&readers->lock);
    const bool has_room = readers->n_idle < MOST_IDLE;
    if (has_room)
        readers->idle[readers->n_idle++] = reader;
    pthread_mutex_unlock(&readers->lock);
    if (!has_room)
        end_reader(reader);
}

static bool ask(int socket, const SgCodeSearch *search)
{
    const SgCodeRequest *request = &search->request;
    if (!sg_send_all(socket, request, sizeof(*request)) ||
        !sg_send_all(socket, search->pixels, (size_t)request->width * (size_t)request->height))
        return false;
    char text[SG_MOST_CODE_BYTES + 1];
    SgCode code;
    while (sg_receive_all(socket, &code, sizeof(code)) && code.length <= SG_MOST_CODE_BYTES &&
           sg_receive_all(socket, text, code.length)) {
        if (!code.width)
            return true;
        text[code.length] = '\0';
        search->on_code(search->job, &code, text);
    }
    return false;
}

static SgStatus read_codes(SgCodeReaders *readers, const SgCodeSearch *search, SgError *error)
{
    Reader reader;
    SG_TRY(take_reader(readers, &reader, error));
    if (!ask(reader.socket, search)) {
        end_reader(reader);
        return SG_SKIP;
    }
    keep_reader(readers, reader);
    return SG_OK;
}

/* The program lies beside this module, to which a build has only a link. */
static bool find_program(char program[static PATH_MAX + sizeof("-reader")])
{
    static char here;
    Dl_info module;
    char *suffix = dladdr(&here, &module) && realpath(module.dli_fname, program)
                       ? strrchr(program, '.')
                       : NULL;
    if (suffix)
        memcpy(suffix, "-reader", sizeof("-reader"));
    return suffix;
}

static SgStatus open_readers(SgCodeReaders **made, SgCodeFormats *formats, SgError *error)
{
    SgCodeReaders *readers = *made = calloc(1, sizeof(*readers));
    if (!readers)
        return sg_error_set(error, SG_ERROR_MEMORY, "out of memory");
    pthread_mutex_init(&readers->lock, NULL);
    if (!find_program(readers->program))
        return sg_error_set(error, SG_ERROR_FILE, "cannot find barcode-reader: %s",
                            strerror(errno));
    Reader reader;
    SG_TRY(start_reader(readers, &reader, formats, error));
    keep_reader(readers, reader);
    return SG_OK;
}

static void close_readers(SgCodeReaders **opened)
{
    SgCodeReaders *readers = *opened;
    if (!readers)
        return;
    for (int i = 0; i < readers->n_idle; i++)
        end_reader(readers->idle[i]);
    pthread_mutex_destroy(&readers->lock);
    free(readers);
    *opened = NULL;
}

static const SgBarcodeModule table = { open_readers, read_codes, close_readers };
SG_MODULE(table);
