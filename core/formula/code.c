#include "core/formula/code.h"

#include <stdlib.h>

#include "core/base/shape.h"

enum {
    STORED = SG_MAX_TERMS /* as a last use, it comes after every instruction */
};

/* How often each term is read by those that the outputs need. */
static void count_readers(const SgFormula *formula, uint16_t *readers)
{
    for (int port = 0; port < SG_FORMULA_PORTS; port++)
        for (int channel = 0; channel < SG_MAX_CHANNELS; channel++)
            readers[formula->stored[port][channel]]++;
    for (SgTerm term = formula->n_terms - 1; term > 0; term--)
        for (int i = 0; i < 3 && readers[term]; i++)
            readers[formula->terms[term].of[i]]++;
    readers[0] = 0;
}

static void append(SgCode *code, const SgFormula *formula, SgTerm term, uint16_t *moved)
{
    SgTermInfo *info = &code->instructions[code->count].term;
    *info = formula->terms[term];
    for (int i = 0; i < 3; i++)
        info->of[i] = moved[info->of[i]];
    moved[term] = (uint16_t)code->count++;
}

/* A sample with several readers goes to memory anyway. If the channels of a pixel do so together,
 * they do not push what is worked out from them out of the CPU's registers. */
static void append_shared_channels(SgCode *code, const SgFormula *formula, SgTerm sample,
                                   const uint16_t *readers, uint16_t *moved)
{
    SgTermInfo sibling = formula->terms[sample];
    for (sibling.channel = 0; sibling.channel < SG_MAX_CHANNELS; sibling.channel++) {
        const SgTerm term = sg_formula_find(formula, &sibling);
        if (term != sample && readers[term] > 1 && !moved[term])
            append(code, formula, term, moved);
    }
}

/* Lists the terms that the outputs need, and notes in `moved` where each has gone. */
static void list_needed(SgCode *code, const SgFormula *formula, const uint16_t *readers,
                        uint16_t *moved)
{
    code->count = 1;
    for (int varies = 0; varies < 2; varies++) {
        code->first_varying = code->count;
        for (SgTerm term = 1; term < formula->n_terms; term++) {
            if (!readers[term] || moved[term] || formula->terms[term].varies != varies)
                continue;
            if (formula->terms[term].operation == SG_OP_SAMPLE)
                append_shared_channels(code, formula, term, readers, moved);
            append(code, formula, term, moved);
        }
    }
}

static void list_ports(SgCode *code, const SgFormula *formula, const uint16_t *moved)
{
    for (int port = 0; port < SG_FORMULA_PORTS; port++) {
        const SgShape *out = &formula->out[port];
        code->in[port] = formula->sampled >> port & 1 ? formula->in[port].format : SG_FORMAT_NONE;
        code->out[port] = out->format;
        if (!out->format)
            continue;
        code->width = out->width;
        code->height = out->height;
        const SgFormatInfo *format = sg_format_info(out->format);
        for (int channel = 0; channel < format->n_channels; channel++)
            code->stored[port][format->channels[channel].offset] =
                moved[formula->stored[port][channel]];
    }
}

/* The operand that can stay in the registers. The CPU works out a remainder in memory. */
static int held_operand(const SgCode *code, int at)
{
    const SgTermInfo *term = &code->instructions[at].term;
    if (at <= code->first_varying || term->operation == SG_OP_LEFT_OVER)
        return SG_NOT_HELD;
    int held = 0;
    while (held < SG_NOT_HELD && term->of[held] != at - 1)
        held++;
    return held;
}

/* When each result is last read from its cells, which stays 0 if it never is. */
static void find_last_uses(const SgCode *code, uint16_t *last_use)
{
    for (int at = 1; at < code->count; at++)
        for (int i = 0; i < 3; i++)
            if (i != held_operand(code, at))
                last_use[code->instructions[at].term.of[i]] = (uint16_t)at;
    for (int port = 0; port < SG_FORMULA_PORTS; port++)
        for (int i = 0; i < SG_MAX_CHANNELS; i++)
            last_use[code->stored[port][i]] = STORED;
}

static int case_of(const SgCode *code, int at)
{
    const SgInstruction *all = code->instructions;
    const SgTermInfo *term = &all[at].term, *third = &all[term->of[2]].term;
    /* This is how every truth becomes a number. */
    const bool masks =
        term->operation == SG_OP_SELECT && third->operation == SG_OP_CONSTANT && !third->bits;
    return SG_CASE(masks ? SG_OP_AND : term->operation, all[term->of[0]].term.type == SG_TERM_FLOAT,
                   held_operand(code, at));
}

/* Leads each of the instructions [first, end) to the next, and returns the case of the first. */
static int chain_cases(SgCode *code, const uint16_t *last_use, int first, int end)
{
    int following = SG_CASE_END;
    for (int at = end - 1; at >= first; at--) {
        SgInstruction *instruction = &code->instructions[at];
        instruction->next_case = (uint16_t)(last_use[at] ? SG_CASE_KEEP : following);
        instruction->case_after_keeping = (uint16_t)following;
        following = case_of(code, at);
    }
    return following;
}

static void choose_fetchers(SgCode *code)
{
    SgInstruction *lowest[SG_FORMULA_PORTS][SG_MAX_CHANNELS] = { 0 };
    for (int at = code->first_varying; at < code->count; at++) {
        const SgTermInfo *term = &code->instructions[at].term;
        if (term->operation != SG_OP_SAMPLE)
            continue;
        const int plane = sg_format_info(code->in[term->input])->channels[term->channel].plane;
        SgInstruction **fetcher = &lowest[term->input][plane];
        if (*fetcher && (*fetcher)->term.dy >= term->dy)
            continue;
        if (*fetcher)
            (*fetcher)->fetches_ahead = false;
        *fetcher = &code->instructions[at];
        (*fetcher)->fetches_ahead = true;
    }
}

static uint32_t add_cells(SgCode *code, int count)
{
    code->n_cells += count;
    return (uint32_t)(code->n_cells - count);
}

/* The strip that was given up last is taken first, as it is the likeliest to be in the cache. */
static void assign_cells(SgCode *code, uint16_t *last_use, uint16_t *ended)
{
    SgInstruction *all = code->instructions;
    for (int at = 1, n_ended = 0; at < code->count; at++) {
        SgInstruction *instruction = &all[at];
        if (last_use[at])
            instruction->cell = n_ended ? all[ended[--n_ended]].cell : add_cells(code, SG_STRIP);
        for (int i = 0; i < 3; i++) {
            const int operand = instruction->term.of[i];
            instruction->from[i] = all[operand].cell;
            if (operand >= code->first_varying && last_use[operand] == at) {
                ended[n_ended++] = (uint16_t)operand;
                last_use[operand] = 0;
            }
        }
        if (instruction->term.operation == SG_OP_SAMPLE)
            instruction->from[0] = add_cells(code, SG_LINE_CELLS);
    }
}

SgCode *sg_code_create(const SgFormula *formula, size_t *bytes)
{
    const size_t count = (size_t)formula->n_terms;
    SgCode *code = calloc(1, sizeof(*code) + count * sizeof(SgInstruction));
    uint16_t *lists = code ? calloc(4 * count, sizeof(*lists)) : NULL;
    if (!lists) {
        free(code);
        return NULL;
    }
    uint16_t *readers = lists, *moved = lists + count, *last_use = lists + 2 * count;
    count_readers(formula, readers);
    list_needed(code, formula, readers, moved);
    list_ports(code, formula, moved);
    find_last_uses(code, last_use);
    code->first_cases[0] = chain_cases(code, last_use, 1, code->first_varying);
    code->first_cases[1] = chain_cases(code, last_use, code->first_varying, code->count);
    choose_fetchers(code);
    assign_cells(code, last_use, lists + 3 * count);
    free(lists);
    *bytes = sizeof(*code) + (size_t)code->count * sizeof(SgInstruction);
    return code;
}

void sg_operands_init(SgOperands *operands, const SgJob *job)
{
    const SgCode *code = job->params;
    *operands = (SgOperands){ .code = code, .job = job };
    memcpy((void *)operands->in, (const void *)job->in, sizeof(job->in));
    memcpy((void *)operands->out, (const void *)job->out, sizeof(job->out));
    if (!code->out[SG_HISTORY])
        return;
    const SgShape shape = { .format = code->out[SG_HISTORY],
                            .width = code->width,
                            .height = code->height };
    sg_view_lay_out(&operands->history, &shape, job->device, job->kept);
    operands->in[SG_HISTORY] = operands->out[SG_HISTORY] = &operands->history;
}

bool sg_term_is_argument(const SgTermInfo *term)
{
    return term->operation == SG_OP_NUMBER || term->operation == SG_OP_READING ||
           (term->operation >= SG_OP_FRAME && term->operation <= SG_OP_FIRST);
}

float sg_argument_value(const SgTermInfo *term, const SgJob *job)
{
    float number;
    switch (term->operation) {
    case SG_OP_FRAME:
        return (float)job->frame;
    case SG_OP_TIME:
        return job->has_time ? (float)job->time : 0;
    case SG_OP_FIRST:
        return job->kept_is_new;
    case SG_OP_READING:
        return (float)sg_view_read(job->in[term->input], (SgReading)term->channel, term->dx,
                                   (int)term->bits);
    default:
        memcpy(&number, &term->bits, sizeof(number));
        return number;
    }
}
