#include "nodes/messages/destination.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <strings.h>
#include <zlib.h>

#include "nodes/messages/transport.h"

static const SgTransport *const transports[] = { &sg_transport_mqtt, &sg_transport_http };

static bool choose_transport(SgDestination *destination)
{
    const char *url = destination->params->url;
    const size_t length = strcspn(url, ":");
    for (int i = 0; i < SG_COUNT(transports); i++) {
        for (int secure = 0; secure < 2; secure++) {
            const SgScheme scheme = transports[i]->schemes[secure];
            if (strlen(scheme.name) != length || strncasecmp(url, scheme.name, length) != 0)
                continue;
            destination->transport = transports[i];
            destination->is_secure = secure;
            destination->port = scheme.port;
            return true;
        }
    }
    return false;
}

/* A part that the URL lacks stays NULL. */
static CURLUcode read_part(CURLU *url, CURLUPart part, CURLUcode absent, char **text)
{
    const CURLUcode code = curl_url_get(url, part, text, CURLU_URLDECODE);
    return code == absent ? CURLUE_OK : code;
}

static CURLUcode read_parts(SgDestination *destination, CURLU *url)
{
    char *port = NULL;
    CURLUcode code = curl_url_set(url, CURLUPART_URL, destination->params->url,
                                  CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS);
    code = code ? code : curl_url_get(url, CURLUPART_HOST, &destination->host, 0);
    code = code ? code : read_part(url, CURLUPART_PORT, CURLUE_NO_PORT, &port);
    code = code ? code : read_part(url, CURLUPART_USER, CURLUE_NO_USER, &destination->user);
    code = code ? code
                : read_part(url, CURLUPART_PASSWORD, CURLUE_NO_PASSWORD, &destination->password);
    code = code ? code : read_part(url, CURLUPART_PATH, CURLUE_OK, &destination->path);
    destination->port = port ? (int)strtol(port, NULL, 10) : destination->port;
    curl_free(port);
    return code;
}

static const char *scheme_of(const SgDestination *destination)
{
    return destination->transport->schemes[destination->is_secure].name;
}

SgStatus sg_destination_parse(SgDestination *destination, const SgOutboxParams *params,
                              SgError *error)
{
    *destination = (SgDestination){ .params = params };
    if (!choose_transport(destination))
        return sg_error_set(error, SG_ERROR_GRAPH, "nothing sends to such a URL");
    /* libcurl would pass over a third slash, and take the topic for the host. */
    if (strstr(params->url, "://")[3] == '/')
        return sg_error_set(error, SG_ERROR_GRAPH, "the URL names no host");
    CURLU *url = curl_url();
    const CURLUcode code = url ? read_parts(destination, url) : CURLUE_OUT_OF_MEMORY;
    curl_url_cleanup(url);
    if (code == CURLUE_OUT_OF_MEMORY)
        return sg_lacks_memory(error);
    if (code)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "the URL cannot be read (%s); write spaces, and the signs in a "
                            "password, as %%20, %%2F and so on",
                            curl_url_strerror(code));
    SG_TRY(destination->transport->check(destination, error));
    if (*params->certificate && !destination->is_secure)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "certificate is given, but %s is not encrypted; use %s",
                            scheme_of(destination), destination->transport->schemes[1].name);
    char *host = destination->host;
    snprintf(destination->label, sizeof(destination->label), "%s://%s:%d%s", scheme_of(destination),
             host, destination->port,
             destination->transport->path_is_secret ? "" : destination->path);
    if (*host == '[') {
        const size_t length = strlen(host) - 2;
        memmove(host, host + 1, length);
        host[length] = '\0';
    }
    return SG_OK;
}

void sg_destination_release(SgDestination *destination)
{
    curl_free(destination->host);
    curl_free(destination->user);
    curl_free(destination->password);
    curl_free(destination->path);
}

uint32_t sg_destination_hash(const SgDestination *destination)
{
    char server[400];
    snprintf(server, sizeof(server), "%s://%s:%d", scheme_of(destination), destination->host,
             destination->port);
    const uLong start = crc32_z(0, (const Bytef *)server, strlen(server));
    return (uint32_t)crc32_z(start, (const Bytef *)destination->path, strlen(destination->path));
}
