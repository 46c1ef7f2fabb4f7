#include "nodes/messages/lookup.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "nodes/messages/common.h"

struct SgLookup {
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock; /* for the next three */
    int wake;
    bool is_done, is_abandoned;
    SgAddresses found;
    char host[];
};

bool sg_host_is_numeric(const char *host)
{
    struct in_addr unused;
    return strchr(host, ':') || inet_pton(AF_INET, host, &unused) == 1;
}

static void destroy(SgLookup *lookup)
{
    pthread_mutex_destroy(&lookup->lock);
    free(lookup);
}

static void find_addresses(const char *host, SgAddresses *found)
{
    const struct addrinfo wish = { .ai_socktype = SOCK_STREAM };
    struct addrinfo *list = NULL;
    const int code = getaddrinfo(host, NULL, &wish, &list);
    found->failure = gai_strerror(code ? code : EAI_NONAME);
    if (code)
        return;
    for (const struct addrinfo *each = list; each && found->count < SG_MOST_ADDRESSES;
         each = each->ai_next)
        found->count += !getnameinfo(each->ai_addr, each->ai_addrlen, found->text[found->count],
                                     sizeof(*found->text), NULL, 0, NI_NUMERICHOST);
    freeaddrinfo(list);
}

static void *look_up(void *argument)
{
    SgLookup *lookup = argument;
    find_addresses(lookup->host, &lookup->found);
    pthread_mutex_lock(&lookup->lock);
    const bool is_abandoned = lookup->is_abandoned;
    lookup->is_done = true;
    if (!is_abandoned)
        eventfd_write(lookup->wake, 1);
    pthread_mutex_unlock(&lookup->lock);
    if (is_abandoned)
        destroy(lookup);
    return NULL;
}

SgLookup *sg_lookup_begin(const char *host, int wake)
{
    const size_t bytes = strlen(host) + 1;
    SgLookup *lookup = calloc(1, sizeof(*lookup) + bytes);
    if (!lookup)
        return NULL;
    memcpy(lookup->host, host, bytes);
    pthread_mutex_init(&lookup->lock, NULL);
    lookup->wake = wake;
    lookup->has_thread = !sg_host_is_numeric(host);
    if (!lookup->has_thread) {
        find_addresses(host, &lookup->found);
        lookup->is_done = true;
    } else if (!sg_start_deaf_thread(&lookup->thread, look_up, lookup)) {
        destroy(lookup);
        return NULL;
    }
    return lookup;
}

bool sg_lookup_read(SgLookup *lookup, SgAddresses *addresses)
{
    pthread_mutex_lock(&lookup->lock);
    const bool is_done = lookup->is_done;
    pthread_mutex_unlock(&lookup->lock);
    if (is_done)
        *addresses = lookup->found;
    return is_done;
}

void sg_lookup_end(SgLookup **pointer)
{
    SgLookup *lookup = *pointer;
    *pointer = NULL;
    if (!lookup)
        return;
    const pthread_t thread = lookup->thread;
    pthread_mutex_lock(&lookup->lock);
    const bool is_done = lookup->is_done;
    lookup->is_abandoned = true;
    pthread_mutex_unlock(&lookup->lock);
    if (!is_done) {
        pthread_detach(thread);
        return;
    }
    if (lookup->has_thread)
        pthread_join(thread, NULL);
    destroy(lookup);
}
