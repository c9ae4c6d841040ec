#include "redis/slot.h"

struct bytes slot_get_hash_tag(struct bytes key)
{
    const uint8_t *open = key.size ? memchr(key.data, '{', key.size) : NULL;
    const uint8_t *close = open ? memchr(open, '}', key.size - (size_t)(open - key.data)) : NULL;
    return close ? (struct bytes){open + 1, (size_t)(close - open) - 1} : (struct bytes){0};
}

uint16_t slot_compute(struct bytes key)
{
    enum { XMODEM_POLYNOMIAL = 0x1021, TOP_BIT = 0x8000 };
    const struct bytes tag = slot_get_hash_tag(key);
    const struct bytes hashed = tag.size ? tag : key;
    unsigned crc = 0;
    for (size_t i = 0; i < hashed.size; i++) {
        crc ^= (unsigned)hashed.data[i] << 8;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc & TOP_BIT ? XMODEM_POLYNOMIAL : 0);
    }
    return crc % SLOT_COUNT;
}
