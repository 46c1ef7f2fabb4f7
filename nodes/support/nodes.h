/* What the built-in node types share. nodes/meson.build lists them. */
#ifndef SG_SUPPORT_NODES_H
#define SG_SUPPORT_NODES_H

#include <streamgraph/node.h>

#include "nodes/support/dispatch.h"

#define FORMAT(name) SG_FORMAT_BIT(SG_FORMAT_##name)

/* Sets of formats for ports, which need constants. tests/run/formats.c checks them against the
 * table. */
#define COLOUR \
    (FORMAT(RGB) | FORMAT(BGR) | FORMAT(RGBA) | FORMAT(BGRA) | FORMAT(ARGB) | FORMAT(ABGR))
#define BYTE_PIXELS (FORMAT(GRAY8) | COLOUR | FORMAT(LAB) | FORMAT(HSV))
#define PLANAR (FORMAT(NV12) | FORMAT(I420))
#define YUV (PLANAR | FORMAT(YUY2))

/* The start of a descriptor, for a file that has `inputs`, `outputs`, and perhaps `params`. */
#define NODE_PORTS                                                                          \
    .abi = SG_NODE_ABI, .inputs = inputs, .n_inputs = SG_COUNT(inputs), .outputs = outputs, \
    .n_outputs = SG_COUNT(outputs)
#define NODE_PARAMS .params = params, .n_params = SG_COUNT(params), .params_size = sizeof(Params)
#define PARAM(key, kind, field) \
    .name = (key), .type = SG_PARAM_##kind, .offset = offsetof(Params, field)

/* The flags of a node that only runs kernels on its ports, through RUN_KERNEL() or LAUNCH(). */
#define NODE_OF_KERNELS \
    (SG_NODE_PURE | SG_NODE_REPLAYABLE | SG_NODE_BUILDS_REPLAY | SG_NODE_UPDATES_REPLAY)

/* For the `alpha_use` of a node that looks only at the colours. */
static inline SgAlphaUse sg_ignores_alpha(const void *params)
{
    (void)params;
    return SG_ALPHA_IGNORED;
}

/* Without CUDA the function is still compiled and checked, and then dropped as unused. */
#define IF_CUDA(function) (SG_HAVE_CUDA ? (function) : NULL)

/* For a file whose one `run` serves every device, through RUN_KERNEL() or LAUNCH(). */
#define NODE_RUNS_ANYWHERE .run_cpu = run, .run_cuda = IF_CUDA(run), .run_sim = run

_Static_assert(sizeof(SgTableCounts) == sizeof(SgTableHeader), "kernels write tables");

/* For open(). */
static inline bool sg_is_wired(const SgNode *node, int input)
{
    for (const char *const *name = node->wired; *name; name++)
        if (!strcmp(*name, node->inputs[input].name))
            return true;
    return false;
}

/* For configure(): whether the param at this index of the type's was set. */
static inline bool sg_is_given(const SgSetup *setup, int param)
{
    return setup->given >> param & 1;
}

/* Whether a param is a list of x and y, such as [[400, 0], [400, 576]]. */
static inline bool sg_are_points(SgNumbers numbers)
{
    return numbers.row_length ? numbers.row_length == 2 : numbers.count % 2 == 0;
}

static inline SgStatus sg_no_memory(SgError *error)
{
    sg_error_set(error, SG_ERROR_MEMORY, "out of memory");
    return SG_ERROR_MEMORY;
}

static inline SgPlane sg_plane_of(const SgView *view)
{
    return (SgPlane){ view->data[0], view->stride[0], view->shape.width, view->shape.height };
}

/* For an optional output. The plane has no data if nothing reads it. */
static inline SgPlane sg_plane_if_wanted(const SgView *view)
{
    return view ? sg_plane_of(view) : (SgPlane){ 0 };
}

#endif
