/* Publishing at QoS 1 with libmosquitto. Each connection has a new client, so that the library
 * never sends anything again by itself. MQTT 5 comes first: in 3.1.1 a broker acknowledges even
 * what it does not allow. */
#include <fcntl.h>
#include <inttypes.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "nodes/messages/transport.h"
#include "nodes/support/now.h"

enum {
    KEEPALIVE_SECONDS = 30,
    MOST_TOPIC_BYTES = 1024,
    GOODBYE_MS = 200,
    OLD_UNSUPPORTED_VERSION = 1, /* in a CONNACK of 3.1.1 */
    OLD_BAD_PASSWORD = 4,
    OLD_NOT_AUTHORIZED = 5,
    UNANSWERED = -1,
};

static const char ONLINE[] = "online", OFFLINE[] = "offline";

typedef struct Publication {
    int id, answer;
} Publication;

typedef struct Connection {
    struct mosquitto *client;
    bool is_accepted;
    bool
        has_worked; /* the broker has taken the status, so a later break may be a message's doing */
    int status_id;  /* of a status that the broker has not acknowledged, or 0 */
    Publication flying[SG_MOST_IN_FLIGHT];
    int n_flying;
    double heard_at;
} Connection;

typedef struct Mqtt {
    Connection connection;
    char client_id[24], status_topic[MOST_TOPIC_BYTES + sizeof("/status")];
    SSL_CTX *tls;
    int address; /* the one to try */
    bool speaks_old_version, wants_another_try;
    double repeat_online_at; /* or 0 */
} Mqtt;

static const char *topic_of(const SgDestination *destination)
{
    return destination->path + 1;
}

static SgStatus check(const SgDestination *destination, SgError *error)
{
    const char *topic = topic_of(destination), *url = destination->params->url;
    const char *path = strchr(strstr(url, "://") + 3, '/');
    if (destination->params->header.count)
        return sg_error_set(error, SG_ERROR_GRAPH, "header is for HTTP, and this URL is MQTT");
    if (strpbrk(topic, "+#") || strchr(url, '#'))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "the topic has + or #, which are only for subscribing");
    /* What comes before such an @ is more likely the rest of a password. */
    if (strchr(url, '?') || (path && strchr(path, '@')))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "in a topic or a password, write ? as %%3F and the at sign as %%40; in "
                            "a password, write / as %%2F");
    if (!*topic)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "the URL needs a topic after its host, such as /site/gate/crossings");
    if (*topic == '$' || strlen(topic) > MOST_TOPIC_BYTES ||
        mosquitto_validate_utf8(topic, (int)strlen(topic)))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "a topic is UTF-8 of up to %d bytes, and does not start with $",
                            MOST_TOPIC_BYTES);
    return SG_OK;
}

static void lose(SgLink *link, const char *reason)
{
    sg_link_check_trust(link);
    sg_link_fail(link,
                 ((Mqtt *)link->state)->connection.has_worked ? SG_FAULT_CUT_OFF
                                                              : SG_FAULT_UNREACHABLE,
                 "%s", reason);
}

static void check_result(SgLink *link, int result)
{
    if (result == MOSQ_ERR_CONN_LOST || result == MOSQ_ERR_NO_CONN)
        lose(link, "the connection was closed");
    else if (result == MOSQ_ERR_TLS)
        lose(link, "TLS has failed; check the scheme and the port");
    else if (result)
        lose(link, mosquitto_strerror(result));
}

static void publish_status(SgLink *link, const char *status)
{
    Mqtt *mqtt = link->state;
    check_result(link, mosquitto_publish(mqtt->connection.client, &mqtt->connection.status_id,
                                         mqtt->status_topic, (int)strlen(status), status, 1, true));
}

static void on_connect(struct mosquitto *client, void *opaque, int code)
{
    (void)client;
    SgLink *link = opaque;
    Mqtt *mqtt = link->state;
    const char *reason =
        code < MQTT_RC_UNSPECIFIED ? mosquitto_connack_string(code) : mosquitto_reason_string(code);
    if (!code) {
        mqtt->connection.is_accepted = true;
    } else if (code == MQTT_RC_BAD_USERNAME_OR_PASSWORD || code == MQTT_RC_NOT_AUTHORIZED ||
               code == OLD_BAD_PASSWORD || code == OLD_NOT_AUTHORIZED) {
        sg_link_fail(link, SG_FAULT_DENIED, "%s",
                     link->destination->user ? "it refuses the user or password"
                                             : "it needs a user and password in the URL");
    } else {
        mqtt->wants_another_try =
            !mqtt->speaks_old_version &&
            (code == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION || code == OLD_UNSUPPORTED_VERSION);
        mqtt->speaks_old_version |= mqtt->wants_another_try;
        sg_link_fail(link, SG_FAULT_UNREACHABLE, "it refuses the connection (%s)", reason);
    }
}

static void judge_answer(SgLink *link, int code)
{
    const char *reason = mosquitto_reason_string(code);
    if (code < MQTT_RC_UNSPECIFIED)
        link->delivered++;
    else if (code == MQTT_RC_NOT_AUTHORIZED || code == MQTT_RC_TOPIC_NAME_INVALID)
        sg_link_fail(link, SG_FAULT_DENIED, "it does not let this user publish there (%s)", reason);
    else if (code == MQTT_RC_PACKET_TOO_LARGE || code == MQTT_RC_PAYLOAD_FORMAT_INVALID ||
             code == MQTT_RC_IMPLEMENTATION_SPECIFIC)
        sg_link_fail(link, SG_FAULT_REFUSED, "it answers \"%s\"", reason);
    else
        sg_link_fail(link, SG_FAULT_BUSY, "it answers \"%s\"", reason);
}

static void take_answers_in_order(SgLink *link)
{
    Connection *connection = &((Mqtt *)link->state)->connection;
    Publication *flying = connection->flying;
    while (!link->fault && connection->n_flying && flying->answer != UNANSWERED) {
        judge_answer(link, flying->answer);
        memmove(flying, flying + 1, (size_t)--connection->n_flying * sizeof(*flying));
    }
}

static void on_publish(struct mosquitto *client, void *opaque, int id, int code,
                       const mosquitto_property *properties)
{
    (void)client, (void)properties;
    SgLink *link = opaque;
    Connection *connection = &((Mqtt *)link->state)->connection;
    connection->heard_at = sg_seconds_now();
    if (id == connection->status_id) {
        connection->status_id = 0;
        connection->has_worked = code < MQTT_RC_UNSPECIFIED;
        link->is_ready = true;
    }
    for (int i = 0; i < connection->n_flying; i++)
        if (connection->flying[i].id == id)
            connection->flying[i].answer = code;
    take_answers_in_order(link);
}

/* The library seeds rand() as it starts, and has SIGPIPE ignored for each new client. Both are the
 * program's, and are put back. */
static struct mosquitto *make_client(SgLink *link, const char *id)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool has_started;
    pthread_mutex_lock(&lock);
    if (!has_started) {
        static int32_t scratch[8];
        char *programs = initstate(1, (char *)scratch, sizeof(scratch));
        has_started = !mosquitto_lib_init();
        setstate(programs);
    }
    struct sigaction before;
    sigaction(SIGPIPE, NULL, &before);
    struct mosquitto *client = mosquitto_new(id, true, link);
    sigaction(SIGPIPE, &before, NULL);
    pthread_mutex_unlock(&lock);
    return client;
}

/* The library is given an address, and would name that to a server that has several names. */
static void name_host(const SSL *tls, int event, int result)
{
    (void)result;
    const SgLink *link = SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls));
    char *host = link->destination->host;
    if (event & SSL_CB_HANDSHAKE_START)
        SSL_set_tlsext_host_name(mosquitto_ssl_get(((Mqtt *)link->state)->connection.client),
                                 sg_host_is_numeric(host) ? NULL : host);
}

static bool set_trust(SgLink *link)
{
    Mqtt *mqtt = link->state;
    if (!mqtt->tls && !(mqtt->tls = SSL_CTX_new(TLS_client_method())))
        return false;
    SSL_CTX_set_info_callback(mqtt->tls, name_host);
    return SSL_CTX_set_app_data(mqtt->tls, link) && sg_trust_apply(link->trust, mqtt->tls) &&
           !mosquitto_int_option(mqtt->connection.client, MOSQ_OPT_SSL_CTX_WITH_DEFAULTS, 0) &&
           !mosquitto_void_option(mqtt->connection.client, MOSQ_OPT_SSL_CTX, mqtt->tls);
}

/* The id is random, since boxes are often clones with one name. So a broker does not know that this
 * client follows one that lost its power, and publishes that one's will when its time is up. */
static bool choose_names(SgLink *link)
{
    Mqtt *mqtt = link->state;
    uint64_t chance;
    if (getrandom(&chance, sizeof(chance), 0) != sizeof(chance))
        return false;
    snprintf(mqtt->client_id, sizeof(mqtt->client_id), "sg%016" PRIx64, chance);
    snprintf(mqtt->status_topic, sizeof(mqtt->status_topic), "%s/status",
             topic_of(link->destination));
    mqtt->repeat_online_at = sg_seconds_now() + 2 * KEEPALIVE_SECONDS;
    return true;
}

static void connect_mqtt(SgLink *link)
{
    Mqtt *mqtt = link->state;
    const SgDestination *destination = link->destination;
    struct mosquitto *client =
        *mqtt->client_id || choose_names(link) ? make_client(link, mqtt->client_id) : NULL;
    mqtt->connection = (Connection){ .client = client, .heard_at = sg_seconds_now() };
    if (!client || (destination->is_secure && !set_trust(link))) {
        lose(link, "out of memory");
        return;
    }
    mosquitto_connect_callback_set(client, on_connect);
    mosquitto_publish_v5_callback_set(client, on_publish);
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION,
                         mqtt->speaks_old_version ? MQTT_PROTOCOL_V311 : MQTT_PROTOCOL_V5);
    mqtt->address %= link->addresses.count;
    int result = mosquitto_username_pw_set(client, destination->user, destination->password);
    if (!result)
        result =
            mosquitto_will_set(client, mqtt->status_topic, (int)strlen(OFFLINE), OFFLINE, 1, true);
    if (!result)
        result = mosquitto_connect_async(client, link->addresses.text[mqtt->address],
                                         destination->port, KEEPALIVE_SECONDS);
    check_result(link, result);
    /* A child of the program would keep the connection alive, and the will unsent. */
    if (!result)
        fcntl(mosquitto_socket(client), F_SETFD, FD_CLOEXEC);
}

static void hang_up(SgLink *link)
{
    Mqtt *mqtt = link->state;
    mosquitto_destroy(mqtt->connection.client);
    mqtt->connection = (Connection){ 0 };
}

/* The fault is the sender's to hear of only when no other version or address is left to try. */
static void try_others(SgLink *link)
{
    Mqtt *mqtt = link->state;
    while (link->fault == SG_FAULT_UNREACHABLE &&
           (mqtt->wants_another_try || ++mqtt->address < link->addresses.count)) {
        mqtt->wants_another_try = false;
        link->fault = SG_FAULT_NONE;
        hang_up(link);
        connect_mqtt(link);
    }
}

static void connect_to_any(SgLink *link)
{
    connect_mqtt(link);
    try_others(link);
}

static void publish(SgLink *link, const SgMessage *message)
{
    Connection *connection = &((Mqtt *)link->state)->connection;
    if (!connection->n_flying)
        connection->heard_at = sg_seconds_now();
    Publication *publication = &connection->flying[connection->n_flying++];
    *publication = (Publication){ .answer = UNANSWERED };
    const int result =
        mosquitto_publish(connection->client, &publication->id, topic_of(link->destination),
                          (int)message->size, message->bytes, 1, link->destination->params->retain);
    if (result == MOSQ_ERR_OVERSIZE_PACKET || result == MOSQ_ERR_PAYLOAD_SIZE)
        publication->answer = MQTT_RC_PACKET_TOO_LARGE;
    else
        check_result(link, result);
    take_answers_in_order(link);
}

static void read_packets(SgLink *link, struct mosquitto *client)
{
    const SSL *tls;
    do
        check_result(link, mosquitto_loop_read(client, 1));
    while (!link->fault && (tls = mosquitto_ssl_get(client)) && SSL_pending(tls) > 0);
}

/* The library's own loop cannot take a descriptor from 1,024 on. */
static void exchange(SgLink *link, int wake, int timeout_ms)
{
    struct mosquitto *client = ((Mqtt *)link->state)->connection.client;
    const SSL *tls = mosquitto_ssl_get(client);
    /* During a handshake it has a packet to write, and cannot. */
    const bool writes =
        tls && !SSL_is_init_finished(tls) ? SSL_want_write(tls) : mosquitto_want_write(client);
    struct pollfd watched[] = {
        { .fd = mosquitto_socket(client), .events = writes ? POLLIN | POLLOUT : POLLIN },
        { .fd = wake, .events = POLLIN },
    };
    poll(watched, SG_COUNT(watched), timeout_ms);
    const int events = watched->revents;
    int failure = 0;
    if (events & POLLERR)
        getsockopt(watched->fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof(failure) });
    if (events & POLLIN && (!failure || link->is_ready))
        read_packets(link, client);
    /* The library takes a handshake on a dead socket for one that is still under way. */
    if (events & (POLLERR | POLLHUP))
        lose(link, failure ? strerror(failure) : "the connection was closed");
    if (!link->fault && events & POLLOUT)
        check_result(link, mosquitto_loop_write(client, 1));
    if (!link->fault)
        check_result(link, mosquitto_loop_misc(client));
    if (mosquitto_socket(client) < 0)
        lose(link, "the connection was closed");
}

static void wait_mqtt(SgLink *link, int timeout_ms)
{
    Mqtt *mqtt = link->state;
    const Connection *connection = &mqtt->connection;
    /* Answers may have come behind a refusal. */
    take_answers_in_order(link);
    if (link->delivered || link->fault)
        return;
    const bool was_accepted = connection->is_accepted;
    exchange(link, link->wake, timeout_ms);
    if (connection->is_accepted && !was_accepted && !link->fault)
        publish_status(link, ONLINE);
    const double now = sg_seconds_now(), silence = now - connection->heard_at;
    if (link->is_ready ? connection->n_flying && silence > SG_ANSWER_SECONDS
                       : silence > SG_CONNECT_SECONDS)
        lose(link, "it does not answer");
    if (link->is_ready && !link->fault && mqtt->repeat_online_at > 0 &&
        now > mqtt->repeat_online_at) {
        mqtt->repeat_online_at = 0;
        publish_status(link, ONLINE);
    }
    try_others(link);
}

/* A proper disconnection cancels the will, so it is made only once the broker has the status. */
static void leave(SgLink *link)
{
    Mqtt *mqtt = link->state;
    const Connection *connection = &mqtt->connection;
    if (connection->is_accepted && !link->fault) {
        const double deadline = sg_seconds_now() + GOODBYE_MS * 1e-3;
        publish_status(link, OFFLINE);
        while (connection->status_id && !link->fault && sg_seconds_now() < deadline)
            exchange(link, -1, GOODBYE_MS / 10);
        if (!connection->status_id && !link->fault)
            mosquitto_disconnect(connection->client);
    }
    hang_up(link);
    SSL_CTX_free(mqtt->tls);
}

const SgTransport sg_transport_mqtt = {
    .schemes = { { "mqtt", 1883 }, { "mqtts", 8883 } },
    .most_in_flight = SG_MOST_IN_FLIGHT,
    .state_size = sizeof(Mqtt),
    .check = check,
    .connect = connect_to_any,
    .send = publish,
    .wait = wait_mqtt,
    .hang_up = hang_up,
    .leave = leave,
};
