/* A mask of whatever is not the ground.
 *
 * ground.h and field.h find the ground's colour at each place, which gives each pixel its distance
 * from it. The rest is done on a grid whose cells are sized to the parts, so that it costs little
 * and treats large parts like small ones. scale.h chooses that grid, and cells.h has the work on
 * it. */
#ifndef SG_KERNELS_FOREGROUND_H
#define SG_KERNELS_FOREGROUND_H

#include "kernels/hysteresis/hysteresis.h"

enum {
    SG_GROUND_KNOTS = 16 /* along each side; the ground's colour is interpolated between them */
};

/* The pixels [first, end) of a row. */
typedef struct SgStretch {
    int first, end;
} SgStretch;

/* Radii of filters, in cells. */
typedef enum SgReach {
    SG_REACH_BLUR,
    SG_REACH_TOP,    /* where a part's own contrast is looked for */
    SG_REACH_CREASE, /* half of the widest crease */
    SG_REACH_FRINGE, /* what is thinner is trimmed off a part */
    SG_REACH_CORE,   /* what is nowhere thicker is no part */
    SG_REACH_SHADOW, /* how far a part's shadow may fall */
    SG_REACHES,
} SgReach;

/* What the steps find out about a picture. It is in the device's memory. */
typedef struct SgFindings {
    float ground[SG_GROUND_KNOTS][SG_GROUND_KNOTS][3];
    int cell, across, down; /* the side of a cell in pixels, and the grid's size */
    float radius;           /* of a typical part, in cells */
    int reaches[SG_REACHES];
    bool is_settled; /* the last rescaling left the cells and the blur as they were */
    int histogram[256];
    int noise, least, usual, sure; /* distances; see scale.h */
    int area, outline;
} SgFindings;

/* Planes of bytes. All have the picture's size, and the grid lies in their top left corner. */
typedef enum SgLayer {
    SG_LAYER_DISTANCE, /* of each pixel */
    SG_LAYER_FINE,     /* its mean in each cell */
    SG_LAYER_SOFT,     /* that, blurred */
    SG_LAYER_LEVEL,    /* which the distance has to pass */
    SG_LAYER_PARTS,
    SG_LAYER_WEAK,
    SG_LAYER_STRONG,
    SG_LAYER_CHOSEN, /* the blobs of WEAK that have a cell of STRONG */
    SG_LAYER_HALFWAY,
    SG_LAYERS,
} SgLayer;

typedef struct SgForeground {
    SgPlane rgb, mask;
    int min_contrast;
    SgFindings *found;
    SgStretch *field; /* of each row: where there is ground, and so may be parts */
    SgPlane layers[SG_LAYERS];
    void *work; /* for one step at a time */
} SgForeground;

typedef enum SgTask {
    SG_TASK_SURVEY,
    SG_TASK_DISTANCE,
    SG_TASK_SHRINK,
    SG_TASK_COUNT,
    SG_TASK_LEVELS,
    SG_TASK_MEASURE,
    SG_TASK_RESCALE,
    SG_TASK_CHOOSE,
    SG_TASK_PAINT,
    /* Filters, along one axis. */
    SG_TASK_BLUR,
    SG_TASK_GROW,
    SG_TASK_WEAR,
    /* A cell at a time; see cells.h. */
    SG_TASK_CUT,
    SG_TASK_HOLES,
    SG_TASK_GAPS,
    SG_TASK_OPEN,
    SG_TASK_CREASES,
    SG_TASK_CORES,
    SG_TASK_MARGIN,
} SgTask;

typedef struct SgChore {
    SgTask task;
    /* Only for filters. */
    SgLayer from, to;
    SgReach reach;
    bool downward;
} SgChore;

/* What every device does, in order. It returns how many there are. */
SG_KERNEL int sg_foreground_chores(const SgChore **chores);

/* Gives `args` its memory, with room for `rgb`, and returns the size. `scratch` may be NULL. */
SG_KERNEL size_t sg_foreground_lay_out(SgForeground *args, void *scratch, bool on_cuda);

/* `args` is an SgForeground. These two are the tasks that go over the whole picture. */
SG_VERSIONS(SgRowKernel, sg_foreground_distance_rows);
SG_VERSIONS(SgRowKernel, sg_foreground_paint_rows);

SG_KERNEL void sg_foreground_survey(const SgForeground *args);

/* Any but those two. */
typedef void SgDoChore(const SgForeground *args, SgChore chore);
SG_VERSIONS(SgDoChore, sg_foreground_chore);

SG_KERNEL int sg_foreground_cuda(const SgForeground *args, void *stream);

#endif
