/* Preloaded in place of the name service. "stuck.test" never gets an answer, "site.test" is
 * 127.0.0.1, "twin.test" is 127.0.0.2 and then that, and no other name exists. */
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

int getaddrinfo(const char *host, const char *port, const struct addrinfo *wish,
                struct addrinfo **list)
{
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    while (!strcmp(host, "stuck.test"))
        pause();
    if (!strcmp(host, "twin.test"))
        return real("127.0.0.2", port, wish, list) ||
               real("127.0.0.1", port, wish, &(*list)->ai_next);
    if (!strcmp(host, "site.test"))
        return real("127.0.0.1", port, wish, list);
    return strncmp(host, "127.", 4) ? EAI_NONAME : real(host, port, wish, list);
}
