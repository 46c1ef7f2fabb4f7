#include "nodes/sink/old_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "nodes/support/template.h"

enum {
    MOST_LISTED = 4096,
    FOLDER = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
};

/* Files get their times from a coarser clock than ours. */
static const double CLOCK_SLACK = 2;

typedef struct Walk {
    SgOldFiles *files;
    char path[PATH_MAX];
    bool has_left_some_out;
    int failure; /* an errno */
} Walk;

static double changed_at(const struct stat *info)
{
    return (double)info->st_mtim.tv_sec + (double)info->st_mtim.tv_nsec * 1e-9;
}

static bool is_deletable(const struct stat *info)
{
    return S_ISREG(info->st_mode) && info->st_mode & 0222;
}

/* Files that are written in one tick of the clock go by their numbers. */
static int compare_ages(const void *left, const void *right)
{
    const SgOldFile *a = left, *b = right;
    return a->changed != b->changed ? (a->changed > b->changed) - (a->changed < b->changed)
                                    : strverscmp(a->path, b->path);
}

static void keep_oldest(Walk *walk)
{
    SgOldFiles *files = walk->files;
    qsort(files->oldest, (size_t)files->count, sizeof(SgOldFile), compare_ages);
    walk->has_left_some_out |= files->count > MOST_LISTED;
    while (files->count > MOST_LISTED)
        free(files->oldest[--files->count].path);
}

/* Takes the -2 or the .partial that an output adds to a taken name out of `name`. */
static bool remove_suffix(char *name, bool *is_partial)
{
    static const char partial[] = ".partial";
    char *extension = strrchr(name, '.'), *start = extension;
    while (start && start > name && start[-1] >= '0' && start[-1] <= '9')
        start--;
    if (!start || *start == '0' || extension - start > 9)
        return false;
    const ptrdiff_t length = sizeof(partial) - 1;
    *is_partial = start - name > length && !memcmp(start - length, partial, (size_t)length);
    if (!*is_partial && (start == name || start[-1] != '-' || strtol(start, NULL, 10) < 2))
        return false;
    memmove(start - (*is_partial ? length : 1), extension, strlen(extension) + 1);
    return true;
}

static void note_file(Walk *walk, int folder, const char *pattern, const char *name)
{
    SgOldFiles *files = walk->files;
    char plain[NAME_MAX + 1];
    bool is_partial = false;
    struct stat info;
    snprintf(plain, sizeof(plain), "%s", name);
    if ((!sg_template_could_make(pattern, files->row_type, name) &&
         !(remove_suffix(plain, &is_partial) &&
           sg_template_could_make(pattern, files->row_type, plain))) ||
        fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) || !is_deletable(&info))
        return;
    files->bytes += (double)info.st_size;
    /* A batch has yet to put its own in their places. */
    if (is_partial && changed_at(&info) > files->run_began - CLOCK_SLACK)
        return;
    if (files->count == 2 * MOST_LISTED)
        keep_oldest(walk);
    SgOldFile *file = &files->oldest[files->count];
    *file = (SgOldFile){ strdup(walk->path), changed_at(&info), (double)info.st_size, false };
    files->count += file->path != NULL;
    walk->failure = file->path ? walk->failure : ENOMEM;
}

static const char *next_component(const char *path)
{
    while (*path == '/' || (path[0] == '.' && path[1] == '/'))
        path++;
    return path;
}

/* Takes over `descriptor`, the folder at the walk's path. `rest` is the template from there on. */
static void walk_folder(Walk *walk, int descriptor, const char *rest)
{
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!folder) {
        walk->failure =
            errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? walk->failure : errno;
        if (descriptor >= 0)
            close(descriptor);
        return;
    }
    const size_t used = strlen(walk->path), length = strcspn(rest, "/");
    char *pattern = strndup(rest, length);
    walk->failure = pattern ? walk->failure : ENOMEM;
    for (const struct dirent *entry; pattern && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (!strcmp(name, ".") || !strcmp(name, "..") ||
            (size_t)snprintf(walk->path + used, PATH_MAX - used, "%s%s", name,
                             rest[length] ? "/" : "") >= PATH_MAX - used)
            continue;
        if (!rest[length])
            note_file(walk, descriptor, pattern, name);
        else if (sg_template_could_make(pattern, walk->files->row_type, name))
            walk_folder(walk, openat(descriptor, name, FOLDER | O_NOFOLLOW),
                        next_component(rest + length));
    }
    free(pattern);
    closedir(folder);
}

/* The folder that is the same for all the files, as "" or with a slash at its end. Returns the rest
 * of the template. */
static const char *find_top(const SgOldFiles *files, char top[PATH_MAX])
{
    const size_t length = sg_template_fixed_folder(files->path, files->row_type);
    char typed[PATH_MAX];
    snprintf(typed, sizeof(typed), "%.*s", (int)length, files->path);
    sg_template_expand(top, typed, (SgFields){ .name = "" }, NULL);
    return files->path + length;
}

static void empty_list(SgOldFiles *files)
{
    while (files->count)
        free(files->oldest[--files->count].path);
    files->first = 0;
    files->bytes = 0;
}

bool sg_old_files_list(SgOldFiles *files)
{
    Walk walk = { .files = files };
    empty_list(files);
    if (!files->oldest && !(files->oldest = malloc(sizeof(SgOldFile) * 2 * MOST_LISTED)))
        return false;
    const char *rest = find_top(files, walk.path);
    walk_folder(&walk, open(*walk.path ? walk.path : ".", FOLDER), rest);
    keep_oldest(&walk);
    if (files->count && !walk.has_left_some_out)
        files->oldest[files->count - 1].is_newest = true;
    errno = walk.failure;
    return !walk.failure;
}

/* Whoever writes a file that grows holds a lock on it. */
static bool is_as_listed_and_closed(int folder, const char *name, const SgOldFile *file)
{
    struct stat info;
    struct flock lock = { .l_type = F_RDLCK };
    const int descriptor = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool is_open = !fcntl(descriptor, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
    const bool is_same =
        !fstat(descriptor, &info) && is_deletable(&info) && changed_at(&info) == file->changed;
    close(descriptor);
    return is_same && !is_open;
}

/* Takes over `folder`. It goes down from there afresh, in case a folder has become a link, and
 * removes those that it leaves empty. */
static SgDeletion delete_below(int folder, const char *rest, const SgOldFile *file)
{
    if (folder < 0)
        return SG_DELETION_SPARED;
    const size_t length = strcspn(rest, "/");
    char name[NAME_MAX + 1];
    snprintf(name, sizeof(name), "%.*s", (int)length, rest);
    SgDeletion deletion = SG_DELETION_SPARED;
    if (rest[length])
        deletion = delete_below(openat(folder, name, FOLDER | O_NOFOLLOW), rest + length + 1, file);
    else if (is_as_listed_and_closed(folder, name, file))
        deletion = unlinkat(folder, name, 0) ? SG_DELETION_FAILED : SG_DELETION_DONE;
    if (rest[length] && deletion == SG_DELETION_DONE)
        unlinkat(folder, name, AT_REMOVEDIR);
    close(folder);
    return deletion;
}

SgDeletion sg_old_files_delete_oldest(SgOldFiles *files)
{
    const SgOldFile *file = &files->oldest[files->first++];
    char top[PATH_MAX];
    find_top(files, top);
    /* What the sink may not write, such as the run's input, it may not delete. */
    if (sg_node_claim_file(files->node, file->path, SG_FILE_WRITE_NUMBERED, NULL))
        return SG_DELETION_SPARED;
    const SgDeletion deletion =
        delete_below(open(*top ? top : ".", FOLDER), file->path + strlen(top), file);
    files->bytes -= deletion == SG_DELETION_DONE ? file->bytes : 0;
    return deletion;
}

void sg_old_files_release(SgOldFiles *files)
{
    empty_list(files);
    free(files->oldest);
    files->oldest = NULL;
}
