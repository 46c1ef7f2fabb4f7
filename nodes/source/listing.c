#include "nodes/source/listing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "nodes/codecs/reader.h"
#include "nodes/support/file_error.h"
#include "nodes/support/template.h"

static const size_t MOST_CHOICES = 1000;
static const char DIGITS[] = "0123456789";

/* Runs of digits compare as numbers: page2 comes before page10. */
static int compare_naturally(const void *left, const void *right)
{
    const char *whole_a = *(char *const *)left, *whole_b = *(char *const *)right;
    const char *a = whole_a, *b = whole_b;
    while (*a && *b) {
        size_t length = 1;
        if (strchr(DIGITS, *a) && strchr(DIGITS, *b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            length = strspn(a, DIGITS);
            if (length != strspn(b, DIGITS))
                return length < strspn(b, DIGITS) ? -1 : 1;
        }
        const int order = strncmp(a, b, length);
        if (order)
            return order;
        a += length;
        b += length;
    }
    return *a || *b ? (unsigned char)*a - (unsigned char)*b : strcmp(whole_a, whole_b);
}

static bool is_in_sequence(const char *file, const char *sequence)
{
    char expected[PATH_MAX];
    int64_t number = 0;
    return sg_template_matches(sequence, false, file, &number) &&
           !sg_template_expand(expected, sequence, (SgFields){ number, .name = "{name}" }, NULL) &&
           !strcmp(expected, file);
}

/* Each pair of braces multiplies the patterns that glob() tries. The count here may be too high,
 * but never too low. */
static bool has_too_many_choices(const char *path)
{
    size_t before = 1, choices = 1;
    for (path += strcspn(path, "{"); *path && before * choices <= MOST_CHOICES; path++) {
        before *= *path == '{' ? choices : 1;
        choices = *path == '{' ? 1 : choices + (*path == ',');
    }
    return before * choices > MOST_CHOICES;
}

SgStatus sg_listing_make(SgListing *listing, const char *path, SgError *error)
{
    struct stat info;
    const bool exists = !stat(path, &info), folder = exists && S_ISDIR(info.st_mode);
    const bool sequence = !exists && sg_template_has_number(path);
    if ((!exists && !sequence && !strpbrk(path, "*?[{")) || (folder && access(path, R_OK | X_OK)))
        return sg_file_error(path, "read", error);
    if (strlen(path) >= PATH_MAX)
        return sg_error_set(error, SG_ERROR_FILE, "%.100s...: the path is too long", path);

    char pattern[SG_GLOB_BYTES];
    sg_template_write_glob(pattern, path, sequence);
    if (folder)
        memcpy(pattern + strlen(pattern), "/*", sizeof("/*"));
    const bool as_given = !exists && !sequence;
    if (as_given && has_too_many_choices(path))
        return sg_error_set(error, SG_ERROR_FILE,
                            "%.100s: its braces give over %zu choices; use * or a folder", path,
                            MOST_CHOICES);
    if (glob(as_given ? path : pattern, GLOB_NOSORT | (as_given ? GLOB_BRACE : 0), NULL,
             &listing->found) == GLOB_NOSPACE)
        return sg_no_memory(error);

    /* Those that are kept move to the front, and the rest stay for globfree(). */
    char **paths = listing->paths = listing->found.gl_pathv;
    for (size_t i = 0; i < listing->found.gl_pathc; i++) {
        char *file = paths[i];
        if (sequence && !is_in_sequence(file, path))
            continue;
        paths[i] = paths[listing->count];
        paths[listing->count++] = file;
    }
    if (!listing->count)
        return sg_error_set(error, SG_ERROR_FILE, "%s: %s", path,
                            folder ? "the folder is empty" : "no file matches");
    listing->named_outright = exists && !folder;
    qsort((void *)paths, listing->count, sizeof(*paths), compare_naturally);
    return SG_OK;
}

typedef struct Tally {
    int64_t count;
    const char *first;
} Tally;

/* Returns how many files that was. */
static int64_t report_passed_over(SgNode *node, const Tally tallies[SG_FILE_KINDS])
{
    static const struct {
        const char *one, *several, *advice;
    } words[SG_FILE_KINDS] = {
        [SG_FILE_KIND_FOREIGN] = { "picture in a format that cannot be read",
                                   "pictures in formats that cannot be read",
                                   "convert each to PNG or TIFF" },
        [SG_FILE_KIND_VIDEO] = { "video", "videos", "give each as the path of a run of its own" },
        [SG_FILE_KIND_PARTIAL] = { "picture from a run that did not finish",
                                   "pictures from a run that did not finish",
                                   "remove or rename each" },
    };
    int64_t total = 0;
    for (int kind = 0; kind < SG_FILE_KINDS; kind++) {
        const int64_t count = words[kind].one ? tallies[kind].count : 0;
        if (count)
            sg_node_report(node, SG_NOTICE_PASSED_OVER, count,
                           "passed over %" PRId64 " %s, %s%s; %s", count,
                           count == 1 ? words[kind].one : words[kind].several,
                           count == 1 ? "" : "such as ", tallies[kind].first, words[kind].advice);
        total += count;
    }
    return total;
}

SgStatus sg_listing_of_images(SgListing *listing, SgNode *node, const char *path, SgError *error)
{
    SG_TRY(sg_listing_make(listing, path, error));
    size_t images = 0;
    Tally tallies[SG_FILE_KINDS] = { 0 };
    for (size_t i = 0; i < listing->count; i++) {
        char *file = listing->paths[i];
        const SgFileKind kind = listing->named_outright ? SG_FILE_KIND_IMAGE : sg_file_kind(file);
        if (!tallies[kind].count++)
            tallies[kind].first = file;
        if (kind != SG_FILE_KIND_IMAGE)
            continue;
        listing->paths[i] = listing->paths[images];
        listing->paths[images++] = file;
        SG_TRY(sg_node_claim_file(node, file, SG_FILE_READ, error));
    }
    listing->count = images;
    const int64_t passed_over = report_passed_over(node, tallies);
    return images ? SG_OK
                  : sg_error_set(error, SG_ERROR_FILE, "%s: there are no images here%s", path,
                                 passed_over ? " that can be read" : "");
}

void sg_listing_release(SgListing *listing)
{
    globfree(&listing->found);
    *listing = (SgListing){ 0 };
}
