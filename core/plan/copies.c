/* Turns the ordered nodes into steps, with the copies, waits, checks and tests between them. */
#include <stdlib.h>

#include "core/plan/gates.h"

enum {
    LARGEST_DIRECT_BYTES = 4096
};

/* Who reads a value, and which memories hold it after the steps so far. The two unsigned fields
 * have a bit for each device. */
typedef struct Whereabouts {
    int in_memory[SG_MAX_DEVICES]; /* readers on each device that need it in memory */
    unsigned read_outside;         /* by nodes of other steps */
    unsigned passed_as_argument;
    int home; /* the buffer that it is made in */
    int buffer[SG_MAX_DEVICES];
    int pinned; /* a host buffer that devices can reach */
    bool is_pulled;
    bool is_due_on_host; /* the host reads it, and no later `when` can change that */
    bool is_tested;
    bool is_checked_late; /* a table that kernels get before the host has checked it */
    int next_unchecked;
} Whereabouts;

typedef struct Builder {
    SgPlan *plan;
    Whereabouts *values;
    int *written_at; /* for each buffer, the step */
    int last_wait[SG_MAX_DEVICES], last_work[SG_MAX_DEVICES];
    int unchecked[SG_MAX_DEVICES]; /* the first of the tables that each device has brought in */
} Builder;

static int add_step(Builder *builder, SgStep step)
{
    SgPlan *plan = builder->plan;
    step.enter_turn = step.leave_turn = SG_NONE;
    plan->steps[plan->n_steps] = step;
    if (step.route == SG_ROUTE_TRANSFER)
        (step.kind == SG_STEP_WAIT ? builder->last_wait : builder->last_work)[step.device] =
            plan->n_steps;
    return plan->n_steps++;
}

static int add_buffer(Builder *builder, int value, int device)
{
    SgPlan *plan = builder->plan;
    plan->buffers[plan->n_buffers] = (SgPlanBuffer){
        .value = value,
        .node = SG_NONE,
        .device = device,
        .whole = plan->n_buffers,
        .bytes = value == SG_NONE
                     ? 0
                     : sg_view_lay_out(NULL, &plan->values[value].shape, (SgDevice){ 0 }, NULL),
    };
    return plan->n_buffers++;
}

/* For when the host can see all that `device` has done. Kernels cannot fail a frame, so those that
 * run before this keep within a table's room by themselves. */
static void check_tables(Builder *builder, int device)
{
    for (int *value = &builder->unchecked[device]; *value != SG_NONE;
         *value = builder->values[*value].next_unchecked)
        add_step(builder, (SgStep){ .kind = SG_STEP_CHECK,
                                    .device = SG_HOST,
                                    .reason = sg_value_port(builder->plan, *value)->check
                                                  ? "its node may have found a fault"
                                                  : "its count comes from outside",
                                    .from = builder->values[*value].buffer[SG_HOST] });
}

static void add_wait(Builder *builder, int device, const char *reason)
{
    add_step(builder, (SgStep){ .kind = SG_STEP_WAIT, .device = device, .reason = reason });
    check_tables(builder, device);
}

/* Adds a wait if the buffer is still being written when `reader` gets to it. Only a writer on
 * another device needs one, since a queue keeps its own order and the host finishes each step. */
static void await_buffer(Builder *builder, int buffer, int reader)
{
    const int written_at = builder->written_at[buffer],
              writer = builder->plan->steps[written_at].device;
    if (writer != SG_HOST && writer != reader && builder->last_wait[writer] < written_at)
        add_wait(builder, writer,
                 reader == SG_HOST ? "the host reads its result next"
                                   : "another device reads its result next");
}

/* Copies into a new buffer. A copy to or from the host is queued on the other device, and one
 * between two devices on the receiver. */
static int transfer(Builder *builder, int from, int to_device, const char *reason)
{
    const SgPlanBuffer source = builder->plan->buffers[from];
    const int device = to_device == SG_HOST ? source.device : to_device;
    const int to = add_buffer(builder, source.value, to_device);
    await_buffer(builder, from, device);
    builder->written_at[to] = add_step(
        builder, (SgStep){ .kind = to_device == source.device ? SG_STEP_STAGE : SG_STEP_COPY,
                           .device = device,
                           .reason = reason,
                           .from = from,
                           .to = to,
                           .from_device = source.device,
                           .to_device = to_device });
    return to;
}

static int on_host(Builder *builder, Whereabouts *value, const char *reason)
{
    if (value->buffer[SG_HOST] == SG_NONE)
        value->buffer[SG_HOST] = value->pinned = transfer(builder, value->home, SG_HOST, reason);
    return value->buffer[SG_HOST];
}

static int in_pinned_memory(Builder *builder, Whereabouts *value)
{
    const int host = on_host(builder, value, "these two devices cannot reach each other");
    if (value->pinned == SG_NONE)
        value->pinned = transfer(builder, host, SG_HOST, "a device cannot read pageable memory");
    return value->pinned;
}

static bool works_in_host_memory(const Builder *builder, int device, int touches)
{
    const SgMapPolicy mapping = builder->plan->devices[device].mapping;
    return mapping == SG_MAP_ALWAYS || (mapping == SG_MAP_SINGLE_USE && touches <= 1);
}

/* A buffer that holds the value and that `device` can read. */
static int fetch(Builder *builder, int index, int device, bool by_value)
{
    const SgPlan *plan = builder->plan;
    Whereabouts *value = &builder->values[index];
    if (device == SG_HOST)
        return on_host(builder, value, "the host reads it");
    if (value->buffer[device] != SG_NONE)
        return value->buffer[device];

    const int host = value->buffer[SG_HOST], home_device = plan->buffers[value->home].device;
    if (host != SG_NONE && works_in_host_memory(builder, device, value->in_memory[device]))
        return in_pinned_memory(builder, value);
    if (host != SG_NONE && by_value && !value->in_memory[device]) {
        if (!(value->passed_as_argument >> device & 1))
            add_step(builder, (SgStep){ .kind = SG_STEP_COPY,
                                        .device = device,
                                        .reason = "travels as a kernel argument",
                                        .route = SG_ROUTE_ARGUMENT,
                                        .from = host,
                                        .to = host,
                                        .from_device = SG_HOST,
                                        .to_device = device });
        value->passed_as_argument |= 1U << device;
        return host;
    }
    const bool peers = plan->devices[home_device].id.kind == plan->devices[device].id.kind;
    const int from = peers ? value->home : in_pinned_memory(builder, value);
    return value->buffer[device] = transfer(builder, from, device, "a node there reads it");
}

/* The program keeps what it pulls. So a bound sink needs a buffer that nothing else owns, on the
 * device that the program asked for. */
static int hand_over(Builder *builder, int sink, int index, int device)
{
    SgPlan *plan = builder->plan;
    int buffer = fetch(builder, index, device, false);
    if (plan->buffers[buffer].role != SG_BUFFER_OWN || plan->buffers[buffer].device != device)
        buffer = transfer(builder, buffer, device, "the program gets a buffer of its own");
    plan->buffers[buffer].role = SG_BUFFER_OUTPUT;
    plan->buffers[buffer].node = sink;
    return buffer;
}

static bool takes_by_value(const SgPlanNode *node, int input)
{
    return node->spec.ports.inputs[input].flags & SG_PORT_BY_VALUE && !node->spec.bound;
}

static void fetch_inputs(Builder *builder, int index)
{
    SgPlan *plan = builder->plan;
    SgPlanNode *planned = &plan->nodes[index];
    for (int i = 0; i < planned->spec.ports.n_inputs; i++) {
        const int value = sg_input_value(plan, planned, i);
        if (value == SG_NONE)
            continue;
        const bool by_value = takes_by_value(planned, i);
        const int device = sg_input_device(planned, i);
        const int buffer = planned->spec.bound && !i ? hand_over(builder, index, value, device)
                                                     : fetch(builder, value, device, by_value);
        const bool read_at_launch = by_value && plan->buffers[buffer].device == SG_HOST;
        await_buffer(builder, buffer, read_at_launch ? SG_HOST : device);
        planned->in[i] = buffer;
    }
}

static bool is_stored_directly(const Builder *builder, int index)
{
    const SgValue *value = &builder->plan->values[index];
    return sg_value_port(builder->plan, index)->flags & SG_PORT_STORED_ONCE &&
           builder->values[index].read_outside == 1U << SG_HOST &&
           sg_shape_bytes(&value->shape) <= LARGEST_DIRECT_BYTES;
}

static bool may_overflow(const SgPlan *plan, int value)
{
    return plan->values[value].shape.format == SG_FORMAT_TABLE &&
           sg_value_port(plan, value)->flags & SG_PORT_MAY_OVERFLOW;
}

/* Whether the tables that a step makes need a check. A push checks one in host memory itself. */
static bool brings_in(const Builder *builder, const SgStep *step)
{
    const SgPlanNode *node = &builder->plan->nodes[step->node];
    const SgNodeSpec *spec = &node->spec;
    if (sg_is_source(spec->type))
        return !spec->bound || step->device != SG_HOST;
    /* A delay may give an earlier frame's table before that frame has failed its check. */
    const int input = sg_input_value(builder->plan, node, 0);
    if (step->device != SG_HOST && spec->ordered && input != SG_NONE &&
        builder->values[input].is_checked_late)
        return true;
    const SgNodeType *const *built_in = sg_types_builtin();
    while (*built_in && *built_in != spec->type)
        built_in++;
    return !*built_in;
}

static void make_output(Builder *builder, int index, int device, int step)
{
    SgPlan *plan = builder->plan;
    const SgValue *made = &plan->values[index];
    const SgInput *input = &plan->nodes[made->node].spec.input;
    Whereabouts *value = &builder->values[index];
    /* Only the host can say that a table is full. A program that takes it sees that itself. */
    const bool watched = may_overflow(plan, index) && !value->is_pulled;
    const bool checked =
        made->shape.format == SG_FORMAT_TABLE &&
        (sg_value_port(plan, index)->check || brings_in(builder, &plan->steps[step]));
    const bool for_host = device != SG_HOST && (value->in_memory[SG_HOST] || watched || checked);
    const bool mapped = for_host && !input->lent &&
                        works_in_host_memory(builder, device, 1 + value->in_memory[device]);
    const bool direct = for_host && !input->lent && !mapped && is_stored_directly(builder, index);
    const bool is_stream = made->shape.format == SG_FORMAT_STREAM;
    const int space = mapped || direct || is_stream ? SG_HOST : device;

    const int buffer = add_buffer(builder, index, space);
    plan->nodes[made->node].out[made->port] = value->home = value->buffer[space] = buffer;
    builder->written_at[buffer] = step;
    if (space == SG_HOST && (!input->lent || input->pinned))
        value->pinned = buffer;
    if (input->lent || is_stream) {
        plan->buffers[buffer].role = SG_BUFFER_INPUT;
        plan->buffers[buffer].node = made->node;
    }
    if (checked) {
        value->is_checked_late = device != SG_HOST;
        value->next_unchecked = builder->unchecked[device];
        builder->unchecked[device] = index;
    }
    /* Downloads start at once, so that one wait covers them all. */
    if (direct)
        add_step(builder, (SgStep){ .kind = SG_STEP_COPY,
                                    .device = device,
                                    .reason = "the kernel stores it in host memory",
                                    .route = SG_ROUTE_DIRECT,
                                    .from = buffer,
                                    .to = buffer,
                                    .from_device = device,
                                    .to_device = SG_HOST });
    else if (for_host && (value->is_due_on_host || watched || checked))
        on_host(builder, value, "the host reads it");
}

static void make_view(Builder *builder, int index)
{
    SgPlan *plan = builder->plan;
    SgPlanNode *node = &plan->nodes[index];
    const SgPlanBuffer input = plan->buffers[node->in[0]];
    Whereabouts *value = &builder->values[node->first_value];
    const int buffer = plan->n_buffers++;
    plan->n_views++;
    plan->buffers[buffer] = (SgPlanBuffer){ .role = SG_BUFFER_VIEW,
                                            .value = node->first_value,
                                            .node = index,
                                            .device = input.device,
                                            .whole = input.whole,
                                            .x = input.x + node->view_x,
                                            .y = input.y + node->view_y };
    node->out[0] = value->home = value->buffer[input.device] = buffer;
    builder->written_at[buffer] = builder->written_at[node->in[0]];
    if (builder->values[input.value].pinned == node->in[0])
        value->pinned = buffer;
    if (value->is_due_on_host)
        on_host(builder, value, "the host reads it");
}

static void make_outputs(Builder *builder, int index, int step)
{
    SgPlan *plan = builder->plan;
    SgPlanNode *planned = &plan->nodes[index];
    if (planned->absorbed)
        planned->in[0] = plan->nodes[planned->spec.from[0].node].out[0];
    for (int i = 0; i < planned->spec.ports.n_outputs; i++) {
        if (!sg_output_shape(plan, planned, i))
            continue;
        if (planned->is_view)
            make_view(builder, index);
        else
            make_output(builder, planned->first_value + i, planned->device, step);
    }
    if (planned->scratch_bytes) {
        planned->scratch = add_buffer(builder, SG_NONE, planned->device);
        SgPlanBuffer *scratch = &plan->buffers[planned->scratch];
        scratch->role = SG_BUFFER_SCRATCH;
        scratch->node = index;
        scratch->bytes = planned->scratch_bytes;
    }
}

/* It comes before the node's copies, which a frame that is held back then goes without. */
static void add_test(Builder *builder, int index, int value, int gate, const char *reason)
{
    if (value == SG_NONE || builder->values[value].is_tested)
        return;
    builder->values[value].is_tested = true;
    const int buffer = fetch(builder, value, SG_HOST, false);
    await_buffer(builder, buffer, SG_HOST);
    add_step(builder, (SgStep){ .kind = SG_STEP_TEST,
                                .device = SG_HOST,
                                .reason = reason,
                                .tested = gate,
                                .node = index,
                                .from = buffer });
}

static void add_node_step(Builder *builder, int index)
{
    SgPlan *plan = builder->plan;
    const SgPlanNode *node = &plan->nodes[index];
    const SgNodeSpec *spec = &node->spec;
    const SgDeviceKind kind = plan->devices[node->device].id.kind;
    SgRunFunction *run =
        node->fusion ? SG_RUN_FOR(node->fusion, kind) : SG_RUN_FOR(spec->type, kind);
    /* A batch runs in one frame's queue, and so must not depend on what the others have queued. */
    const bool shares_queue = node->max_batch && node->device != SG_HOST;
    add_test(builder, index, sg_input_value(plan, node, SG_WHEN), node->when_gate,
             "0 or NaN holds nodes back");
    add_test(builder, index, sg_rows_value(plan, node), node->rows_gate,
             "an empty table holds nodes back");
    fetch_inputs(builder, index);
    if (shares_queue && builder->last_work[node->device] >= builder->last_wait[node->device])
        add_wait(builder, node->device, "only a frame that is ready joins a batch");
    const int step = add_step(
        builder, (SgStep){ .kind = SG_STEP_NODE,
                           .device = node->device,
                           .reason = node->reason,
                           .node = index,
                           .run = spec->bound || spec->input.lent || node->is_view ? NULL : run });
    for (int member = index; member != SG_NONE; member = plan->nodes[member].next_fused)
        make_outputs(builder, member, step);
    if (shares_queue)
        add_wait(builder, node->device, "the batch ends");
    check_tables(builder, SG_HOST);
}

static void assign_turns(const Builder *builder)
{
    SgPlan *plan = builder->plan;
    SgStep *last_sink = NULL;
    for (SgStep *step = plan->steps; step < plan->steps + plan->n_steps; step++) {
        if (step->kind != SG_STEP_NODE || !plan->nodes[step->node].spec.ordered)
            continue;
        if (step->device != SG_HOST || !sg_is_sink(plan->nodes[step->node].spec.type)) {
            step->enter_turn = step->leave_turn = plan->nodes[step->node].id;
            continue;
        }
        if (last_sink)
            last_sink->leave_turn = SG_NONE;
        else
            step->enter_turn = plan->n_requested;
        step->leave_turn = plan->n_requested;
        last_sink = step;
    }
}

/* Whether the node's `when` or its rows may hold it back on a frame that has the value. */
static bool may_go_without(const SgPlan *plan, const SgPlanNode *node, int value)
{
    const int rows = sg_rows_value(plan, node), gate = sg_value_gate(plan, value);
    if (value == sg_input_value(plan, node, SG_WHEN) || value == rows)
        return false;
    return (rows != SG_NONE && !sg_gate_implies(plan, gate, node->rows_gate)) ||
           (!sg_needs_held_back_values(&node->spec) &&
            !sg_gate_implies(plan, gate, node->when_gate));
}

/* Notes where each value is read. Returns the number of wires. */
static size_t survey_readers(Builder *builder)
{
    const SgPlan *plan = builder->plan;
    for (Whereabouts *value = builder->values; value < builder->values + plan->n_values; value++) {
        value->pinned = SG_NONE;
        for (int device = 0; device < SG_MAX_DEVICES; device++)
            value->buffer[device] = SG_NONE;
    }
    size_t wires = 0;
    for (const SgPlanNode *node = plan->nodes; node < plan->nodes + plan->n_nodes; node++) {
        for (int i = 0; i < SG_MAX_WIRES; i++) {
            const int index = sg_input_value(plan, node, i);
            if (index == SG_NONE || node->absorbed)
                continue;
            Whereabouts *value = &builder->values[index];
            const int device = sg_input_device(node, i);
            value->read_outside |= 1U << device;
            value->is_pulled |= node->spec.bound;
            value->is_due_on_host |= device == SG_HOST && !may_go_without(plan, node, index);
            value->in_memory[device] += device == SG_HOST || !takes_by_value(node, i);
            wires++;
        }
    }
    return wires;
}

static SgStatus build(Builder *builder, SgError *error)
{
    SgPlan *plan = builder->plan;
    /* At worst a wire takes a download, a staging, an upload and a hand-over, each after a wait.
     * A table that nothing reads may still take a download, a batch two waits, and a node two
     * tests.
     */
    const size_t most = 5 * (size_t)plan->n_nodes + (size_t)plan->n_values + SG_MAX_DEVICES;
    const size_t transfers = 4 * survey_readers(builder) + (size_t)plan->n_values;
    plan->steps = malloc((most + 3 * transfers) * sizeof(*plan->steps));
    plan->buffers = malloc((most + transfers) * sizeof(*plan->buffers));
    builder->written_at = malloc((most + transfers) * sizeof(*builder->written_at));
    if (!plan->steps || !plan->buffers || !builder->written_at)
        return sg_out_of_memory(error);

    for (int device = 0; device < SG_MAX_DEVICES; device++)
        builder->last_wait[device] = builder->last_work[device] = builder->unchecked[device] =
            SG_NONE;
    for (int i = 0; i < plan->n_nodes; i++)
        if (!plan->nodes[i].absorbed)
            add_node_step(builder, i);
    for (int device = SG_HOST + 1; device < plan->n_devices; device++)
        if (builder->last_work[device] > builder->last_wait[device])
            add_wait(builder, device, "the frame ends");
    assign_turns(builder);
    for (int i = 0; i < plan->n_values; i++) {
        const int buffer = builder->values[i].buffer[SG_HOST];
        if (buffer != SG_NONE && may_overflow(plan, i))
            plan->watches_tables = plan->buffers[buffer].watched = true;
    }
    return SG_OK;
}

SgStatus sg_plan_insert_copies(SgPlan *plan, SgError *error)
{
    Builder builder = { .plan = plan };
    builder.values = calloc((size_t)plan->n_values + 1, sizeof(*builder.values));
    const SgStatus status = builder.values ? build(&builder, error) : sg_out_of_memory(error);
    free(builder.written_at);
    free(builder.values);
    return status;
}
