#include "nodes/video/bytes.h"

#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

typedef struct File {
    SgBytes bytes;
    int descriptor;
} File;

static gssize read_file(SgBytes *bytes, guint64 offset, guint8 *to, gsize count)
{
    return pread(((File *)bytes)->descriptor, to, count, (off_t)offset);
}

static void close_file(SgBytes *bytes)
{
    close(((File *)bytes)->descriptor);
    g_free(bytes);
}

SgBytes *sg_bytes_of_file(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    const off_t size = lseek(descriptor, 0, SEEK_END);
    File *file = g_new(File, 1);
    *file = (File){ { read_file, close_file, size, G_MAXUINT64, false }, descriptor };
    return &file->bytes;
}
