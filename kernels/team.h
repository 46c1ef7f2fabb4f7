/* Lets the host and CUDA share a function. On CUDA a team is a block of whole warps, and on the
 * host it is one thread. Every member of a team has to make the same calls. */
#ifndef SG_KERNELS_TEAM_H
#define SG_KERNELS_TEAM_H

#include "kernels/kernel.h"

typedef enum TeamOp {
    TEAM_SUM,
    TEAM_MAX,
    TEAM_OR,
} TeamOp;

/* The members of a warp that have the same key. On the host, a warp is one member. */
typedef struct Party {
    int key;
    bool is_in, leads;
} Party;

#ifndef __CUDACC__

#define TEAMWORK static inline
/* For a long function with several callers, of which one copy is enough. */
#if __has_attribute(noclone)
#define TEAMWORK_APART static __attribute__((noinline, noclone, unused))
#else
#define TEAMWORK_APART static __attribute__((noinline, unused))
#endif
#define TEAM_RANK 0
#define TEAM_SIZE 1

/* After this, each member sees what the others have written. */
static inline void team_wait(void)
{
}

/* Gives every member the terms of all, combined one by one. */
#define TEAM_COMBINE(terms, op) ((void)(terms), (void)(op))

/* The same within each warp. */
#define WARP_COMBINE(terms, op) TEAM_COMBINE(terms, op)

/* Gives the warp its parties in turn, until no member has a key left. That is one from 0 up. */
static inline bool next_party(Party *party, int *key)
{
    *party = (Party){ *key, true, true };
    *key = -1;
    return party->key >= 0;
}

/* Numbers the members that ask, in order and from *count on, and adds them to *count. */
static inline int team_number(bool asks, int *count)
{
    *count += asks;
    return *count - asks;
}

/* These may be called by some members alone, and by several for one number. Each returns what that
 * was before. */
static inline int team_read(const int *number)
{
    return *number;
}

static inline int team_add(int *number, int more)
{
    return (*number += more) - more;
}

static inline uint64_t team_add_long(uint64_t *number, uint64_t more)
{
    return (*number += more) - more;
}

static inline int team_lower(int *number, int to)
{
    const int before = *number;
    *number = sg_min(before, to);
    return before;
}

static inline int team_raise(int *number, int to)
{
    const int before = *number;
    *number = sg_max(before, to);
    return before;
}

#else

#include "kernels/cuda.cuh"

#define TEAMWORK static __device__ __forceinline__
#define TEAMWORK_APART static __device__ __noinline__
#define TEAM_RANK int(threadIdx.x)
#define TEAM_SIZE int(blockDim.x)
#define TEAM_COMBINE(terms, op) team_combine<op>(terms)
#define WARP_COMBINE(terms, op) warp_combine<op>(terms)
#define team_read(number) (*static_cast<const volatile int *>(number))
#define team_add atomicAdd
#define team_add_long(number, more) atomicAdd(reinterpret_cast<unsigned long long *>(number), more)
#define team_lower atomicMin
#define team_raise atomicMax

constexpr int MOST_TEAM_WARPS = 12;

TEAMWORK void team_wait()
{
    __syncthreads();
}

template <TeamOp OP, typename Term> TEAMWORK Term combine(Term a, Term b)
{
    return OP == TEAM_SUM ? a + b : OP == TEAM_OR ? a | b : a > b ? a : b;
}

template <TeamOp OP, typename Term, int COUNT> TEAMWORK void warp_combine(Term (&terms)[COUNT])
{
#pragma unroll 1
    for (int distance = 16; distance; distance /= 2) {
#pragma unroll
        for (Term &term : terms)
            term = combine<OP>(term, __shfl_xor_sync(ALL_LANES, term, distance));
    }
}

TEAMWORK bool next_party(Party *party, int *key)
{
    const int leader = __ffs(__ballot_sync(ALL_LANES, *key >= 0)) - 1;
    if (leader < 0)
        return false;
    party->key = __shfl_sync(ALL_LANES, *key, leader);
    party->is_in = *key == party->key;
    party->leads = TEAM_RANK % 32 == leader;
    *key = party->is_in ? -1 : *key;
    return true;
}

template <TeamOp OP, typename Term, int COUNT> TEAMWORK void team_combine(Term (&terms)[COUNT])
{
    __shared__ Term of_warps[MOST_TEAM_WARPS][COUNT], totals[COUNT];
    warp_combine<OP>(terms);
    if (TEAM_SIZE == 32)
        return;
    if (TEAM_RANK % 32 == 0) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            of_warps[TEAM_RANK / 32][i] = terms[i];
    }
    __syncthreads();
    if (TEAM_RANK < COUNT) {
        Term total = of_warps[0][TEAM_RANK];
#pragma unroll 1
        for (int warp = 1; warp < TEAM_SIZE / 32; warp++)
            total = combine<OP>(total, of_warps[warp][TEAM_RANK]);
        totals[TEAM_RANK] = total;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        terms[i] = totals[i];
}

TEAMWORK int team_number(bool asks, int *count)
{
    __shared__ int of_warps[MOST_TEAM_WARPS];
    const unsigned lanes = __ballot_sync(ALL_LANES, asks);
    if (TEAM_RANK % 32 == 0)
        of_warps[TEAM_RANK / 32] = __popc(lanes);
    __syncthreads();
    int number = *count + __popc(lanes & ((1u << TEAM_RANK % 32) - 1));
#pragma unroll 1
    for (int warp = 0; warp < TEAM_SIZE / 32; warp++) {
        number += warp < TEAM_RANK / 32 ? of_warps[warp] : 0;
        *count += of_warps[warp];
    }
    __syncthreads();
    return number;
}

#endif

/* Shares out `count` items. In the second form all members take as many turns, as team_number()
 * needs, so `i` may pass the count. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is declared. */
#define TEAM_FOR(i, count) for (int i = TEAM_RANK; (i) < (count); (i) += TEAM_SIZE)
#define TEAM_FOR_IN_STEP(i, count) \
    for (int i = TEAM_RANK; (i)-TEAM_RANK < (count); (i) += TEAM_SIZE)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
