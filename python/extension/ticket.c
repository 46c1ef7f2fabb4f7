#include "ticket.h"

#include "forks.h"
#include "value.h"

Ticket *ticket_create(int n_sinks)
{
    Ticket *ticket = (Ticket *)PyType_GenericAlloc(ticket_class, n_sinks);
    if (ticket)
        ticket->generation = generation();
    return ticket;
}

static void destroy(PyObject *self)
{
    Ticket *ticket = (Ticket *)self;
    for (Py_ssize_t i = 0; i < Py_SIZE(self); i++)
        drop_buffer(&ticket->buffers[i], ticket->generation);
    free_object(self);
}

static PyObject *value(PyObject *self, PyObject *index)
{
    const Py_ssize_t sink = PyLong_AsSsize_t(index);
    if (sink < 0 || sink >= Py_SIZE(self))
        return PyErr_Format(PyExc_IndexError, "there is no such sink");
    SgBuffer *buffer = ((Ticket *)self)->buffers[sink];
    return buffer ? value_from_buffer(buffer) : Py_NewRef(Py_None);
}

static PyObject *stamp(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const Ticket *ticket = (Ticket *)self;
    SgTiming timing = { 0 };
    for (Py_ssize_t i = 0; i < Py_SIZE(self); i++)
        if (ticket->buffers[i] && sg_buffer_timing(ticket->buffers[i], &timing))
            return Py_BuildValue("ldd", ticket->frame, timing.time, timing.utc);
    return Py_BuildValue("lOd", ticket->frame, Py_None, 0.0);
}

static PyMethodDef methods[] = {
    { "value", value, METH_O, NULL },
    { "stamp", stamp, METH_NOARGS, NULL },
    { 0 },
};

static PyType_Slot slots[] = { SLOT(Py_tp_dealloc, destroy), { Py_tp_methods, methods }, { 0 } };

PyType_Spec ticket_spec = { "streamgraph._core.Ticket", sizeof(Ticket), sizeof(SgBuffer *),
                            PRIVATE_TYPE, slots };
