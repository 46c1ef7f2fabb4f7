/* Which servers to believe: those that the system trusts, and those that the user's `certificate`
 * vouches for. GStreamer's sources ask a database, which would otherwise hold only one of the two.
 */
#include <gio/gio.h>

#include "nodes/video/reader.h"

typedef struct SgTrust {
    GTlsDatabase parent;
    GList *named;
    gint flaws; /* of the certificate that it saw last */
} SgTrust;

static GObjectClass *parent_class;

/* A camera's own certificate seldom has its address or a sane date, and is known by its key. */
static GTlsCertificateFlags verify_chain(GTlsDatabase *database, GTlsCertificate *chain,
                                         const char *purpose, GSocketConnectable *identity,
                                         GTlsInteraction *interaction,
                                         GTlsDatabaseVerifyFlags flags, GCancellable *cancellable,
                                         GError **error)
{
    SgTrust *trust = (SgTrust *)database;
    g_autoptr(GTlsDatabase) system =
        g_tls_backend_get_default_database(g_tls_backend_get_default());
    GTlsCertificateFlags flaws =
        system ? g_tls_database_verify_chain(system, chain, purpose, identity, interaction, flags,
                                             cancellable, error)
               : G_TLS_CERTIFICATE_UNKNOWN_CA;
    for (const GList *each = trust->named; each && flaws & G_TLS_CERTIFICATE_UNKNOWN_CA;
         each = each->next)
        flaws = g_tls_certificate_verify(chain, identity, each->data);
    for (const GList *each = trust->named; each; each = each->next)
        flaws = g_tls_certificate_is_same(chain, each->data) ? 0 : flaws;
    g_atomic_int_set(&trust->flaws, (gint)flaws);
    return flaws;
}

static void finalize(GObject *object)
{
    g_list_free_full(((SgTrust *)object)->named, g_object_unref);
    parent_class->finalize(object);
}

static void class_init(gpointer klass, gpointer data)
{
    (void)data;
    parent_class = g_type_class_peek_parent(klass);
    G_OBJECT_CLASS(klass)->finalize = finalize;
    G_TLS_DATABASE_CLASS(klass)->verify_chain = verify_chain;
}

static gpointer register_type(gpointer unused)
{
    (void)unused;
    return GSIZE_TO_POINTER(g_type_register_static_simple(G_TYPE_TLS_DATABASE, "SgTrust",
                                                          sizeof(GTlsDatabaseClass), class_init,
                                                          sizeof(SgTrust), NULL, 0));
}

/* PEM, or else DER, which browsers and Windows save. */
static GList *read_certificates(const char *path, GError **failure)
{
    g_autofree char *content = NULL;
    gsize size;
    if (!g_file_get_contents(path, &content, &size, failure))
        return NULL;
    GList *found = g_tls_certificate_list_new_from_file(path, NULL);
    if (found)
        return found;
    g_autoptr(GByteArray) der = g_byte_array_new_take((guint8 *)g_steal_pointer(&content), size);
    gpointer one = g_initable_new(g_tls_backend_get_certificate_type(g_tls_backend_get_default()),
                                  NULL, failure, "certificate", der, NULL);
    return one ? g_list_append(NULL, one) : NULL;
}

SgStatus sg_trust_create(SgTrust **trust, const char *certificate, SgError *error)
{
    static GOnce once = G_ONCE_INIT;
    g_autoptr(GError) failure = NULL;
    *trust = g_object_new(GPOINTER_TO_SIZE(g_once(&once, register_type, NULL)), NULL);
    if (*certificate && !((*trust)->named = read_certificates(certificate, &failure)))
        return sg_error_set(error, SG_ERROR_GRAPH, "certificate %s cannot be read: %s", certificate,
                            failure->message);
    return SG_OK;
}

const char *sg_trust_find_refusal(const SgTrust *trust)
{
    const gint flaws = g_atomic_int_get(&trust->flaws);
    if (!flaws)
        return NULL;
    return flaws & G_TLS_CERTIFICATE_UNKNOWN_CA     ? "no known authority has signed it"
           : flaws & G_TLS_CERTIFICATE_BAD_IDENTITY ? "it is for another host"
           : flaws & (G_TLS_CERTIFICATE_EXPIRED | G_TLS_CERTIFICATE_NOT_ACTIVATED)
               ? "it is not valid at today's date"
               : "it is not valid";
}
