/* Frames in and results out. Each wait is a series of short attempts without the GIL, and Python
 * handles its signals between them. An exception there leaves the run in order. */
#include <time.h>

#include "deferred.h"
#include "input.h"
#include "run.h"

enum {
    ATTEMPT_MS = 20,
    ANY_PART = -1,
    USUAL_SOURCES = 4,
};

/* One of the program's calls. */
typedef struct Call {
    Run *run;
    Ticket *ticket;
    Input *inputs;
    int part, timeout_ms;
    Ticket *landed; /* one that has left the queue, whose reference is still to be dropped */
    SgError error;
} Call;

/* It has the run's lock and not the GIL, and returns SG_AGAIN to be called again. */
typedef SgStatus Attempt(Call *call);

static bool take_lock(Run *run)
{
    if (!pthread_mutex_trylock(&run->lock))
        return true;
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_nsec += ATTEMPT_MS * 1000000L;
    limit.tv_sec += limit.tv_nsec / 1000000000L;
    limit.tv_nsec %= 1000000000L;
    return !pthread_mutex_timedlock(&run->lock, &limit);
}

static SgStatus attempt_locked(Call *call, Attempt *attempt)
{
    if (!take_lock(call->run))
        return SG_AGAIN;
    const SgStatus status = attempt(call);
    pthread_mutex_unlock(&call->run->lock);
    return status;
}

/* Returns false if Python has raised something. */
static bool attempt_once(Call *call, Attempt *attempt, SgStatus *status)
{
    WITHOUT_GIL(*status = attempt_locked(call, attempt));
    Py_CLEAR(call->landed);
    return do_deferred_work() && (*status != SG_AGAIN || !PyErr_CheckSignals());
}

static bool persist(Call *call, Attempt *attempt)
{
    SgStatus status = SG_AGAIN;
    while (status == SG_AGAIN)
        if (!attempt_once(call, attempt, &status))
            return false;
    if (status == SG_END)
        sg_error_set(&call->error, status,
                     "the run takes no more frames: it was closed, has reached its limit, or a "
                     "source that is not fed has ended, which loop: true prevents");
    return !status || raise_error(&call->error);
}

/* The sinks of one part get a frame's results together, so only the first of them can time out. */
static SgStatus pull(Call *call, Ticket *ticket, int part, int timeout_ms)
{
    const Run *run = call->run;
    for (; ticket->next_sink < run->n_sinks; ticket->next_sink++) {
        const int sink = ticket->next_sink;
        if (part != ANY_PART && run->parts[sink] != part)
            continue;
        const SgStatus status = sg_run_pull(run->run, run->sinks[sink], &ticket->buffers[sink],
                                            &ticket->frame, timeout_ms, &call->error);
        if (status && status != SG_SKIP)
            return status;
    }
    return SG_OK;
}

/* Never returns SG_OK, since it is only a step towards what the caller wants. */
static SgStatus land_oldest(Call *call)
{
    Run *run = call->run;
    Ticket *ticket = run->oldest;
    /* Without a sink, only a drain tells that a frame has ended. */
    if (!run->n_sinks && ticket->number >= run->n_drained) {
        SG_TRY(sg_run_drain(run->run, ATTEMPT_MS, &call->error));
        run->n_drained = run->n_pushed;
    }
    SG_TRY(pull(call, ticket, ANY_PART, ATTEMPT_MS));
    run->oldest = ticket->next;
    ticket->done = true;
    call->landed = ticket;
    return SG_AGAIN;
}

static SgStatus attempt_wait(Call *call)
{
    const SgStatus status = call->ticket->done ? SG_OK : land_oldest(call);
    return call->ticket->done ? SG_OK : status;
}

PyObject *run_wait(PyObject *self, PyObject *ticket)
{
    Call call = { .run = (Run *)self, .ticket = (Ticket *)ticket };
    if (!Py_IS_TYPE(ticket, ticket_class))
        return PyErr_Format(PyExc_TypeError, "wait() takes a ticket");
    const bool done =
        call.ticket->done || (run_check_thread(call.run) && persist(&call, attempt_wait));
    return done ? Py_NewRef(ticket) : NULL;
}

/* A frame that the graph cannot take would fail the run, so new shapes are tried out first. */
static SgStatus check_shapes(Call *call)
{
    Run *run = call->run;
    bool known = true;
    for (int i = 0; i < run->n_sources; i++) {
        const SgShape *shape = &call->inputs[i].loan.view.shape, *last = &run->shapes[i];
        known &= shape->format == last->format && shape->width == last->width &&
                 shape->height == last->height && shape->flags == last->flags &&
                 shape->row == last->row;
        run->shapes[i] = *shape;
    }
    const SgStatus status = known ? SG_OK
                                  : sg_run_infer(run->run, run->sources, run->shapes,
                                                 run->n_sources, NULL, NULL, &call->error);
    if (status)
        run->shapes->format = SG_FORMAT_NONE;
    return status;
}

static SgStatus push_input(Call *call, int source, int timeout_ms)
{
    const Run *run = call->run;
    Input *input = &call->inputs[source];
    SG_TRY(sg_run_push_timed(run->run, run->sources[source], &input->loan,
                             input->has_time ? &input->timing : NULL, timeout_ms, &call->error));
    input->loan.opaque = NULL;
    return SG_OK;
}

static SgStatus attempt_push(Call *call)
{
    Run *run = call->run;
    SG_TRY(check_shapes(call));
    /* The run may be full until a result is pulled. */
    const bool can_land = run->oldest && run->n_sinks;
    SgStatus status = push_input(call, 0, can_land ? 0 : ATTEMPT_MS);
    if (status)
        return status == SG_AGAIN && can_land ? land_oldest(call) : status;
    /* The frame must not stay half pushed. The others wait at most for earlier frames to move on,
     * and never for a pull. */
    for (int source = 1; !status && source < run->n_sources; source++)
        status = push_input(call, source, SG_FOREVER);
    if (status < 0)
        sg_run_abort(run->run, &call->error);
    SG_TRY(status);
    Ticket *ticket = call->ticket;
    ticket->frame = ticket->number = run->n_pushed++;
    *(run->oldest ? &run->newest->next : &run->oldest) = ticket;
    run->newest = ticket;
    call->ticket = NULL;
    return SG_OK;
}

static bool same_device(SgDevice a, SgDevice b)
{
    return a.kind == b.kind && a.index == b.index;
}

static bool check_device(const Run *run, int source, SgDevice device)
{
    if (device.kind == SG_DEVICE_CPU || same_device(device, run->devices[source]) ||
        same_device(device, sg_run_device(run->run, NULL)))
        return true;
    PyObject *name = describe_device(device);
    if (name)
        PyErr_Format(error_class,
                     "\"%s\" got an array on %U, which this run does not use; move the array, or "
                     "open a run with that device",
                     run->sources[source], name);
    Py_XDECREF(name);
    return false;
}

static bool with_inputs(Call *call, PyObject *objects, Attempt *attempt)
{
    const Run *run = call->run;
    const int count = run->n_sources;
    if (!count || PyTuple_Size(objects) != count)
        return PyErr_Format(PyExc_TypeError, "give a tuple with an input for each source");
    Input usual[USUAL_SOURCES] = { 0 };
    Input *inputs = count > USUAL_SOURCES ? calloc((size_t)count, sizeof(Input)) : usual;
    if (!inputs)
        return PyErr_NoMemory();
    bool fine = run_check_thread(run);
    for (int i = 0; fine && i < count; i++)
        fine = input_read(&inputs[i], run->sources[i], PyTuple_GetItem(objects, i)) &&
               check_device(run, i, inputs[i].loan.view.device);
    call->inputs = inputs;
    fine = fine && persist(call, attempt);
    call->inputs = NULL;
    for (int i = 0; i < count; i++)
        input_drop(&inputs[i]);
    if (inputs != usual)
        free(inputs);
    return fine;
}

PyObject *run_check(PyObject *self, PyObject *objects)
{
    Call call = { .run = (Run *)self };
    return with_inputs(&call, objects, check_shapes) ? Py_NewRef(Py_None) : NULL;
}

PyObject *run_push(PyObject *self, PyObject *objects)
{
    Run *run = (Run *)self;
    PyObject *ticket = (PyObject *)ticket_create(run->n_sinks);
    if (!ticket)
        return NULL;
    /* The queue takes over this second reference if the push succeeds. */
    Call call = { .run = run, .ticket = (Ticket *)Py_NewRef(ticket) };
    if (!with_inputs(&call, objects, attempt_push))
        Py_CLEAR(ticket);
    Py_XDECREF((PyObject *)call.ticket);
    return ticket;
}

static SgStatus attempt_read(Call *call)
{
    return pull(call, call->ticket, call->part, call->timeout_ms);
}

PyObject *run_read(PyObject *self, PyObject *args)
{
    Call call = { .run = (Run *)self };
    if (!run_check_thread(call.run) || !PyArg_ParseTuple(args, "ii", &call.part, &call.timeout_ms))
        return NULL;
    call.ticket = ticket_create(call.run->n_sinks);
    SgStatus status;
    PyObject *answer = !call.ticket || !attempt_once(&call, attempt_read, &status) ? NULL
                       : status ? PyBool_FromLong(status == SG_AGAIN)
                                : Py_NewRef((PyObject *)call.ticket);
    Py_XDECREF((PyObject *)call.ticket);
    return answer;
}

/* It needs no lock, and so does not keep other threads from their results. */
PyObject *run_drain(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const Run *run = (Run *)self;
    if (!run_check_thread(run))
        return NULL;
    for (SgStatus status = SG_AGAIN; status == SG_AGAIN;) {
        WITHOUT_GIL(status = sg_run_drain(run->run, ATTEMPT_MS, NULL));
        if (!do_deferred_work() || PyErr_CheckSignals())
            return NULL;
    }
    return Py_NewRef(Py_None);
}

void run_drop_tickets(Run *run)
{
    for (Ticket *ticket = run->oldest, *next; ticket; ticket = next) {
        next = ticket->next;
        Py_DECREF((PyObject *)ticket);
    }
}
