/* Pairs the members of two sets so that the pairs' gains add up to the most. */
#ifndef SG_TRACKING_ASSIGNMENT_H
#define SG_TRACKING_ASSIGNMENT_H

#include <stdbool.h>

enum {
    SG_UNPAIRED = -1,
    SG_MOST_CHOICES = 300, /* of a left member; the time grows with their cube */
};

/* A member of either set. Only `partner`, an index into the other set, outlasts the call. */
typedef struct SgMember {
    int partner;
    int reached_from;
    bool visited;
    double price, distance;
} SgMember;

/* Two members can be paired only if their gain is above 0. */
typedef double SgGainFunction(const void *context, int left, int right);

/* Gives up, and returns false, at a left member with too many choices. */
bool sg_assign(SgMember *lefts, int n_lefts, SgMember *rights, int n_rights, SgGainFunction *gain,
               const void *context);

#endif
