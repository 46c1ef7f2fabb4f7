#include "core/run/files.h"

#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/base/path.h"
#include "core/base/placing.h"

/* A file that exists is known by its inode. An output may not exist yet, and gets a new inode when
 * it is written, so it is also known by its folder's inode and its name. Its folder may not exist
 * either, so it is known by its whole path too. */
typedef struct Claim {
    dev_t device;
    ino_t inode;
    const char *name; /* or "" */
    SgNode *node;     /* NULL for the program */
    bool writes;
    const SgNodeType *sharers; /* the type whose nodes may write it together, or NULL */
} Claim;

static int compare_claims(const void *left, const void *right)
{
    const Claim *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    if (a->inode != b->inode)
        return a->inode < b->inode ? -1 : 1;
    return strcmp(a->name, b->name);
}

static const Claim *find(SgFiles *files, Claim claim)
{
    Claim *const *found = tfind(&claim, &files->claims, compare_claims);
    return found ? *found : NULL;
}

static SgStatus remember(SgFiles *files, Claim claim, SgError *error)
{
    if (find(files, claim))
        return SG_OK;
    const size_t name_bytes = strlen(claim.name) + 1;
    Claim *kept = malloc(sizeof(*kept) + name_bytes);
    if (kept) {
        *kept = claim;
        kept->name = memcpy(kept + 1, claim.name, name_bytes);
    }
    if (kept && tsearch(kept, &files->claims, compare_claims))
        return SG_OK;
    free(kept);
    return sg_out_of_memory(error);
}

static SgStatus refuse(const char *path, const Claim *other, SgError *error)
{
    char owner[128] = "the program itself";
    if (other->node)
        snprintf(owner, sizeof(owner), "node \"%s\"", other->node->name);
    return sg_error_set(
        error, SG_ERROR_FILE, "%s: %s %s", path, owner,
        !other->writes ? "reads this file; write to another"
        : other->node
            ? "already writes this file; give each result its own, with %04d for the frame number"
            : "already writes this file; give the report another");
}

static SgStatus claim_name(SgFiles *files, Claim output, SgFileUse use, SgNode **owner,
                           const char *path, SgError *error)
{
    const Claim *other = find(files, output);
    if (other && output.sharers && other->sharers == output.sharers)
        *owner = other->node;
    else if (other && (use == SG_FILE_WRITE || other->node != output.node))
        return refuse(path, other, error);
    return use == SG_FILE_WRITE ? remember(files, output, error) : SG_OK;
}

static SgStatus claim_inode(SgFiles *files, Claim file, const char *path, SgError *error)
{
    const Claim *other = find(files, file);
    if (other && other->writes != file.writes)
        return refuse(path, other, error);
    /* The program's outputs are the only ones that come before the nodes' inputs. */
    return !file.writes || !file.node ? remember(files, file, error) : SG_OK;
}

/* Whoever opens a file reports what is wrong with its path, so that is no error here. */
static SgStatus claim_file(SgFiles *files, SgNode **node, const SgNodeType *sharers,
                           const char *path, SgFileUse use, SgError *error)
{
    const bool writes = use != SG_FILE_READ;
    SgRealPath real;
    if (writes && !sg_real_path_find(&real, path))
        return SG_OK;
    struct stat info;
    const bool exists = !stat(writes ? real.path : path, &info);
    if (exists && S_ISREG(info.st_mode))
        SG_TRY(claim_inode(files, (Claim){ info.st_dev, info.st_ino, "", *node, writes, NULL },
                           path, error));
    if (!writes)
        return SG_OK;
    /* A pipe, a device or an open descriptor is not replaced, so any number may write to it. */
    const bool replaced = real.descriptor < 0 && (!exists || S_ISREG(info.st_mode));
    if (replaced && use == SG_FILE_WRITE && sg_file_is_locked(real.path)) {
        errno = EBUSY;
        return sg_error_set(error, SG_ERROR_FILE, "%s: %s", path, sg_file_failure());
    }
    Claim output = { 0, 0, real.path, *node, true, sharers };
    if (replaced || sharers)
        SG_TRY(claim_name(files, output, use, node, path, error));

    char *slash = strrchr(real.path, '/');
    *slash = '\0';
    if (!replaced || stat(real.path, &info))
        return SG_OK;
    output.device = info.st_dev;
    output.inode = info.st_ino;
    output.name = slash + 1;
    return claim_name(files, output, use, node, path, error);
}

SgStatus sg_files_claim(SgFiles *files, SgNode *node, const char *path, SgFileUse use,
                        SgError *error)
{
    pthread_mutex_lock(&files->lock);
    const SgStatus status = claim_file(files, &node, NULL, path, use, error);
    pthread_mutex_unlock(&files->lock);
    return status;
}

SgStatus sg_files_share(SgFiles *files, SgNode **node, const SgNodeType *type, const char *path,
                        SgError *error)
{
    pthread_mutex_lock(&files->lock);
    const SgStatus status = claim_file(files, node, type, path, SG_FILE_WRITE, error);
    pthread_mutex_unlock(&files->lock);
    return status;
}

void sg_files_init(SgFiles *files)
{
    files->claims = NULL;
    pthread_mutex_init(&files->lock, NULL);
}

void sg_files_release(SgFiles *files)
{
    tdestroy(files->claims, free);
    pthread_mutex_destroy(&files->lock);
}
