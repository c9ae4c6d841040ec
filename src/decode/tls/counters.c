#include "decode/tls/counters.h"

#include "base/text.h"

static const struct {
    const char *code, *cause;
} fallbacks[TLS_OUTCOME_COUNT] = {
    [TLS_KEY_MISSING] = {"tls-key-missing", "the key log has no key for the handshake"},
    [TLS_KEY_WRONG] = {"tls-key-wrong", "the key in the key log does not decrypt it"},
    [TLS_HANDSHAKE_MISSED] = {"tls-handshake-missed",
                              "keys need the handshake, whole and in both directions; start "
                              "capturing, and any --from, before the client connects"},
    [TLS_CIPHER_UNSUPPORTED] = {"tls-cipher-unsupported",
                                "the cipher is neither AES-GCM nor ChaCha20-Poly1305"},
    [TLS_KEYS_LOST] = {"tls-keys-lost",
                       "decryption began to fail, after heavy loss or a renegotiation"},
};

void tls_counters_add_connection(struct tls_counters *counters, enum tls_outcome outcome,
                                 const struct endpoint *client)
{
    if (counters->outcomes[outcome].connection_count++ == 0)
        counters->outcomes[outcome].first_client = *client;
}

void tls_counters_add_other_port(struct tls_counters *counters, uint16_t port)
{
    for (size_t i = 0; i < counters->other_port_count; i++)
        if (counters->other_ports[i] == port)
            return;
    counters->other_ports[counters->next_port_index++ % COUNT_OF(counters->other_ports)] = port;
    counters->other_port_count = MIN(counters->next_port_index, COUNT_OF(counters->other_ports));
}

static void add_other_ports_diagnostic(const struct tls_counters *counters,
                                       struct capture_status *status)
{
    const size_t count = counters->other_port_count;
    struct text ports = {0};
    for (size_t i = 0; i < count; i++)
        text_printf(&ports, "%s%u", i ? ", " : "", counters->other_ports[i]);
    capture_status_add_diagnostic(
        status, DIAGNOSTIC_INFO, "tls-other", count,
        "TLS on port%s %s was not analyzed. If that is Redis, name it with --port.",
        count > 1 ? "s" : "", text_get_string(&ports));
    text_free(&ports);
}

void tls_counters_get_status(const struct tls_counters *counters, bool is_key_log_empty,
                             struct capture_status *status)
{
    for (enum tls_outcome outcome = 0; outcome < TLS_OUTCOME_COUNT; outcome++) {
        const uint64_t count = counters->outcomes[outcome].connection_count;
        const struct label connections = format_quantity(count, "TLS connection");
        if (count == 0)
            continue;
        if (outcome == TLS_DECRYPTED)
            capture_status_add_diagnostic(status, DIAGNOSTIC_INFO, "tls-decrypted", count,
                                          "Decrypted %s.", connections.text);
        else if (outcome == TLS_NO_KEY_LOG)
            capture_status_add_diagnostic(
                status, DIAGNOSTIC_INFO, "tls-inferred", count,
                "Round trips of %s are inferred from encrypted traffic. To see commands "
                "and keys, have the client write a key log and pass it with --keylog.",
                connections.text);
        else
            capture_status_add_diagnostic(
                status, DIAGNOSTIC_WARNING, fallbacks[outcome].code, count,
                "Could not decrypt %s (%sfrom %s): %s. Round trips are inferred from "
                "the encrypted traffic instead.",
                connections.text, count > 1 ? "the first " : "",
                format_endpoint(&counters->outcomes[outcome].first_client).text,
                outcome == TLS_KEY_MISSING && is_key_log_empty
                    ? "the key log holds no line in the SSLKEYLOGFILE format"
                    : fallbacks[outcome].cause);
    }
    if (counters->other_port_count)
        add_other_ports_diagnostic(counters, status);
}
