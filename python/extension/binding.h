/* What the files of the extension module share. It is private to the package, whose _core.pyi
 * describes it from Python's side. Every function needs the GIL unless it says otherwise, and one
 * that returns NULL or false has set an exception. */
#ifndef SG_PYTHON_BINDING_H
#define SG_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include <streamgraph/streamgraph.h>

/* Python keeps functions in a void *, which POSIX allows and ISO C does not. */
/* clang-format off */
#define SLOT(id, function) { id, __extension__(void *)(function) }
/* clang-format on */

#define PRIVATE_TYPE (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION)

/* Other Python threads run meanwhile. Any call that can wait for a worker has to go through this,
 * since the worker may be waiting for the GIL. */
#define WITHOUT_GIL(statement)                      \
    do {                                            \
        PyThreadState *saved = PyEval_SaveThread(); \
        statement;                                  \
        PyEval_RestoreThread(saved);                \
    } while (0)

/* module.c */
extern PyObject *error_class, *numpy;
extern PyTypeObject *graph_class, *run_class, *ticket_class, *value_class, *ndarray_class;

/* A message may quote a file name that is not UTF-8. */
PyObject *text_of(const char *message);
/* Raises streamgraph.Error, and returns NULL. */
PyObject *raise_error(const SgError *error);
PyObject *none_or_error(SgStatus status, const SgError *error);
/* The last thing that a destructor does. */
void free_object(PyObject *object);
/* Appends `item`, which may be NULL, and takes its reference. A failure clears the list. */
void append(PyObject **list, PyObject *item);

/* descriptors.c */
PyObject *describe_device(SgDevice device);
PyObject *describe_formats(void);
PyObject *describe_types(const SgNodeType *const *types);
PyObject *describe_node(const SgNodeInfo *node);
PyObject *describe_row(const SgRowType *row);
/* `fields` is a tuple of what describe_row() gives for each column. */
bool read_row_type(const SgRowType **made, PyObject *fields, uint32_t bytes);

#endif
