/* A run. run.c has its life, and exchange.c the frames that go in and come out. */
#ifndef SG_PYTHON_RUN_H
#define SG_PYTHON_RUN_H

#include <pthread.h>

#include "graph.h"
#include "ticket.h"

typedef struct Run {
    PyObject base;
    SgRun *run;
    Graph *graph;
    int generation;
    bool started, finished;

    /* The bound nodes, which are fixed from the start on. */
    PyObject *names; /* keeps the texts */
    int n_sources, n_sinks;
    const char **sources, **sinks;
    SgDevice *devices; /* of each source's first frame */
    int *parts;        /* of each sink */

    /* It is taken only without the GIL, and guards what follows. Threads take turns with it, so
     * each gets the results of the frames that it pushed. */
    pthread_mutex_t lock;
    SgShape *shapes; /* the latest that the graph was found to take */
    Ticket *oldest, *newest;
    int64_t n_pushed, n_drained;
} Run;

extern PyType_Spec run_spec;

#define ABORTED_MESSAGE "the program has given up the run"

/* run.c */
PyObject *run_create(PyObject *module, PyObject *args);
/* Fails if this thread would wait for the run without end. */
bool run_check_thread(const Run *run);

/* exchange.c */
PyObject *run_push(PyObject *self, PyObject *objects);
PyObject *run_wait(PyObject *self, PyObject *ticket);
PyObject *run_read(PyObject *self, PyObject *args);
PyObject *run_drain(PyObject *self, PyObject *nothing);
/* Fails if the graph cannot take these objects at its sources. */
PyObject *run_check(PyObject *self, PyObject *objects);
void run_drop_tickets(Run *run);

#endif
