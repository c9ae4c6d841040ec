#include "source/file/pcapng.h"

#include <arpa/inet.h>

/* The numbers are big-endian in every section. */
struct owner_body {
    struct address client_address, server_address;
    uint16_t client_port, server_port;
    uint32_t pid;
    char name[16], container[16];
};
_Static_assert(sizeof(struct owner_body) == OWNER_BODY_SIZE, "the layout of the file");

static void add_block(struct text *file, uint32_t type, const struct bytes *parts,
                      size_t part_count)
{
    size_t body_size = 0;
    for (size_t i = 0; i < part_count; i++)
        body_size += parts[i].size;
    const uint32_t size = (uint32_t)(BLOCK_OVERHEAD + align_to_word(body_size));
    text_add_bytes(file, (const uint32_t[]){type, size}, 2 * sizeof size);
    for (size_t i = 0; i < part_count; i++)
        text_add_bytes(file, parts[i].data, parts[i].size);
    text_add_bytes(file, &(uint32_t){0}, align_to_word(body_size) - body_size);
    text_add_bytes(file, &size, sizeof size);
}

void pcapng_add_header(struct text *file, uint32_t snap_length)
{
    enum { NANOSECONDS = 9 };
    const struct {
        uint32_t magic;
        uint16_t major_version, minor_version;
        int64_t size; /* -1 for unknown */
    } section = {BYTE_ORDER_MAGIC, 1, 0, -1};
    add_block(file, BLOCK_SECTION, &(struct bytes){(const uint8_t *)&section, sizeof section}, 1);
    const struct {
        uint16_t link, reserved;
        uint32_t snap_length;
        uint16_t option_code, option_size;
        uint8_t resolution[4];
        uint32_t end_of_options;
    } interface = {LINK_ETHERNET, 0,         snap_length, INTERFACE_TIME_RESOLUTION, 1,
                   {NANOSECONDS}, OPTION_END};
    add_block(file, BLOCK_INTERFACE, &(struct bytes){(const uint8_t *)&interface, sizeof interface},
              1);
}

void pcapng_add_packet(struct text *file, struct bytes header, const struct packet *packet)
{
    const uint32_t header_size = (uint32_t)header.size;
    const uint32_t fields[] = {0 /* the interface */, (uint32_t)(packet->time >> 32),
                               (uint32_t)packet->time, header_size + packet->captured,
                               header_size + packet->length};
    const struct bytes parts[] = {
        {(const uint8_t *)fields, sizeof fields}, header, {packet->data, packet->captured}};
    add_block(file, BLOCK_PACKET, parts, COUNT_OF(parts));
}

void pcapng_add_owner(struct text *file, const struct connection_owner *owner)
{
    struct owner_body body = {.client_address = owner->client.address,
                              .server_address = owner->server.address,
                              .client_port = htons(owner->client.port),
                              .server_port = htons(owner->server.port),
                              .pid = htonl(owner->process.pid)};
    memcpy(body.name, owner->process.name, sizeof body.name);
    memcpy(body.container, owner->process.container, sizeof body.container);
    add_block(file, BLOCK_OWNER, &(struct bytes){(const uint8_t *)&body, sizeof body}, 1);
}

struct connection_owner pcapng_parse_owner(struct bytes body)
{
    struct owner_body fields;
    memcpy(&fields, body.data, sizeof fields);
    fields.name[sizeof fields.name - 1] = fields.container[sizeof fields.container - 1] = '\0';
    struct connection_owner owner = {.client = {fields.client_address, ntohs(fields.client_port)},
                                     .server = {fields.server_address, ntohs(fields.server_port)},
                                     .process.pid = ntohl(fields.pid)};
    memcpy(owner.process.name, fields.name, sizeof fields.name);
    /* Outputs do not escape a container id. */
    memcpy(owner.process.container, fields.container, strspn(fields.container, "0123456789abcdef"));
    return owner;
}
