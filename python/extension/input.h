/* What the program gives to a source, as a loan. */
#ifndef SG_PYTHON_INPUT_H
#define SG_PYTHON_INPUT_H

#include "binding.h"

typedef struct Input {
    SgLoan loan;
    bool has_time;
    SgTiming timing;
} Input;

/* `object` is an array or a streamgraph.Image. Its memory is held until the loan is released. */
bool input_read(Input *input, const char *source, PyObject *object);

/* Releases a loan that no run has taken. It needs no GIL, and accepts an input of zeros. */
void input_drop(Input *input);

#endif
