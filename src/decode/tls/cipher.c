#include "decode/tls/cipher.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

enum { TAG_SIZE = 16, MAX_KEY_SIZE = 32, SEQUENCE_SIZE = 8 };

enum aead_algorithm { AES_128_GCM, AES_256_GCM, CHACHA20_POLY1305 };

static const struct {
    const char *name, *digest;
    size_t key_size;
} algorithm_info[] = {
    [AES_128_GCM] = {"AES-128-GCM", "SHA256", 16},
    [AES_256_GCM] = {"AES-256-GCM", "SHA384", 32},
    [CHACHA20_POLY1305] = {"ChaCha20-Poly1305", "SHA256", 32},
};

/* TLS 1.3; then 1.2 with RSA, DHE-RSA, DHE-DSS, ECDHE-ECDSA and ECDHE-RSA. */
static const struct cipher_suite {
    uint16_t id;
    enum aead_algorithm algorithm;
} suites[] = {
    {0x1301, AES_128_GCM},       {0x1302, AES_256_GCM},       {0x1303, CHACHA20_POLY1305},
    {0x009c, AES_128_GCM},       {0x009d, AES_256_GCM},       {0x009e, AES_128_GCM},
    {0x009f, AES_256_GCM},       {0x00a2, AES_128_GCM},       {0x00a3, AES_256_GCM},
    {0xc02b, AES_128_GCM},       {0xc02c, AES_256_GCM},       {0xc02f, AES_128_GCM},
    {0xc030, AES_256_GCM},       {0xcca8, CHACHA20_POLY1305}, {0xcca9, CHACHA20_POLY1305},
    {0xccaa, CHACHA20_POLY1305},
};

static const struct cipher_suite *find_suite(uint16_t id)
{
    for (size_t i = 0; i < COUNT_OF(suites); i++)
        if (suites[i].id == id)
            return &suites[i];
    return NULL;
}

bool cipher_is_supported(uint16_t suite)
{
    return find_suite(suite) != NULL;
}

/* TLS 1.2 with AES-GCM sends the end of each nonce in the record. */
static uint32_t get_explicit_nonce_size(const struct cipher_suite *suite)
{
    return suite_is_tls13(suite->id) || suite->algorithm == CHACHA20_POLY1305 ? 0 : SEQUENCE_SIZE;
}

uint32_t cipher_get_overhead(const struct tls_cipher *cipher)
{
    return TAG_SIZE + get_explicit_nonce_size(cipher->suite) + suite_is_tls13(cipher->suite->id);
}

/* OpenSSL's parameters are not const, though these are only read. */
static OSSL_PARAM make_bytes_parameter(const char *name, const void *data, size_t size)
{
    return OSSL_PARAM_construct_octet_string(name, (void *)data, size);
}

static OSSL_PARAM make_digest_parameter(const struct cipher_suite *suite)
{
    return OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST,
                                            (char *)algorithm_info[suite->algorithm].digest, 0);
}

static bool derive_key(EVP_KDF **function, const char *name, const OSSL_PARAM *parameters,
                       uint8_t *output, size_t size)
{
    if (!*function)
        *function = EVP_KDF_fetch(NULL, name, NULL);
    EVP_KDF_CTX *context = EVP_KDF_CTX_new(*function);
    const bool derived = context && EVP_KDF_derive(context, output, size, parameters) > 0;
    EVP_KDF_CTX_free(context);
    return derived;
}

/* HKDF-Expand-Label of RFC 8446, section 7.1. */
static bool expand_label(struct crypto_algorithms *algorithms, const struct tls_cipher *cipher,
                         const char *label, uint8_t *output, size_t size)
{
    static const char prefix[] = "tls13 ";
    int mode = EVP_KDF_HKDF_MODE_EXPAND_ONLY;
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_int(OSSL_KDF_PARAM_MODE, &mode),
        make_digest_parameter(cipher->suite),
        make_bytes_parameter(OSSL_KDF_PARAM_KEY, cipher->secret.bytes, cipher->secret.size),
        make_bytes_parameter(OSSL_KDF_PARAM_PREFIX, prefix, strlen(prefix)),
        make_bytes_parameter(OSSL_KDF_PARAM_LABEL, label, strlen(label)),
        OSSL_PARAM_construct_end()};
    return derive_key(&algorithms->expand, OSSL_KDF_NAME_TLS1_3_KDF, parameters, output, size);
}

static bool set_key(struct tls_cipher *cipher, struct crypto_algorithms *algorithms,
                    const uint8_t *key)
{
    EVP_CIPHER **algorithm = &algorithms->ciphers[cipher->suite->algorithm];
    if (!*algorithm)
        *algorithm = EVP_CIPHER_fetch(NULL, algorithm_info[cipher->suite->algorithm].name, NULL);
    cipher->context = EVP_CIPHER_CTX_new();
    return cipher->context && EVP_DecryptInit_ex2(cipher->context, *algorithm, key, NULL, NULL);
}

static bool init_tls13(struct tls_cipher *cipher, struct crypto_algorithms *algorithms)
{
    uint8_t key[MAX_KEY_SIZE];
    return cipher->secret.size &&
           expand_label(algorithms, cipher, "key", key,
                        algorithm_info[cipher->suite->algorithm].key_size) &&
           expand_label(algorithms, cipher, "iv", cipher->nonce, NONCE_SIZE) &&
           set_key(cipher, algorithms, key);
}

/* The key block of RFC 5246, section 6.3: both keys, then both nonces, the client's first. */
static bool init_tls12(struct tls_cipher *cipher, struct crypto_algorithms *algorithms,
                       const struct tls_handshake *handshake, const struct tls_secret *master,
                       enum tls_role sender)
{
    static const char label[] = "key expansion";
    const size_t key_size = algorithm_info[cipher->suite->algorithm].key_size;
    const size_t nonce_size = NONCE_SIZE - get_explicit_nonce_size(cipher->suite);
    const OSSL_PARAM parameters[] = {
        make_digest_parameter(cipher->suite),
        make_bytes_parameter(OSSL_KDF_PARAM_SECRET, master->bytes, master->size),
        make_bytes_parameter(OSSL_KDF_PARAM_SEED, label, strlen(label)),
        make_bytes_parameter(OSSL_KDF_PARAM_SEED, handshake->random[TLS_SERVER], TLS_RANDOM_SIZE),
        make_bytes_parameter(OSSL_KDF_PARAM_SEED, handshake->random[TLS_CLIENT], TLS_RANDOM_SIZE),
        OSSL_PARAM_construct_end()};
    uint8_t block[2 * (MAX_KEY_SIZE + NONCE_SIZE)];
    if (!master->size || !derive_key(&algorithms->prf, OSSL_KDF_NAME_TLS1_PRF, parameters, block,
                                     2 * (key_size + nonce_size)))
        return false;
    memcpy(cipher->nonce, block + 2 * key_size + sender * nonce_size, nonce_size);
    return set_key(cipher, algorithms, block + sender * key_size);
}

bool cipher_init(struct tls_cipher *cipher, struct crypto_algorithms *algorithms,
                 const struct tls_handshake *handshake, const struct session_secrets *secrets,
                 enum tls_role sender)
{
    *cipher = (struct tls_cipher){.suite = find_suite(handshake->suite)};
    if (!suite_is_tls13(handshake->suite))
        return init_tls12(cipher, algorithms, handshake, &secrets->master, sender);
    cipher->secret = sender == TLS_CLIENT ? secrets->client : secrets->server;
    return init_tls13(cipher, algorithms);
}

bool cipher_init_next(struct tls_cipher *next, struct crypto_algorithms *algorithms,
                      const struct tls_cipher *cipher)
{
    *next = (struct tls_cipher){.suite = cipher->suite, .secret.size = cipher->secret.size};
    return next->secret.size &&
           expand_label(algorithms, cipher, "traffic upd", next->secret.bytes, next->secret.size) &&
           init_tls13(next, algorithms);
}

static void write_big_endian(uint8_t *output, uint64_t value, size_t size)
{
    for (size_t i = size; i-- > 0; value >>= 8)
        output[i] = (uint8_t)value;
}

static bool decrypt_aead(EVP_CIPHER_CTX *context, const uint8_t *nonce, struct bytes associated,
                         struct bytes ciphertext, uint8_t *buffer)
{
    const OSSL_PARAM tag[] = {OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG,
                                                      (void *)(ciphertext.data + ciphertext.size),
                                                      TAG_SIZE),
                              OSSL_PARAM_END};
    int size = 0;
    return EVP_DecryptInit_ex2(context, NULL, NULL, nonce, tag) &&
           EVP_DecryptUpdate(context, NULL, &size, associated.data, (int)associated.size) &&
           EVP_DecryptUpdate(context, buffer, &size, ciphertext.data, (int)ciphertext.size) &&
           EVP_DecryptFinal_ex(context, buffer + size, &size) > 0;
}

/* TLS 1.3 appends the real record type to the content, and then any padding. */
static bool strip_padding(struct tls_plaintext *plaintext)
{
    struct bytes *content = &plaintext->content;
    while (content->size && content->data[content->size - 1] == 0)
        content->size--;
    if (content->size == 0)
        return false;
    plaintext->type = content->data[--content->size];
    return true;
}

bool cipher_decrypt_record(struct tls_cipher *cipher, uint64_t sequence,
                           const struct tls_record *record, uint8_t *buffer,
                           struct tls_plaintext *plaintext)
{
    if (record->size < cipher_get_overhead(cipher))
        return false;
    const bool is_tls13 = suite_is_tls13(cipher->suite->id);
    const uint32_t explicit_size = get_explicit_nonce_size(cipher->suite);
    const struct bytes ciphertext = {record->body + explicit_size,
                                     record->size - explicit_size - TAG_SIZE};

    /* TLS 1.2 authenticates the sequence number and a header; TLS 1.3 only the header. */
    uint8_t associated[SEQUENCE_SIZE + RECORD_HEADER_SIZE];
    write_big_endian(associated, sequence, SEQUENCE_SIZE);
    write_big_endian(associated + SEQUENCE_SIZE,
                     (uint64_t)record->type << 32 | (uint64_t)RECORD_VERSION << 16 |
                         (is_tls13 ? record->size : ciphertext.size),
                     RECORD_HEADER_SIZE);
    const size_t skipped_size = is_tls13 ? SEQUENCE_SIZE : 0;

    uint8_t nonce[NONCE_SIZE];
    memcpy(nonce, cipher->nonce, NONCE_SIZE);
    for (size_t i = 0; i < SEQUENCE_SIZE; i++)
        nonce[NONCE_SIZE - SEQUENCE_SIZE + i] ^= explicit_size ? record->body[i] : associated[i];

    *plaintext = (struct tls_plaintext){record->type, {buffer, ciphertext.size}};
    return decrypt_aead(cipher->context, nonce,
                        (struct bytes){associated + skipped_size, sizeof associated - skipped_size},
                        ciphertext, buffer) &&
           (!is_tls13 || strip_padding(plaintext));
}

void cipher_free(struct tls_cipher *cipher)
{
    EVP_CIPHER_CTX_free(cipher->context);
    OPENSSL_cleanse(cipher, sizeof *cipher);
}

void algorithms_free(struct crypto_algorithms *algorithms)
{
    for (size_t i = 0; i < COUNT_OF(algorithms->ciphers); i++)
        EVP_CIPHER_free(algorithms->ciphers[i]);
    EVP_KDF_free(algorithms->expand);
    EVP_KDF_free(algorithms->prf);
}
