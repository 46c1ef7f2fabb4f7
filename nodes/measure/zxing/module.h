/* The table of the module that reads barcodes.
 *
 * On some pictures zxing-cpp fails an assertion, and distributions build it with those. A
 * stranger's label must not end a run, so the library works in processes of its own, the readers.
 */
#ifndef SG_ZXING_MODULE_H
#define SG_ZXING_MODULE_H

#include "nodes/measure/zxing/protocol.h"
#include "nodes/support/module.h"

typedef struct SgCodeReaders SgCodeReaders;

typedef struct SgCodeSearch {
    SgCodeRequest request;
    const uint8_t *pixels; /* with no padding */
    /* A NUL follows the text. */
    void (*on_code)(const SgJob *job, const SgCode *code, const char *text);
    const SgJob *job;
} SgCodeSearch;

typedef struct SgBarcodeModule {
    /* close() follows, also after a failure. */
    SgStatus (*open)(SgCodeReaders **readers, SgCodeFormats *formats, SgError *error);
    /* Any thread may call it. It gives SG_SKIP if the image has ended its reader. */
    SgStatus (*read)(SgCodeReaders *readers, const SgCodeSearch *search, SgError *error);
    void (*close)(SgCodeReaders **readers);
} SgBarcodeModule;

#endif
