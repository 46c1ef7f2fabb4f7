/* A POST for each message, one at a time, with libcurl. */
#include <curl/curl.h>
#include <strings.h>

#include "nodes/messages/transport.h"

typedef struct Http {
    CURLM *multi;
    CURL *request;
    struct curl_slist *addresses, *headers;
    bool is_posting;
} Http;

static const char NAME_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                      "0123456789!#$%&'*+-.^_`|~";

static bool has_name(const char *line, const char *name)
{
    return !strncasecmp(line, name, strlen(name)) && line[strlen(name)] == ':';
}

/* A line may hold a key, so it is named only by its place. */
static SgStatus check_header(const char *line, int place, SgError *error)
{
    for (const char *c = line; *c; c++)
        if (((uint8_t)*c < ' ' && *c != '\t') || *c == 0x7f)
            return sg_error_set(error, SG_ERROR_GRAPH,
                                "header %d has a line break or another control character", place);
    const char *colon = line + strspn(line, NAME_CHARACTERS);
    if (colon == line || *colon != ':' || !colon[1 + strspn(colon + 1, " \t")])
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "header %d needs a name, a colon and a value, all in one string",
                            place);
    if (has_name(line, "Content-Length") || has_name(line, "Transfer-Encoding"))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "header %d would set the length, which is each message's own", place);
    return SG_OK;
}

static SgStatus check(const SgDestination *destination, SgError *error)
{
    const SgOutboxParams *params = destination->params;
    if (params->retain)
        return sg_error_set(error, SG_ERROR_GRAPH, "retain is for MQTT, and this URL is HTTP");
    for (int i = 0; i < params->header.count; i++)
        SG_TRY(check_header(params->header.items[i], i + 1, error));
    return SG_OK;
}

static void start_library(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static bool append(struct curl_slist **list, const char *line)
{
    struct curl_slist *longer = curl_slist_append(*list, line);
    *list = longer ? longer : *list;
    return longer;
}

/* With these, libcurl makes no lookup of its own, which it would wait for at the end. */
static bool list_addresses(const SgLink *link, struct curl_slist **list)
{
    char line[1024];
    snprintf(line, sizeof(line), "*:%d", link->destination->port);
    for (int i = 0; i < link->addresses.count; i++) {
        const char *address = link->addresses.text[i];
        const size_t used = strlen(line);
        snprintf(line + used, sizeof(line) - used, strchr(address, ':') ? "%c[%s]" : "%c%s",
                 i ? ',' : ':', address);
    }
    return sg_host_is_numeric(link->destination->host) || append(list, line);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl sets the type. */
static size_t discard(char *bytes, size_t size, size_t count, void *opaque)
{
    (void)bytes, (void)opaque;
    return size * count;
}

static CURLcode apply_trust(CURL *request, void *context, void *trust)
{
    (void)request;
    return sg_trust_apply(trust, context) ? CURLE_OK : CURLE_OUT_OF_MEMORY;
}

/* The trust checks the host's name too, and has the system's certificates. */
static bool set_trust(CURL *request, SgTrust *trust)
{
    return !curl_easy_setopt(request, CURLOPT_SSL_CTX_FUNCTION, apply_trust) &&
           !curl_easy_setopt(request, CURLOPT_SSL_CTX_DATA, trust) &&
           !curl_easy_setopt(request, CURLOPT_SSL_VERIFYHOST, 0L) &&
           !curl_easy_setopt(request, CURLOPT_CAINFO, NULL) &&
           !curl_easy_setopt(request, CURLOPT_CAPATH, NULL);
}

/* A proxy that the environment names for downloads must not get a site's pictures and keys. */
static bool set_options(const SgLink *link, const Http *http)
{
    CURL *request = http->request;
    return !curl_easy_setopt(request, CURLOPT_URL, link->destination->params->url) &&
           !curl_easy_setopt(request, CURLOPT_RESOLVE, http->addresses) &&
           !curl_easy_setopt(request, CURLOPT_PROXY, "") &&
           !curl_easy_setopt(request, CURLOPT_FOLLOWLOCATION, 0L) &&
           !curl_easy_setopt(request, CURLOPT_NOSIGNAL, 1L) &&
           !curl_easy_setopt(request, CURLOPT_USERAGENT, "streamgraph/" SG_VERSION) &&
           !curl_easy_setopt(request, CURLOPT_WRITEFUNCTION, discard) &&
           !curl_easy_setopt(request, CURLOPT_CONNECTTIMEOUT, (long)SG_CONNECT_SECONDS) &&
           !curl_easy_setopt(request, CURLOPT_LOW_SPEED_LIMIT, 1L) &&
           !curl_easy_setopt(request, CURLOPT_LOW_SPEED_TIME, (long)SG_ANSWER_SECONDS) &&
           !curl_easy_setopt(request, CURLOPT_TIMEOUT, 10L * SG_ANSWER_SECONDS);
}

static void connect_http(SgLink *link)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    Http *http = link->state;
    http->multi = curl_multi_init();
    http->request = curl_easy_init();
    if (!http->multi || !http->request || !list_addresses(link, &http->addresses) ||
        !set_options(link, http))
        sg_link_fail(link, SG_FAULT_UNREACHABLE, "out of memory");
    else if (link->destination->is_secure && !set_trust(http->request, link->trust))
        sg_link_fail(link, SG_FAULT_DENIED, "HTTPS needs a libcurl that is built with OpenSSL");
    link->is_ready = !link->fault;
}

static bool list_headers(struct curl_slist **list, SgStrings given, SgMessageKind kind)
{
    /* Otherwise libcurl would first ask whether a large message is welcome. */
    bool listed = append(list, "Expect:"), has_type = false;
    for (int i = 0; i < given.count; i++) {
        listed = listed && append(list, given.items[i]);
        has_type |= has_name(given.items[i], "Content-Type");
    }
    const char *type =
        kind == SG_MESSAGE_JPEG ? "Content-Type: image/jpeg" : "Content-Type: application/json";
    return listed && (has_type || append(list, type));
}

static void post(SgLink *link, const SgMessage *message)
{
    Http *http = link->state;
    CURL *request = http->request;
    curl_slist_free_all(http->headers);
    http->headers = NULL;
    http->is_posting =
        list_headers(&http->headers, link->destination->params->header, message->kind) &&
        !curl_easy_setopt(request, CURLOPT_HTTPHEADER, http->headers) &&
        !curl_easy_setopt(request, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)message->size) &&
        !curl_easy_setopt(request, CURLOPT_COPYPOSTFIELDS, message->bytes) &&
        !curl_multi_add_handle(http->multi, request);
    if (!http->is_posting)
        sg_link_fail(link, SG_FAULT_UNREACHABLE, "out of memory");
}

static void judge_answer(SgLink *link, long code)
{
    if (code < 300)
        link->delivered++;
    else if (code < 400)
        sg_link_fail(link, SG_FAULT_DENIED,
                     "it redirects (HTTP %ld), which is not followed; give the final address",
                     code);
    else if (code == 401 || code == 403 || code == 407)
        sg_link_fail(link, SG_FAULT_DENIED, "it refuses the password or key (HTTP %ld)", code);
    else if (code == 404 || code == 405 || code == 410 || code == 414 || code == 421 ||
             code == 426 || code == 431)
        sg_link_fail(link, SG_FAULT_DENIED,
                     "it takes no messages at that address (HTTP %ld); check the URL", code);
    else
        sg_link_fail(link,
                     code == 408 || code == 425 || code == 429 || code >= 500 ? SG_FAULT_BUSY
                                                                              : SG_FAULT_REFUSED,
                     "it answers HTTP %ld", code);
}

/* An answer counts even if the connection then broke, as it may after a 413. */
static void end_request(SgLink *link, CURLcode result)
{
    Http *http = link->state;
    long code = 0, system_error = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(http->request, CURLINFO_RESPONSE_CODE, &code);
    curl_easy_getinfo(http->request, CURLINFO_RETRY_AFTER, &retry_after);
    curl_easy_getinfo(http->request, CURLINFO_OS_ERRNO, &system_error);
    curl_multi_remove_handle(http->multi, http->request);
    http->is_posting = false;
    link->retry_after = (double)retry_after;
    sg_link_check_trust(link);
    if (code >= 200)
        judge_answer(link, code);
    else
        sg_link_fail(link, SG_FAULT_UNREACHABLE, "%s",
                     result == CURLE_COULDNT_CONNECT && system_error ? strerror((int)system_error)
                                                                     : curl_easy_strerror(result));
}

static void wait_http(SgLink *link, int timeout_ms)
{
    const Http *http = link->state;
    struct curl_waitfd wake = { .fd = link->wake, .events = CURL_WAIT_POLLIN };
    int count;
    CURLMcode code = curl_multi_wait(http->multi, &wake, 1, timeout_ms, NULL);
    code = code ? code : curl_multi_perform(http->multi, &count);
    const CURLMsg *news = curl_multi_info_read(http->multi, &count);
    if (news && news->msg == CURLMSG_DONE)
        end_request(link, news->data.result);
    else if (code)
        sg_link_fail(link, SG_FAULT_UNREACHABLE, "%s", curl_multi_strerror(code));
}

static void hang_up(SgLink *link)
{
    Http *http = link->state;
    if (http->is_posting)
        curl_multi_remove_handle(http->multi, http->request);
    curl_easy_cleanup(http->request);
    curl_multi_cleanup(http->multi);
    curl_slist_free_all(http->addresses);
    curl_slist_free_all(http->headers);
    *http = (Http){ 0 };
}

const SgTransport sg_transport_http = {
    .schemes = { { "http", 80 }, { "https", 443 } },
    .path_is_secret = true,
    .most_in_flight = 1,
    .lifetime = 300,
    .state_size = sizeof(Http),
    .check = check,
    .connect = connect_http,
    .send = post,
    .wait = wait_http,
    .hang_up = hang_up,
    .leave = hang_up,
};
