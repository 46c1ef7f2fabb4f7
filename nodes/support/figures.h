/* For nodes that draw or read a table's figures on their first input. */
#ifndef SG_SUPPORT_FIGURES_H
#define SG_SUPPORT_FIGURES_H

#include "kernels/figures.h"
#include "nodes/support/boxes.h"

/* These three are for configure(), and leave the figures without their memory. The first returns
 * false if the table lacks that figure's columns, and the last does both for boxes. */
bool sg_figures_find(SgFigures *figures, const SgShape *table, SgFigure figure);
void sg_figures_map(SgFigures *figures, const SgSetup *setup, int input);
SgStatus sg_figures_of_boxes(SgFigures *figures, const SgSetup *setup, int input);

/* `table` may be NULL, or held back. */
static inline SgFigures sg_figures_in(SgFigures figures, const SgView *table)
{
    figures.table = table ? (const SgTableCounts *)table->data[0] : NULL;
    return figures;
}

SgCanvas sg_canvas_of(const SgView *image);

/* The colour as that image's channels hold it. */
uint32_t sg_paint_for(const SgShape *image, uint32_t rgb);

/* From the job's first input to its first output, which has the same format if it is YUV. */
SgStatus sg_copy_image(const SgJob *job);

#endif
