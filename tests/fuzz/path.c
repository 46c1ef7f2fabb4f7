/* A path as a sink expands it and as a source lists it. */
#include "nodes/source/listing.h"
#include "nodes/support/template.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *path = strndup((const char *)data, size), expanded[PATH_MAX];
    SgError error;
    if (succeeded(sg_template_expand(expanded, path, (SgFields){ 1234567, "a%d{name}" }, &error),
                  &error))
        require(strlen(expanded) < PATH_MAX &&
                (!sg_template_has_number(path) || strstr(expanded, "1234567")));
    /* A listing stays in the working folder. */
    if (!strchr(path, '/')) {
        SgListing listing = { 0 };
        if (succeeded(sg_listing_make(&listing, path, &error), &error))
            require(listing.count > 0);
        sg_listing_release(&listing);
    }
    free(path);
    return 0;
}
