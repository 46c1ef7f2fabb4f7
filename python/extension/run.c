#include "run.h"

#include "deferred.h"
#include "forks.h"
#include "function.h"
#include "input.h"

static bool check_process(const Run *run)
{
    return run->generation == generation() ||
           PyErr_Format(error_class, "a run's threads do not survive a fork; open one in the "
                                     "worker, or start workers with spawn");
}

bool run_check_thread(const Run *run)
{
    if (function_graph_of_thread() == run->graph)
        return PyErr_Format(error_class, "a node's function cannot wait for its own run");
    return check_process(run);
}

static void on_skip(void *Py_UNUSED(opaque), const char *message)
{
    SgError text;
    sg_error_set(&text, SG_SKIP, "skipped %s", message);
    log_later(text.message);
}

static void on_notice(void *Py_UNUSED(opaque), SgNotice Py_UNUSED(notice), const char *message)
{
    log_later(message);
}

static bool create(Run *run, const SgRunParams *params, const char *path)
{
    SgError error;
    SgStatus status;
    WITHOUT_GIL(status = sg_run_create(&run->run, run->graph->graph, params, &error));
    if (!status && *path)
        status = sg_run_claim_file(run->run, path, SG_FILE_READ, &error);
    return !status || raise_error(&error);
}

PyObject *run_create(PyObject *Py_UNUSED(module), PyObject *args)
{
    SgRunParams params = { .on_skip = on_skip, .on_notice = on_notice };
    PyObject *graph;
    const char *path;
    if (!PyArg_ParseTuple(args, "O!yzziil", graph_class, &graph, &path, &params.device,
                          &params.memory, &params.threads, &params.in_flight, &params.frames))
        return NULL;
    Run *run = (Run *)PyType_GenericAlloc(run_class, 0);
    if (!run)
        return NULL;
    run->graph = (Graph *)Py_NewRef(graph);
    run->generation = generation();
    pthread_mutex_init(&run->lock, NULL);
    if (create(run, &params, path))
        return &run->base;
    Py_DECREF(&run->base);
    return NULL;
}

/* The package finishes a run before it lets go. If Ctrl-C or a fork has kept it from that, waiting
 * here might never end, so the run is left behind with all that it uses. */
static void destroy(PyObject *self)
{
    Run *run = (Run *)self;
    PyObject_GC_UnTrack(self);
    if (run->generation == generation() && (!run->started || run->finished)) {
        WITHOUT_GIL(sg_run_destroy(&run->run));
        run_drop_tickets(run);
        pthread_mutex_destroy(&run->lock);
        Py_XDECREF((PyObject *)run->graph);
    }
    free((void *)run->sources);
    free((void *)run->sinks);
    free(run->devices);
    free(run->parts);
    free(run->shapes);
    Py_XDECREF(run->names);
    free_object(self);
}

static int traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((Run *)self)->graph);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

/* The frames of a source may lie on a device that no node uses. */
static bool bind_source(Run *run, int index, PyObject *name, PyObject *first_frame, bool live)
{
    Input input;
    SgError error;
    if (!PyArg_Parse(name, "s", &run->sources[index]) ||
        !input_read(&input, run->sources[index], first_frame))
        return false;
    input_drop(&input);
    run->devices[index] = input.loan.view.device;
    const SgBindParams params = { .device = run->devices[index], .flags = live ? SG_BIND_LIVE : 0 };
    return !sg_run_bind(run->run, run->sources[index], &params, &error) || raise_error(&error);
}

static bool bind_sink(Run *run, int index, PyObject *description)
{
    SgBindParams params = { .flags = SG_BIND_TELL_HELD_BACK };
    SgError error;
    int on_device;
    if (!PyArg_ParseTuple(description, "sp", &run->sinks[index], &on_device))
        return false;
    if (on_device)
        params.device = sg_run_device(run->run, NULL);
    return !sg_run_bind(run->run, run->sinks[index], &params, &error) || raise_error(&error);
}

static bool make_lists(Run *run, PyObject *sources, PyObject *sinks)
{
    run->n_sources = (int)PyTuple_Size(sources);
    run->n_sinks = (int)PyTuple_Size(sinks);
    run->sources = calloc((size_t)run->n_sources + 1, sizeof(char *));
    run->devices = calloc((size_t)run->n_sources + 1, sizeof(SgDevice));
    run->shapes = calloc((size_t)run->n_sources + 1, sizeof(SgShape));
    run->sinks = calloc((size_t)run->n_sinks + 1, sizeof(char *));
    run->parts = calloc((size_t)run->n_sinks + 1, sizeof(int));
    if (!run->sources || !run->devices || !run->shapes || !run->sinks || !run->parts) {
        PyErr_NoMemory();
        return false;
    }
    run->names = PyTuple_Pack(2, sources, sinks);
    return run->names;
}

static PyObject *bind(PyObject *self, PyObject *args)
{
    Run *run = (Run *)self;
    PyObject *sources, *first_frames, *sinks;
    int live = 0;
    bool bound = PyArg_ParseTuple(args, "O!O!O!p", &PyTuple_Type, &sources, &PyTuple_Type,
                                  &first_frames, &PyTuple_Type, &sinks, &live) &&
                 make_lists(run, sources, sinks);
    for (int i = 0; bound && i < run->n_sources; i++)
        bound = bind_source(run, i, PyTuple_GetItem(sources, i), PyTuple_GetItem(first_frames, i),
                            live);
    for (int i = 0; bound && i < run->n_sinks; i++)
        bound = bind_sink(run, i, PyTuple_GetItem(sinks, i));
    return bound ? Py_NewRef(Py_None) : NULL;
}

static PyObject *start(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    Run *run = (Run *)self;
    SgError error;
    SgStatus status;
    WITHOUT_GIL(status = sg_run_start(run->run, &error));
    if (status)
        return raise_error(&error);
    run->started = true;
    PyObject *parts = PyList_New(0);
    for (int i = 0; parts && i < run->n_sinks; i++) {
        run->parts[i] = sg_run_part_of(run->run, run->sinks[i]);
        append(&parts, PyLong_FromLong(run->parts[i]));
    }
    return parts;
}

static PyObject *device(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return describe_device(sg_run_device(((Run *)self)->run, NULL));
}

static PyObject *set(PyObject *self, PyObject *args)
{
    Run *run = (Run *)self;
    const char *key, *value;
    if (!check_process(run) || !PyArg_ParseTuple(args, "sy", &key, &value))
        return NULL;
    SgError error;
    SgStatus status;
    WITHOUT_GIL(status = sg_run_set(run->run, key, value, &error));
    return none_or_error(status, &error);
}

static PyObject *forget(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    Run *run = (Run *)self;
    if (!check_process(run))
        return NULL;
    WITHOUT_GIL(sg_run_forget(run->run));
    return Py_NewRef(Py_None);
}

static SgStatus write_report(SgRun *run, const char *kind, FILE *to, SgError *error)
{
    if (!strcmp(kind, "stats"))
        return sg_run_write_stats(run, to, error);
    const SgPlanFormat format = !strcmp(kind, "dot")    ? SG_PLAN_DOT
                                : !strcmp(kind, "json") ? SG_PLAN_JSON
                                                        : SG_PLAN_TEXT;
    return sg_run_write_plan(run, format, to, error);
}

static PyObject *report(PyObject *self, PyObject *args)
{
    Run *run = (Run *)self;
    const char *kind;
    if (!check_process(run) || !PyArg_ParseTuple(args, "s", &kind))
        return NULL;
    char *text = NULL;
    size_t length;
    FILE *to = open_memstream(&text, &length);
    if (!to)
        return PyErr_NoMemory();
    SgError error;
    SgStatus status;
    WITHOUT_GIL(status = write_report(run->run, kind, to, &error));
    PyObject *written = fclose(to) ? PyErr_NoMemory()
                        : status   ? raise_error(&error)
                                   : text_of(text);
    free(text);
    return written;
}

static PyObject *give_up(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    Run *run = (Run *)self;
    SgError reason;
    sg_error_set(&reason, SG_ERROR_USAGE, ABORTED_MESSAGE);
    if (run->generation == generation() && run->started)
        WITHOUT_GIL(sg_run_abort(run->run, &reason));
    return Py_NewRef(Py_None);
}

static PyObject *finish(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    Run *run = (Run *)self;
    if (!run->started || run->generation != generation())
        return Py_NewRef(Py_None);
    WITHOUT_GIL(sg_run_stop(run->run));
    /* Unlike sg_run_finish(), this wait can be interrupted. */
    PyObject *drained = run_drain(self, NULL);
    if (!drained)
        return NULL;
    Py_DECREF(drained);
    SgError error;
    SgStatus status;
    WITHOUT_GIL(status = sg_run_finish(run->run, &error));
    run->finished = true;
    return do_deferred_work() ? none_or_error(status, &error) : NULL;
}

static PyMethodDef methods[] = {
    { "bind", bind, METH_VARARGS, NULL },      { "check", run_check, METH_O, NULL },
    { "start", start, METH_NOARGS, NULL },     { "push", run_push, METH_O, NULL },
    { "wait", run_wait, METH_O, NULL },        { "read", run_read, METH_VARARGS, NULL },
    { "drain", run_drain, METH_NOARGS, NULL }, { "device", device, METH_NOARGS, NULL },
    { "set", set, METH_VARARGS, NULL },        { "forget", forget, METH_NOARGS, NULL },
    { "report", report, METH_VARARGS, NULL },  { "abort", give_up, METH_NOARGS, NULL },
    { "finish", finish, METH_NOARGS, NULL },   { 0 },
};

static PyType_Slot slots[] = {
    SLOT(Py_tp_dealloc, destroy), SLOT(Py_tp_traverse, traverse), { Py_tp_methods, methods }, { 0 }
};

PyType_Spec run_spec = { "streamgraph._core.Run", sizeof(Run), 0, PRIVATE_TYPE | Py_TPFLAGS_HAVE_GC,
                         slots };
